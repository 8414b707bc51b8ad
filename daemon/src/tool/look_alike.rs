//! Finds what a model meant, where a text or a file name differs from it only in ways that cannot be seen.

use std::{
    ffi::OsString,
    fs,
    path::{Component, Path, PathBuf},
};

use ash_shared::terminal_text::{is_hazard, is_invisible};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::domain::unify_line_ends;

/// Folding takes ten times a file's size in memory.
const MAX_FILE_BYTES: usize = 2 << 20;
const MAX_SHOWN_BYTES: usize = 4096;
const MAX_ENTRIES: usize = 20_000;

/// A piece of a file, as the model must write it.
#[derive(Debug, PartialEq)]
pub struct Near {
    /// From 1.
    pub line: usize,
    /// A JSON string.
    pub quoted: String,
}

/// A text in which look-alikes are the same, with no indentation or repeated space.
#[derive(Default)]
struct Folded {
    text: String,
    /// For each of its bytes, where its character begins in the original.
    origins: Vec<usize>,
}

fn fold(original: &str) -> Folded {
    let mut folded = Folded::default();
    let mut space = None;
    for (at, c) in original.char_indices().filter(|&(_, c)| !is_invisible(c) && !is_hazard(c)) {
        if c.is_whitespace() && c != '\n' {
            space.get_or_insert(at);
            continue;
        }
        let is_within_a_line = c != '\n' && !folded.text.is_empty() && !folded.text.ends_with('\n');
        if let Some(space) = space.take().filter(|_| is_within_a_line) {
            folded.text.push(' ');
            folded.origins.push(space);
        }
        match c {
            '—' | '―' => folded.text.push('-'),
            _ if c.is_ascii() && c != '"' => folded.text.push(c),
            // It takes a double quote for two single ones.
            _ => folded.text.extend(unicode_security::skeleton(&c.nfkd().collect::<String>())),
        }
        folded.origins.resize(folded.text.len(), at);
    }
    folded
}

/// The first piece of `file` that looks like `wanted`.
pub fn nearest(file: &str, wanted: &str) -> Option<Near> {
    if file.len() > MAX_FILE_BYTES || wanted.len() > MAX_SHOWN_BYTES {
        return None;
    }
    let file = unify_line_ends(file);
    let (folded, sought) = (fold(&file), fold(&unify_line_ends(wanted)).text);
    let sought = Some(sought.trim_matches('\n')).filter(|sought| !sought.is_empty())?;
    let found = folded.text.find(sought)?;
    let mut start = folded.origins[found];
    let end = file.ceil_char_boundary(folded.origins[found + sought.len() - 1] + 1);
    let line_start = file[..start].rfind('\n').map_or(0, |at| at + 1);
    if file[line_start..start].trim().is_empty() {
        start = line_start;
    }
    let piece = Some(&file[start..end]).filter(|piece| piece.len() <= MAX_SHOWN_BYTES * 2)?;
    Some(Near { line: file[..start].matches('\n').count() + 1, quoted: quoted(piece) })
}

/// As a JSON string, with an escape for each character that could be taken for another.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::new();
    for c in serde_json::Value::from(text).to_string().chars() {
        let is_plain = fold(&c.to_string()).text.chars().eq([c]) && !is_combining_mark(c);
        if c.is_ascii() || is_plain {
            quoted.push(c);
        } else {
            quoted.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    quoted
}

/// Another path that looks like `path`, or differs from it in letter case. `places` says where a folder's entries lie.
pub fn similar_path(path: &Path, places: impl Fn(&Path) -> Vec<PathBuf>) -> Option<PathBuf> {
    let key = |name: &str| fold(name).text.to_lowercase();
    let mut similar = PathBuf::new();
    for component in path.components() {
        let Component::Normal(name) = component else { return None };
        // A link may lead to a folder whose names the model is not to see.
        let folders = places(&similar).into_iter().filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_dir()));
        let folders: Vec<_> = folders.collect();
        if folders.iter().any(|folder| folder.join(name).symlink_metadata().is_ok()) {
            similar.push(name);
            continue;
        }
        let wanted = key(name.to_str()?);
        let entries = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let is_alike = |other: &OsString| other.to_str().is_some_and(|other| key(other) == wanted);
        similar.push(entries.take(MAX_ENTRIES).map(|entry| entry.file_name()).find(is_alike)?);
    }
    (similar != path).then_some(similar)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::tool::rewrite;

    #[test]
    fn a_text_is_found_by_its_looks() {
        for (real, typed, shown) in [
            ("a\u{a0}b", "a b", r#""a\u00a0b""#),
            ("cafe\u{301}", "café", r#""cafe\u0301""#),
            ("café", "cafe\u{301}", r#""caf\u00e9""#),
            ("\tx\r\n\t\ty", "    x\n        y\n", r#""\tx\n\t\ty""#),
            ("x  \ny", "x\ny", r#""x  \ny""#),
            (
                "“it’s” – 日本 — so…",
                "\"it's\" - 日本 - so...",
                r#""\u201cit\u2019s\u201d \u2013 日本 \u2014 so\u2026""#,
            ),
            ("p\u{430}y\u{200b}ee", "payee", r#""p\u0430y\u200bee""#),
            ("a b", "a\u{202f}b", r#""a b""#),
        ] {
            let file = format!("one\r\n{real}\ntwo\n");
            assert_eq!(nearest(&file, typed), Some(Near { line: 2, quoted: shown.into() }), "{typed:?}");
        }
        for (real, typed) in [("a b", "ab"), ("a\nb", "a b"), ("Ab", "ab"), ("10", "lO"), ("a", " \n")] {
            assert_eq!(nearest(real, typed), None, "{typed:?}");
        }
    }

    #[test]
    fn a_path_is_found_by_its_looks_but_not_through_a_link() {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir(top.path().join("Cafe\u{301}")).unwrap();
        fs::write(top.path().join("Cafe\u{301}/at 9\u{202f}AM.png"), "").unwrap();
        std::os::unix::fs::symlink("Cafe\u{301}", top.path().join("link")).unwrap();
        let similar = |path: &str| similar_path(Path::new(path), |folder| vec![top.path().join(folder)]);
        assert_eq!(similar("café/at 9 AM.png"), Some("Cafe\u{301}/at 9\u{202f}AM.png".into()));
        for path in ["café/at 9 PM.png", "link/at 9 AM.png", "link", "../café"] {
            assert_eq!(similar(path), None, "{path}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn what_is_shown_is_in_the_file(
            file in "(a|é|e\u{301}|ﬁ|😀|\"| |\t|\u{a0}|\u{200b}|\x07|\r\n|\n){0,12}",
            typed in "(a|é|f|i|😀|”| |\n){1,3}",
        ) {
            if let Some(near) = nearest(&file, &typed) {
                let old: String = serde_json::from_str(&near.quoted).unwrap();
                prop_assert_ne!(rewrite::edit(&file, &old, ""), Err(rewrite::Matches(0)));
            }
        }
    }
}
