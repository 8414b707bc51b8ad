//! Refs in git's first format: a file for each ref and each log, and one file of packed refs beneath those.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    log::{LogEntry, common_start},
    values::Refs,
};

pub const PACKED: &str = "packed-refs";

type Files = BTreeMap<String, Vec<u8>>;

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

fn packed_lines(files: &Files) -> impl Iterator<Item = &[u8]> {
    files.get(PACKED).into_iter().flat_map(|bytes| lines(bytes))
}

/// Its name and its hash.
fn packed_ref(line: &[u8]) -> Option<(String, String)> {
    let line = String::from_utf8_lossy(line);
    let (hash, name) = line.trim_end_matches('\n').split_once(' ')?;
    (hash != "#").then(|| (name.into(), hash.into()))
}

pub fn read(files: &Files) -> Refs {
    let mut refs = Refs::default();
    for (name, hash) in packed_lines(files).filter_map(packed_ref) {
        refs.values.insert(name, hash);
    }
    for (name, bytes) in files.iter().filter(|(name, _)| *name != PACKED && !name.starts_with("reftable/")) {
        match name.strip_prefix("logs/") {
            Some(name) => refs.set_log(name, lines(bytes).filter_map(LogEntry::parse).collect()),
            None => refs.set_value(name, Some(String::from_utf8_lossy(bytes).trim_end())),
        }
    }
    refs
}

/// Each file with its new content. A packed ref goes before its loose one, which would else uncover the old value.
pub fn edits(files: &Files, wanted: &Refs) -> Vec<(String, Option<Vec<u8>>)> {
    let now = read(files);
    let changed = now.other_values(wanted);
    let deleted = changed.iter().copied().filter(|name| wanted.value(name).is_none()).collect();
    let mut edits = Vec::from_iter(packed_without(files, &deleted).map(|packed| (PACKED.into(), Some(packed))));
    for name in now.other_logs(wanted) {
        let file = format!("logs/{name}");
        let content = log_file(files.get(&file).map_or(&[], Vec::as_slice), wanted.log(name));
        edits.push((file, content));
    }
    for name in changed.into_iter().filter(|name| wanted.value(name).is_some() || files.contains_key(*name)) {
        edits.push((name.into(), wanted.value(name).map(|value| format!("{value}\n").into())));
    }
    edits
}

/// `None` if it has none of them.
fn packed_without(files: &Files, deleted: &BTreeSet<&str>) -> Option<Vec<u8>> {
    let mut kept = Vec::new();
    let mut is_dropped = false;
    for line in packed_lines(files) {
        // Such a line says what the tag on the line before leads to.
        if !line.starts_with(b"^") {
            is_dropped = packed_ref(line).is_some_and(|(name, _)| deleted.contains(&*name));
        }
        if !is_dropped {
            kept.extend(line);
        }
    }
    Some(kept).filter(|kept| kept.len() < files.get(PACKED).map_or(0, Vec::len))
}

/// The entries that stay keep their bytes.
fn log_file(now: &[u8], wanted: &[LogEntry]) -> Option<Vec<u8>> {
    let (lines, entries): (Vec<_>, Vec<_>) = lines(now).filter_map(|line| Some((line, LogEntry::parse(line)?))).unzip();
    let kept = common_start(&entries, wanted);
    let mut bytes = lines[..kept].concat();
    bytes.extend(wanted[kept..].iter().flat_map(|entry| entry.line().into_bytes()));
    Some(bytes).filter(|bytes| !bytes.is_empty())
}
