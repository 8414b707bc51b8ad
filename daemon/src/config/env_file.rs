//! `.ash_env`: `NAME=value` lines, read as data. Nothing in it is expanded or run.

use std::collections::HashMap;

use super::{error::ConfigError, layer::Setting, user_file::UserFile};

pub fn parse(file: &UserFile) -> Result<HashMap<String, Setting>, ConfigError> {
    let mut settings = HashMap::new();
    for (place, line) in file.lines() {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match assignment(line) {
            Ok((name, value)) => settings.insert(name.to_uppercase(), Setting { value, place }),
            Err(problem) => return Err(ConfigError::Syntax { place, problem: problem.into() }),
        };
    }
    Ok(settings)
}

fn assignment(line: &str) -> Result<(&str, String), &'static str> {
    let line = match line.split_once(char::is_whitespace) {
        Some((first, rest)) if first.eq_ignore_ascii_case("export") => rest,
        _ => line,
    };
    let (name, value) = line.split_once('=').ok_or("expected NAME=value")?;
    let name = name.trim();
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return Err("expected NAME=value, with a name of letters, digits and underscores");
    }
    if value.trim_start().starts_with(['"', '\'']) {
        return match shlex::split(value.trim()).as_deref() {
            Some([value]) => Ok((name, value.clone())),
            _ => Err("a quoted value must close its quote, with nothing after it but a comment"),
        };
    }
    let comment = [" #", "\t#"].iter().filter_map(|start| value.find(start)).min();
    Ok((name, value[..comment.unwrap_or(value.len())].trim().into()))
}

#[cfg(test)]
mod tests {
    use super::assignment;

    #[test]
    fn values_are_data() {
        for (line, value) in [
            ("A=b", "b"),
            ("export  A = b c  # note", "b c"),
            ("A='$HOME $(x) # y' # note", "$HOME $(x) # y"),
            ("A=\"say \\\"hi\\\"\"", "say \"hi\""),
            ("A=a#b$c=d", "a#b$c=d"),
            ("A=", ""),
        ] {
            assert_eq!(assignment(line), Ok(("A", value.into())), "{line}");
        }
        for line in ["A", "=b", "A B=c", "A='open", "A='b' c"] {
            assert!(assignment(line).is_err(), "{line}");
        }
    }
}
