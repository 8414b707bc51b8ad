//! The lines of a diff of a file that tools may not read. Committing or removing such a file would otherwise show it.

use std::{ops::Range, os::unix::ffi::OsStrExt, path::Path, sync::LazyLock};

use regex::Regex;

use super::{
    file_names::{is_secret_file, is_secret_name},
    pattern, secret_folder,
};

static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r"--- ([^\n\t]+)[^\n]*\n\+\+\+ ([^\n\t]+)[^\n]*\n"));
/// What stays of a line: its sign or its hunk's position, and the name that it sets.
static KEPT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)^(?:@@ [-+,0-9 ]+@@|[-+ ])[ \t]*(?:((?:export )?[\w.-]{1,40} *(?:=|: ) *)[\w\x22'\[{/$])?")
});

/// The parts of each such file.
pub fn find(text: &str) -> Vec<Vec<Range<usize>>> {
    let headers: Vec<_> = HEADER.captures_iter(text).collect();
    let ends = headers.iter().skip(1).map(|next| next.get_match().start()).chain([text.len()]);
    let secret = headers.iter().zip(ends).filter(|(header, _)| is_secret(&header[1]) || is_secret(&header[2]));
    secret.map(|(header, end)| contents(text, header.get_match().end()..end)).collect()
}

fn is_secret(written: &str) -> bool {
    is_secret_path(Path::new(written.trim_matches('"')))
}

/// By its names alone.
pub fn is_secret_path(file: &Path) -> bool {
    let mut names = file.iter().map(OsStrExt::as_bytes);
    names.next_back().is_some_and(is_secret_file) || names.any(is_secret_name) || secret_folder::holds(file)
}

fn contents(text: &str, hunks: Range<usize>) -> Vec<Range<usize>> {
    let (mut parts, mut at) = (Vec::new(), hunks.start);
    for line in
        text[hunks].split('\n').take_while(|line| line.is_empty() || line.starts_with(['@', '+', '-', ' ', '\\']))
    {
        let kept = KEPT.captures(line).map(|kept| kept.get(1).unwrap_or(kept.get_match()).end());
        // A key's markers say what kind it is.
        let kept = kept.filter(|&kept| kept < line.len() && !line.ends_with("-----"));
        parts.extend(kept.map(|kept| at + kept..at + line.len()));
        at += line.len() + 1;
    }
    parts
}
