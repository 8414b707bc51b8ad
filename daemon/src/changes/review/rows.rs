//! One line for each changed file, or for a big folder of them.

use std::{collections::BTreeMap, path::Path};

use super::{Names, ignored::Ignored, report::Details};
use crate::{
    changes::{
        entry::{self, Entry},
        listing::{ChangedFile, Verb},
    },
    domain::{counted, size},
    policy::change::Class,
    view::node::{Kind, Node},
};

/// A new, deleted or moved folder with more files than this takes one row. So do as many files that are only touched.
const BIG_FOLDER: usize = 5;

pub struct Row {
    pub text: String,
    /// How many bytes it takes away, if it deletes, replaces or empties anything. No crowd may push it out of sight.
    pub removes: Option<u64>,
}

pub struct Rows<'a> {
    pub entries: &'a [Entry],
    pub names: Names<'a>,
    pub details: &'a BTreeMap<usize, Details>,
}

impl Rows<'_> {
    pub fn one(&self, file: &ChangedFile) -> Row {
        let ChangedFile { entry, source, verb, class, replaces } = file;
        let before = source.unwrap_or(entry).before.as_ref().filter(|_| *verb != Verb::Added);
        let after = entry.after.as_ref();
        let is_folder = after.or(before).is_some_and(|node| matches!(node.kind, Kind::Folder | Kind::Closed));
        let slash = if is_folder { "/" } else { "" };
        let from = source.map(|source| format!("{}{slash} → ", self.names.of(&source.path))).unwrap_or_default();
        let mut notes = Vec::new();
        match (before, after) {
            (Some(before), Some(after)) if before.kind != after.kind => notes.push(format!("it was {}", noun(before))),
            (Some(before), Some(after)) if before.mode != after.mode => {
                notes.push(format!("mode {:o} → {:o}", before.mode, after.mode));
            }
            (None, Some(after)) if has_notable_mode(after) => notes.push(format!("mode {:o}", after.mode)),
            (Some(before), None) if before.size > 0 && before.kind != Kind::Link => notes.push(size(before.size)),
            _ => {}
        }
        if let Some((before, after)) = before.zip(after).filter(|_| file.loses_most()) {
            notes.push(format!("{} → {}", size(before.size), size(after.size)));
        }
        if *verb == Verb::Touched {
            notes.push("only its time changes".into());
        }
        if let Some(old) = &entry.made_from {
            notes.push(format!("{} moved and changed", self.names.of(old)));
        }
        if let Some(other) = after.and_then(|after| after.same_as.as_ref()) {
            notes.push(format!("a hard link to {}", self.names.of(other)));
        }
        notes.extend(self.details.get(&entry.slot).into_iter().flat_map(|details| details.notes.iter().cloned()));
        if *replaces {
            notes.push("replacing what was there".into());
        }
        if let Class::Sensitive(danger) = class {
            notes.push(danger.to_string());
        }
        Row {
            text: row(*verb, &format!("{from}{}{slash}", self.names.of(&entry.path)), &notes),
            removes: removed(&[file]),
        }
    }

    pub fn ignored(&self, file: &ChangedFile) -> Option<Ignored> {
        self.details.get(&file.entry.slot)?.ignored
    }

    /// For files that are ignored, and too many to read.
    pub fn folded(&self, files: &[&ChangedFile]) -> Vec<Row> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            let folder = match self.ignored(file) {
                Some(Ignored::InFolder(levels)) => file.entry.path.ancestors().nth(levels),
                _ => None,
            };
            groups.entry((file.verb, folder)).or_default().push(*file);
        }
        let rows = groups.into_iter().map(|((verb, folder), files)| {
            let count = counted(files.len(), "file");
            let notes = [count.clone(), total_size(&files), "ignored by git, so not shown".into()];
            let text = match folder {
                None => row(verb, &count, &notes[1..]),
                Some(folder) => {
                    let is_whole = entry::find(self.entries, folder).is_some_and(|entry| !entry.stays());
                    row(verb, &format!("{}{}/", if is_whole { "" } else { "in " }, self.names.of(folder)), &notes)
                }
            };
            Row { text, removes: removed(&files) }
        });
        rows.collect()
    }

    pub fn grouped(&self, files: &[&ChangedFile]) -> Vec<Row> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            let path = file.entry.path.as_path();
            let is_rewritten = matches!(file.verb, Verb::Changed | Verb::Touched) || file.entry.before.is_some();
            let top = self.top_folder(path).filter(|_| file.verb == Verb::Deleted || !is_rewritten);
            // A folder was moved if what is in it keeps its place there.
            let source = top.zip(file.entry.from.as_deref()).and_then(|(top, from)| {
                let inner = path.strip_prefix(top).ok().filter(|inner| from.ends_with(inner))?;
                from.ancestors().nth(inner.iter().count())
            });
            let top = top.filter(|_| file.verb != Verb::Moved || source.is_some());
            groups.entry((file.verb, top, source)).or_default().push(*file);
        }
        let mut rows = Vec::new();
        for ((verb, top, source), files) in groups {
            let count = counted(files.len(), "file");
            match top {
                None if verb == Verb::Touched && files.len() > BIG_FOLDER => {
                    rows.push(Row { text: row(verb, &count, &["only their times change".into()]), removes: None });
                }
                Some(top) if files.len() > BIG_FOLDER => {
                    let from = source.map(|source| format!("{}/ → ", self.names.of(source))).unwrap_or_default();
                    let notes = [count, total_size(&files)];
                    let text = row(verb, &format!("{from}{}/", self.names.of(top)), &notes);
                    rows.push(Row { text, removes: removed(&files) });
                }
                _ => rows.extend(files.into_iter().map(|file| self.one(file))),
            }
        }
        rows
    }

    /// The outermost new or deleted folder that holds the path.
    pub fn top_folder<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let is_whole = |folder: &&Path| entry::find(self.entries, folder).is_some_and(|entry| !entry.stays());
        path.ancestors().skip(1).take_while(is_whole).last()
    }
}

fn removed(files: &[&ChangedFile]) -> Option<u64> {
    let removing = files.iter().filter(|file| file.verb == Verb::Deleted || file.replaces || file.loses_most());
    removing.map(|file| file.entry.before.as_ref().map_or(0, |before| before.size)).reduce(u64::saturating_add)
}

fn total_size(files: &[&ChangedFile]) -> String {
    let nodes = files.iter().filter_map(|file| file.entry.after.as_ref().or(file.entry.before.as_ref()));
    size(nodes.map(|node| node.size).sum())
}

fn has_notable_mode(new: &Node) -> bool {
    match new.kind {
        Kind::File => new.mode & 0o113 != 0,
        Kind::Folder => new.mode & 0o002 != 0,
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
