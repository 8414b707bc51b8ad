//! A set's entries as the user thinks of them: one for each file that is added, changed, moved or deleted.

use super::entry::{self, Entry};
use crate::{
    policy::change::{Class, Danger},
    view::node::{Kind, Node},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Deleted,
    Changed,
    Moved,
    Added,
    /// Only its time changes.
    Touched,
}

/// What the user is told of one path.
#[derive(Debug)]
pub struct ChangedFile<'a> {
    pub entry: &'a Entry,
    /// The entry that it is moved from.
    pub source: Option<&'a Entry>,
    pub verb: Verb,
    /// Of a move, the stricter of its two ends'.
    pub class: Class,
    /// Whether it is moved over something else.
    pub replaces: bool,
}

impl ChangedFile<'_> {
    /// Whether a file is left with nothing, or with less than half of a sizeable content.
    pub fn loses_most(&self) -> bool {
        const SIZEABLE: u64 = 1 << 10;
        let Some((before, after)) = self.entry.before.as_ref().zip(self.entry.after.as_ref()) else { return false };
        let is_less = after.size == 0 || (before.size >= SIZEABLE && after.size < before.size / 2);
        self.verb == Verb::Changed && before.kind == Kind::File && before.size > 0 && is_less
    }
}

/// A move is listed once, and a folder only if nothing in it is. `entries` are in the order of their paths.
pub fn listed(entries: &[Entry]) -> Vec<ChangedFile<'_>> {
    let sources = entry::sources(entries);
    let mut files = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        let before = entry.before.as_ref().filter(|_| !sources.contains(&*entry.path));
        let verb = match (before, &entry.after) {
            (None, None) => continue,
            _ if entry.from.is_some() => Verb::Moved,
            (Some(_), None) => Verb::Deleted,
            (None, Some(_)) => Verb::Added,
            _ if entry.is_only_touched() && entry.class != Class::Sensitive(Danger::GitRepository) => Verb::Touched,
            _ => Verb::Changed,
        };
        let source = entry.from.as_ref().and_then(|from| entry::find(entries, from));
        let class = match source {
            Some(source) if !entry.is_sensitive() && source.class != Class::Ordinary => source.class,
            _ => entry.class,
        };
        let file = ChangedFile { entry, source, verb, class, replaces: entry.from.is_some() && before.is_some() };
        let holds_others = entries.get(at + 1).is_some_and(|next| next.path.starts_with(&entry.path));
        if !(holds_others && is_plain_folder(&file)) {
            files.push(file);
        }
    }
    files
}

/// Whether it is a folder of which there is nothing to say but what it holds.
fn is_plain_folder(ChangedFile { entry, source, verb, class, .. }: &ChangedFile) -> bool {
    let before = source.unwrap_or(entry).before.as_ref().filter(|_| *verb != Verb::Added);
    let after = entry.after.as_ref();
    let has_odd_mode = match (before, after) {
        (Some(before), Some(after)) => before.mode != after.mode,
        (None, Some(after)) => after.mode & 0o002 != 0,
        _ => false,
    };
    let is_notable = matches!(class, Class::Sensitive(danger) if *danger != Danger::Hidden);
    before.into_iter().chain(after).all(Node::is_folder) && !has_odd_mode && !is_notable
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::changes::sketch::entries;

    #[test]
    fn a_move_is_listed_once_and_a_folder_only_if_there_is_something_to_say_of_it() {
        let cases: &[(&[&str], &str)] = &[
            (&["a - f", "b f f", "c f -", "d - -"], "added a, changed b, deleted c"),
            (&["a f,text=x f,text=x", "b f,text=x f,text=x,mode=755"], "touched a, changed b"),
            (&["a f -", "b - f a"], "moved b"),
            (&["a f -", "b f f a"], "moved b replacing"),
            (&["a f f", "b - f a"], "added a, moved b"),
            (&["a f - secret", "b - f a"], "moved b sensitive"),
            (&["d - d", "d/a - f", "e - d"], "added d/a, added e"),
            (&["d - d", "d2 - f"], "added d, added d2"),
            (&["d d -", "d/a f -"], "deleted d/a"),
            (&["d - d,mode=777", "d/a - f"], "added d, added d/a"),
            (&["d d d,mode=700", "d/a f f"], "changed d, changed d/a"),
            (&["d - d secret", "d/a - f"], "added d sensitive, added d/a"),
            (&["d f d", "d/a - f"], "changed d, added d/a"),
        ];
        let describe = |file: &ChangedFile| {
            let replacing = if file.replaces { " replacing" } else { "" };
            let sensitive = if matches!(file.class, Class::Sensitive(_)) { " sensitive" } else { "" };
            format!("{} {}{replacing}{sensitive}", file.verb, file.entry.path.display())
        };
        for (lines, expected) in cases {
            let described: Vec<_> = listed(&entries(lines)).iter().map(describe).collect();
            assert_eq!(described.join(", "), *expected, "{lines:?}");
        }
    }

    #[test]
    fn a_file_loses_most_if_it_is_emptied_or_if_a_sizeable_one_is_halved() {
        for (line, expected) in [
            ("a f f,size=0", true),
            ("a f,size=1024 f,size=511", true),
            ("a f,size=1024 f,size=512", false),
            ("a f,size=1023 f,size=1", false),
            ("a f,size=0 f,size=0", false),
            ("a l f,size=0", false),
            ("a f -", false),
        ] {
            assert_eq!(listed(&entries(&[line]))[0].loses_most(), expected, "{line}");
        }
    }
}
