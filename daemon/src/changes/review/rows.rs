//! One line for each changed file, or for a big folder of them.

use std::{collections::BTreeMap, os::unix::fs::MetadataExt, path::Path};

use ash_shared::terminal_text::reveal_line;

use super::name;
use crate::{
    changes::{
        Survey,
        entry::{self, ChangedFile, Entry, Kind, Node, Verb},
    },
    domain::{counted, size},
    policy::change::{Class, Outlook},
};

/// A new, deleted or moved folder with more files than this takes one row.
const BIG_FOLDER: usize = 5;

pub fn one(survey: &Survey, ChangedFile { entry, verb, class, replaces }: &ChangedFile) -> String {
    let source = entry.from.as_ref().and_then(|from| entry::find(&survey.entries, from));
    let (before, after) =
        (source.unwrap_or(entry).before.as_ref().filter(|_| *verb != Verb::Added), entry.after.as_ref());
    let slash =
        if after.or(before).is_some_and(|node| matches!(node.kind, Kind::Folder | Kind::Closed)) { "/" } else { "" };
    let from = source.map(|source| format!("{}{slash} → ", name(survey, &source.path))).unwrap_or_default();
    let mut notes = Vec::new();
    match (before, after) {
        (Some(before), Some(after)) if before.kind != after.kind => notes.push(format!("it was {}", noun(before))),
        (Some(before), Some(after)) if before.mode != after.mode => {
            notes.push(format!("mode {:o} → {:o}", before.mode, after.mode))
        }
        (None, Some(after)) if has_notable_mode(entry, after) => notes.push(format!("mode {:o}", after.mode)),
        (Some(before), None) if before.size > 0 && before.kind != Kind::Link => notes.push(size(before.size)),
        _ => {}
    }
    notes.extend(
        survey.link_target(&entry.path).map(|target| format!("a link to {}", reveal_line(&target.to_string_lossy()))),
    );
    notes.extend(replaces.then(|| "replacing what was there".into()));
    let is_linked = || entry.path.symlink_metadata().is_ok_and(|real| real.is_file() && real.nlink() > 1);
    notes.extend(
        (*verb == Verb::Changed && !entry.is_mode_change() && is_linked())
            .then(|| "its other hard links stay as they are".into()),
    );
    if let Class::Sensitive(danger) = class {
        notes.push(danger.to_string());
    }
    row(*verb, &format!("{from}{}{slash}", name(survey, &entry.path)), &notes)
}

/// What is deleted comes first, so that no crowd of new files can push it out of sight.
pub fn grouped(survey: &Survey, files: &[&ChangedFile]) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        let path = file.entry.path.as_path();
        let top = top_folder(survey, path)
            .filter(|_| file.verb == Verb::Deleted || (file.verb != Verb::Changed && file.entry.before.is_none()));
        // A folder was moved if what is in it keeps its place there.
        let source = top.zip(file.entry.from.as_deref()).and_then(|(top, from)| {
            let inner = path.strip_prefix(top).ok().filter(|inner| from.ends_with(inner))?;
            from.ancestors().nth(inner.iter().count())
        });
        groups
            .entry((file.verb, top.filter(|_| file.verb != Verb::Moved || source.is_some()), source))
            .or_default()
            .push(*file);
    }
    let rows =
        groups.into_iter().flat_map(|((verb, top, source), files)| match top.filter(|_| files.len() > BIG_FOLDER) {
            Some(top) => {
                let bytes = files
                    .iter()
                    .filter_map(|file| file.entry.after.as_ref().or(file.entry.before.as_ref()))
                    .map(|node| node.size);
                let from = source.map(|source| format!("{}/ → ", name(survey, source))).unwrap_or_default();
                vec![row(
                    verb,
                    &format!("{from}{}/", name(survey, top)),
                    &[counted(files.len(), "file"), size(bytes.sum())],
                )]
            }
            None => files.into_iter().map(|file| one(survey, file)).collect(),
        });
    rows.collect()
}

/// The outermost new or deleted folder that holds the path.
fn top_folder<'a>(survey: &Survey, path: &'a Path) -> Option<&'a Path> {
    let is_whole = |folder: &&Path| entry::find(&survey.entries, folder).is_some_and(|entry| !entry.is_mode_change());
    path.ancestors().skip(1).take_while(is_whole).last()
}

fn has_notable_mode(entry: &Entry, new: &Node) -> bool {
    match new.kind {
        Kind::File => new.mode & 0o113 != 0,
        Kind::Folder => entry.heir_of.is_some() || new.mode & 0o002 != 0,
        _ => false,
    }
}

fn row(verb: Verb, what: &str, notes: &[String]) -> String {
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    format!("  {:<8} {what}{notes}\n", verb.to_string())
}

fn noun(node: &Node) -> &'static str {
    match node.kind {
        Kind::File => "a file",
        Kind::Folder | Kind::Closed => "a folder",
        Kind::Link => "a link",
        Kind::Special => "a special file",
    }
}
