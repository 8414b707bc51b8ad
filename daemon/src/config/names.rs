//! The allow and deny lists: program names, by line or comma.

use std::collections::BTreeSet;

use super::{error::ConfigError, user_file::UserFile, value::Expected};

pub type Names = BTreeSet<String>;

pub fn parse(list: &str) -> Result<Names, Expected> {
    let names = list.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty());
    names.map(|name| validate(name.trim_matches(['"', '\''])).map(String::from)).collect()
}

pub fn validate(name: &str) -> Result<&str, Expected> {
    let plain = |c: char| c.is_alphanumeric() || "._-+@[".contains(c);
    if name.is_empty() || name.starts_with('.') || !name.chars().all(plain) {
        return Err("bare program names, by line or comma, with no '/' and no leading dot".into());
    }
    Ok(name)
}

pub fn parse_file(file: &UserFile) -> Result<Names, ConfigError> {
    let mut names = Names::new();
    for (place, line) in file.lines() {
        let list = line.split('#').next().unwrap_or_default();
        let invalid = |Expected(expected)| ConfigError::Syntax { place, problem: format!("expected {expected}") };
        names.extend(parse(list).map_err(invalid)?);
    }
    Ok(names)
}
