//! A change set in one line.

use super::Names;
use crate::{
    changes::{
        entry::Entry,
        listing::{ChangedFile, Verb, listed},
    },
    domain::counted,
    policy::change::Class,
};

/// Such as `2 files changed, 1 added in ~/shop`.
pub fn summary(entries: &[Entry], names: Names) -> String {
    let (git, files): (Vec<_>, Vec<ChangedFile>) = listed(entries).into_iter().partition(|file| file.class.is_git());
    let mut parts = Vec::new();
    for verb in [Verb::Changed, Verb::Added, Verb::Moved, Verb::Deleted, Verb::Touched] {
        match files.iter().filter(|file| file.verb == verb).count() {
            0 => {}
            count if parts.is_empty() => parts.push(format!("{} {verb}", counted(count, "file"))),
            count => parts.push(format!("{count} {verb}")),
        }
    }
    if !git.is_empty() {
        parts.push("git's data changed".into());
    } else if parts.is_empty() {
        parts.push("nothing changed".into());
    }
    let is_outside = |entry: &&Entry| entry.class != Class::Git && !entry.path.starts_with(names.project);
    let relation = match entries.iter().filter(is_outside).count() {
        0 => "in",
        outside if outside == entries.len() => "outside",
        _ => "in and outside",
    };
    format!("{} {relation} {}", parts.join(", "), names.of_project())
}
