//! Entries for unit tests, each written on one line.

use std::time::SystemTime;

use super::entry::Entry;
use crate::{
    policy::change::{Class, Danger},
    view::node::{Kind, Node},
};

/// Each line is a path, what it was and what it becomes, and then any of `git`, `secret` and the path that it is moved from.
/// The lines are in the order of their paths.
pub fn entries(lines: &[impl AsRef<str>]) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (slot, line) in lines.iter().enumerate() {
        let words: Vec<_> = line.as_ref().split(' ').collect();
        let mut entry = Entry { slot, ..Entry::new(words[0].into(), node(words[1]), node(words[2]), 0) };
        for word in &words[3..] {
            match *word {
                "git" => entry.goes_with_git = true,
                "secret" => entry.class = Class::Sensitive(Danger::Secret),
                source => entry.from = Some(source.into()),
            }
        }
        entries.push(entry);
    }
    assert!(entries.is_sorted_by_key(|entry| &entry.path));
    entries
}

/// `f`ile, `d`irectory, `l`ink or `-`, and then such as `,mode=755`. Two files are alike only if both are given one `text`.
fn node(word: &str) -> Option<Node> {
    let mut parts = word.split(',');
    let (kind, mode, size) = match parts.next()? {
        "f" => (Kind::File, 0o644, 10),
        "d" => (Kind::Folder, 0o755, 0),
        "l" => (Kind::Link, 0o777, 1),
        _ => return None,
    };
    let changed = SystemTime::UNIX_EPOCH;
    let mut node =
        Node { kind, mode, size, holes: 0, modified: (0, 0), changed, content: None, text: None, same_as: None };
    for part in parts {
        match part.split_once('=').unwrap() {
            ("mode", mode) => node.mode = u32::from_str_radix(mode, 8).unwrap(),
            ("size", size) => node.size = size.parse().unwrap(),
            ("text", text) => node.content = Some(text.into()),
            other => panic!("{other:?}"),
        }
    }
    Some(node)
}
