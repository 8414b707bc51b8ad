//! One line for each changed file, or for a big folder of them.

use std::{collections::BTreeMap, path::Path};

use super::{
    Names,
    details::{Details, Lines},
    ignored::Ignored,
};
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
            text: row(*verb, &format!("{from}{}{slash}", self.names.of(&entry.path)), &notes, self.lines(&[file])),
            removes: removed(&[file]),
        }
    }

    pub fn lines(&self, files: &[&ChangedFile]) -> Option<Lines> {
        Lines::total(files.iter().filter_map(|file| self.details.get(&file.entry.slot)?.lines))
    }

    pub fn diff(&self, file: &ChangedFile) -> &str {
        self.details.get(&file.entry.slot).map_or("", |details| &details.diff)
    }

    /// Each file's row, and its diff.
    pub fn with_diffs(&self, files: &[&ChangedFile]) -> String {
        files.iter().map(|file| self.one(file).text + self.diff(file)).collect()
    }

    /// The ignored folder whose row stands for the file.
    pub fn folding<'a>(&self, file: &ChangedFile<'a>) -> Option<&'a Path> {
        match self.ignored(file) {
            Some(Ignored::InFolder(levels)) => file.entry.path.ancestors().nth(levels),
            _ => None,
        }
    }

    pub fn ignored(&self, file: &ChangedFile) -> Option<Ignored> {
        self.details.get(&file.entry.slot)?.ignored
    }

    /// For files that are ignored, and too many to read.
    pub fn folded(&self, files: &[&ChangedFile]) -> Vec<Row> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for file in files {
            groups.entry((file.verb, self.folding(file))).or_default().push(*file);
        }
        let rows = groups.into_iter().map(|((verb, folder), files)| {
            let count = counted(files.len(), "file");
            let notes = [count.clone(), total_size(&files), "ignored by git, so not shown".into()];
            let text = match folder {
                None => row(verb, &count, &notes[1..], None),
                Some(folder) => {
                    let is_whole = entry::find(self.entries, folder).is_some_and(|entry| !entry.stays());
                    row(verb, &format!("{}{}/", if is_whole { "" } else { "in " }, self.names.of(folder)), &notes, None)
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
                    rows.push(Row {
                        text: row(verb, &count, &["only their times change".into()], None),
                        removes: None,
                    });
                }
                Some(top) if files.len() > BIG_FOLDER => {
                    let from = source.map(|source| format!("{}/ → ", self.names.of(source))).unwrap_or_default();
                    let notes = [count, total_size(&files)];
                    let text = row(verb, &format!("{from}{}/", self.names.of(top)), &notes, self.lines(&files));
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

fn row(verb: Verb, what: &str, notes: &[String], lines: Option<Lines>) -> String {
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    let lines = lines.map(|lines| format!("  {lines}")).unwrap_or_default();
    format!("  {:<8} {what}{notes}{lines}\n", verb.to_string())
}

fn noun(node: &Node) -> &'static str {
    match node.kind {
        Kind::File => "a file",
        Kind::Folder | Kind::Closed => "a folder",
        Kind::Link => "a link",
        Kind::Special => "a special file",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::{listing::listed, sketch::entries};

    /// Each row with its spaces squeezed, and what it takes away.
    fn rows(lines: &[impl AsRef<str>]) -> Vec<(String, Option<u64>)> {
        let entries = entries(lines);
        let files = listed(&entries);
        let rows = Rows {
            entries: &entries,
            names: Names { project: Path::new("/p"), home: None },
            details: &BTreeMap::new(),
        };
        let squeezed = |row: Row| (Vec::from_iter(row.text.split_whitespace()).join(" "), row.removes);
        rows.grouped(&Vec::from_iter(&files)).into_iter().map(squeezed).collect()
    }

    #[test]
    fn a_row_says_what_a_diff_would_not() {
        let cases: &[(&[&str], &str, Option<u64>)] = &[
            (&["a - f"], "added a", None),
            (&["a - f,mode=755"], "added a (mode 755)", None),
            (&["a - d,mode=777"], "added a/ (mode 777)", None),
            (&["a f f,mode=600"], "changed a (mode 644 → 600)", None),
            (&["a l f"], "changed a (it was a link)", None),
            (&["a f,size=2048 f,size=5"], "changed a (2.0 KiB → 5 B)", Some(2048)),
            (&["a f,text=x f,text=x"], "touched a (only its time changes)", None),
            (&["a f - secret"], "deleted a (10 B, a secret)", Some(10)),
            (&["a d -", "b - d a"], "moved a/ → b/", None),
            (&["a f -", "b f,size=7 f a"], "moved a → b (replacing what was there)", Some(7)),
        ];
        for &(lines, text, removes) in cases {
            assert_eq!(rows(lines), [(text.into(), removes)]);
        }
    }

    /// The folder's line, and then so many of the file's, with `N` for its number.
    fn crowd(folder: &str, file: &str, count: usize) -> Vec<String> {
        let files = (0..count).map(|number| file.replace('N', &number.to_string()));
        [folder.to_owned()].into_iter().chain(files).collect()
    }

    #[test]
    fn a_big_folder_takes_one_row_unless_its_files_are_rewritten() {
        let big = BIG_FOLDER + 1;
        let moved = [crowd("d d -", "d/N f -", big), crowd("e - d d", "e/N - f d/N", big)].concat();
        for (lines, text, removes) in [
            (crowd("d - d", "d/N - f", big), "added d/ (6 files, 60 B)", None),
            (crowd("d d -", "d/N f -", big), "deleted d/ (6 files, 60 B)", Some(60)),
            (moved, "moved d/ → e/ (6 files, 60 B)", None),
            (crowd("d d d", "d/N f,text=x f,text=x", big), "touched 6 files (only their times change)", None),
        ] {
            assert_eq!(rows(&lines), [(text.into(), removes)]);
        }
        assert_eq!(rows(&crowd("d - d", "d/N - f", BIG_FOLDER)).len(), BIG_FOLDER);
        assert_eq!(rows(&crowd("d d d", "d/N - f", big)).len(), big);
        assert_eq!(rows(&crowd("d d d", "d/N f f", big)).len(), big);
    }
}
