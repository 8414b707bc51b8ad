//! The front matter of a `SKILL.md`. Other programs take some that is not YAML, so this does too.

use serde_json::Value as Json;

use super::yaml;
use crate::domain::{decode, unify_line_ends};

/// Of a file's start.
pub const MAX_BYTES: u64 = 32 << 10;

#[derive(Debug, PartialEq, Eq)]
pub struct Heading {
    pub name: Option<String>,
    pub description: String,
    /// The model is not to choose it.
    pub is_hidden: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadHeading {
    #[error("it does not start with a name and a description between --- lines")]
    Missing,
    #[error("its front matter is not closed with --- within 32 KiB")]
    Unclosed,
    #[error("its front matter has no description")]
    NoDescription,
}

/// Every other key is ignored, so a skill configures nothing.
pub fn heading(start: &[u8]) -> Result<Heading, BadHeading> {
    let text = unify_line_ends(&decode(start).0);
    let lines: Vec<_> = text.trim_start().lines().collect();
    let is_fence = |line: &&str| line.trim_end() == "---";
    let (_, rest) = lines.split_first().filter(|(first, _)| is_fence(first)).ok_or(BadHeading::Missing)?;
    let lines = &rest[..rest.iter().position(is_fence).ok_or(BadHeading::Unclosed)?];
    let whole = yaml::parse(&lines.join("\n")).unwrap_or_default();
    let value = |key| {
        let value = whole[key].as_str().map(String::from).or_else(|| loose_value(lines, key))?;
        Some(Vec::from_iter(value.split_whitespace()).join(" ")).filter(|value| !value.is_empty())
    };
    Ok(Heading {
        name: value("name"),
        description: with_its_hash(lines, value("description")).ok_or(BadHeading::NoDescription)?,
        is_hidden: value("disable-model-invocation")
            .is_some_and(|value| matches!(crate::config::boolean(&value), Ok(true))),
    })
}

/// YAML takes the end of `as in PR #12, or later` for a comment. Whoever writes a comment puts a space after the sign.
fn with_its_hash(lines: &[&str], description: Option<String>) -> Option<String> {
    let description = description?;
    let mut written = lines.iter().filter_map(|line| line.split_once(':')).map(|(_, value)| value.trim());
    let goes_on = |value: &&str| {
        let rest = value.strip_prefix(&description).and_then(|rest| rest.strip_prefix(" #"));
        rest.is_some_and(|rest| rest.starts_with(char::is_alphanumeric))
    };
    let whole = written.find(goes_on).map(String::from);
    Some(whole.unwrap_or(description))
}

/// One key's value, as YAML if its own lines are that, and else as written.
fn loose_value(lines: &[&str], key: &str) -> Option<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let top = lines.iter().filter(|line| key_of(line).is_some()).map(|line| indent(line)).min()?;
    let top_key = |line| key_of(line).filter(|_| indent(line) == top);
    let start = lines.iter().position(|line| top_key(line).is_some_and(|found| found.eq_ignore_ascii_case(key)))?;
    let (_, first) = lines[start].split_once(':')?;
    let more = lines[start + 1..].iter().take_while(|line| top_key(line).is_none());
    let value = more.fold(first.to_owned(), |value, line| value + "\n " + line);
    match yaml::parse(&format!("key: {value}")).map(|mut parsed| parsed.get_mut("key").map(Json::take)) {
        Ok(Some(Json::String(text))) => Some(text),
        Ok(Some(Json::Bool(value))) => Some(value.to_string()),
        Ok(Some(Json::Null)) => None,
        _ => Some(value),
    }
}

fn key_of(line: &str) -> Option<&str> {
    let key = line.split_once(':')?.0.trim();
    (!key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))).then_some(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        for (yaml, description) in [
            ("name: a\ndescription: Cut a build", "Cut a build"),
            ("description: >-\n  Cut a\n\n  build\nname: a", "Cut a build"),
            ("name: 'a'\ndescription: \"Cut: a\\nbuild\"\nmetadata:\n  description: other", "Cut: a build"),
            ("name: a\ndescription: Use when: you cut\n  a build: any\nlicense: MIT", "Use when: you cut a build: any"),
            ("hint: [x] [y]\nname: \"a\" # why\ndescription: |\n  name: b\n  ---\n  c", "name: b --- c"),
            ("Name:a\nDescription :\t[beta] Cut\na build", "[beta] Cut a build"),
            ("  name: a\n  description: `cut` it", "`cut` it"),
            ("{name: a, description: Cut}", "Cut"),
            ("name: a\ndescription: 1.10", "1.10"),
            ("name: a\ndescription: As in PR #12, or later", "As in PR #12, or later"),
            ("name: a\ndescription: Cut # why", "Cut"),
        ] {
            let clean = format!("---\n{yaml}\n---\nThe body.\n---\n");
            let saved = format!("\u{feff}\n--- \n{yaml}\n---\t").replace('\n', "\r\n");
            for text in [clean, saved] {
                let expected = Heading { name: Some("a".into()), description: description.into(), is_hidden: false };
                assert_eq!(heading(text.as_bytes()), Ok(expected), "{text:?}");
            }
        }
    }

    #[test]
    fn each_fault_is_named() {
        for (text, fault) in [
            ("", BadHeading::Missing),
            ("# Title\n---\ndescription: a\n---", BadHeading::Missing),
            ("---\ndescription: a", BadHeading::Unclosed),
            ("---\n---", BadHeading::NoDescription),
            ("---\n- a\n---", BadHeading::NoDescription),
            ("---\ndescription: # none\nname: a\n---", BadHeading::NoDescription),
            ("---\nmetadata:\n  description: a\n---", BadHeading::NoDescription),
        ] {
            assert_eq!(heading(text.as_bytes()), Err(fault), "{text:?}");
        }
    }
}
