//! The allow and deny lists: program names, by line or comma.

use std::{collections::BTreeSet, path::PathBuf};

use ash_shared::{home::Home, private, terminal_text::shorten};

use super::{
    error::{ConfigError, Source},
    user_file::{Reader, Sensitivity, UserFile},
    value::Expected,
};

pub type Names = BTreeSet<String>;

/// In an allow list, stands for the built-in list.
pub const BUILT_IN: &str = "$BUILT_IN";
/// The folders of the user's own programs, each with the line that allows all of it.
pub const OWN_FOLDERS: [(&str, &str); 2] = [("tools", "$TOOLS_DIR_LIST"), ("plugins", "$PLUGINS_DIR_LIST")];
const DIRECTIVES: [&str; 3] = [BUILT_IN, OWN_FOLDERS[0].1, OWN_FOLDERS[1].1];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum List {
    Allow,
    Deny,
}

pub enum ListEdit {
    Add,
    Remove,
}

impl List {
    pub(super) fn read(self, reader: &mut Reader) -> Result<Option<UserFile>, ConfigError> {
        let found = reader.read(self.file_name(), Sensitivity::Policy)?;
        if found.is_none() && self == Self::Allow { reader.read(".ash_tools", Sensitivity::Policy) } else { Ok(found) }
    }

    fn file_name(self) -> &'static str {
        if self == Self::Allow { ".ash_allow" } else { ".ash_deny" }
    }

    pub(super) fn parse(self, text: &str) -> Result<Names, Expected> {
        let name = |word: &str| match DIRECTIVES.iter().find(|directive| directive.eq_ignore_ascii_case(word)) {
            Some(directive) if self == Self::Allow => Ok((*directive).into()),
            _ if is_name(word) => Ok(word.into()),
            _ => Err("bare program names, by line or comma, with no '/' and no leading dot".into()),
        };
        words(text).map(name).collect()
    }

    /// An entry such as `rm -i` reads as a rule about arguments, and is none.
    pub(super) fn warning(self, text: &str, place: &Source) -> Option<String> {
        let mut entries = split_comment(text).0.split([',', '\n']).map(str::trim);
        let entry = entries.find(|entry| entry.contains(char::is_whitespace))?;
        let verb = if self == Self::Allow { "allows" } else { "denies" };
        Some(format!(
            "'{}' ({place}) is read as several programs, so it {verb} all of {}, whatever its arguments. Write bare \
             names, one on each line or with commas between",
            shorten(entry, 80),
            words(entry).next()?
        ))
    }

    pub(super) fn parse_file(self, file: &UserFile) -> Result<Names, ConfigError> {
        let mut names = Names::new();
        for (place, line) in file.lines() {
            let invalid = |Expected(expected)| ConfigError::Syntax { place, problem: format!("expected {expected}") };
            names.extend(self.parse(split_comment(line).0).map_err(invalid)?);
        }
        Ok(names)
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace())
        .filter(|word| !word.is_empty())
        .map(|word| word.trim_matches(['"', '\'']))
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && !word.starts_with('.') && word.chars().all(|c| c.is_alphanumeric() || "._-+@[".contains(c))
}

fn split_comment(line: &str) -> (&str, &str) {
    line.split_at(line.find('#').unwrap_or(line.len()))
}

pub fn check_name(name: &str) -> Result<(), ConfigError> {
    if is_name(name) { Ok(()) } else { Err(ConfigError::Name(name.into())) }
}

/// Changes one name in a list's file and leaves the rest as the user wrote it. Returns the file, if it changed.
pub fn edit_list(home: &Home, list: List, edit: ListEdit, name: &str) -> Result<Option<PathBuf>, ConfigError> {
    check_name(name)?;
    let file = list.read(&mut Reader::new(home))?.unwrap_or_else(|| UserFile {
        path: home.join(list.file_name()),
        // A new allow list would otherwise replace the built-in one.
        text: if list == List::Allow { format!("{BUILT_IN}\n") } else { String::new() },
    });
    let without = |line: &str| {
        let (names, comment) = split_comment(line);
        if !words(names).any(|word| word == name) {
            return Some(format!("{line}\n"));
        }
        let kept = words(names).filter(|word| *word != name).collect::<Vec<_>>().join(", ");
        Some(format!("{kept} {comment}").trim().to_owned() + "\n").filter(|line| line != "\n")
    };
    let text: String = match (edit, list.parse_file(&file)?.contains(name)) {
        (ListEdit::Add, false) => file.text.lines().chain([name]).map(|line| format!("{line}\n")).collect(),
        (ListEdit::Remove, true) => file.text.lines().filter_map(without).collect(),
        _ => return Ok(None),
    };
    private::replace(&file.path, text.as_bytes())
        .map_err(|source| ConfigError::Unwritable { path: file.path.clone(), source })?;
    Ok(Some(file.path))
}
