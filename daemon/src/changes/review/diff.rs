//! The lines that a change adds and removes.

use std::{
    collections::HashSet,
    fs::File,
    io::Read,
    path::Path,
    time::{Duration, Instant},
};

use ash_shared::terminal_text::reveal;

use super::details::Lines;
use crate::{
    changes::{
        Survey,
        entry::{self, Entry},
        listing::{ChangedFile, Verb},
        survey::spell,
    },
    domain::size,
    files::content,
    policy::change::{Class, Danger, FilesAfter},
    view::node::Kind,
};

/// For one review. What is sensitive is shown first, and whatever is left.
const MAX_BYTES: usize = 8 << 20;
pub const MAX_DIFFED_BYTES: u64 = 2 << 20;
/// Of a sensitive file that cannot be shown whole.
const START_BYTES: u64 = 4 << 10;
/// After this, a diff is still true but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Diff {
    /// As it is shown.
    pub text: String,
    pub lines: Option<Lines>,
}

impl From<String> for Diff {
    fn from(text: String) -> Self {
        Self { text, lines: None }
    }
}

pub struct Diffs<'a> {
    survey: &'a Survey,
    /// The files that are moved and changed.
    origins: HashSet<&'a Path>,
    room: usize,
    deadline: Instant,
}

impl<'a> Diffs<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let origins = survey.entries.iter().filter_map(|entry| entry.made_from.as_deref()).collect();
        Self { survey, origins, room: MAX_BYTES, deadline: Instant::now() + PATIENCE }
    }

    pub fn of(&mut self, ChangedFile { entry, verb, class, .. }: &ChangedFile) -> Diff {
        if *verb == Verb::Deleted {
            return Diff { text: String::new(), lines: self.lines_of_deleted(entry) };
        }
        // An archive with a stand-in is only incomplete, and its bytes would tell nothing.
        let is_sensitive = matches!(class, Class::Sensitive(danger) if *danger != Danger::StandIn);
        let Some(after) = entry.after.as_ref().filter(|after| after.kind == Kind::File && after.content.is_some())
        else {
            return Diff::default();
        };
        if *class == Class::Sensitive(Danger::GitIndex) || *class == Class::Sensitive(Danger::GitObject) {
            return format!("│ (binary: {})\n", size(after.size)).into();
        }
        // A hook that is moved into place, or made executable, has never been read.
        let is_known = *verb == Verb::Moved || entry.stays();
        if is_known && !is_sensitive {
            return Diff::default();
        }
        // A shell runs a script whatever its size and bytes, so one that is sensitive is never left unshown.
        let instead = |why: &str| match self.survey.contents.get(&entry.path).filter(|_| is_sensitive) {
            Some(staged) => Diff::from(start_of(staged, after.size)),
            None => format!("│ ({why}: {})\n", size(after.size)).into(),
        };
        let sizes = [Some(after), entry.before.as_ref()].into_iter().flatten().map(|node| node.size);
        let fits = sizes.max() <= Some(MAX_DIFFED_BYTES);
        if fits && self.room == 0 {
            return instead("not shown, as the diffs before it are too long");
        }
        let Some(new) = fits.then(|| self.survey.text(&entry.path)).flatten() else {
            return instead("not shown for its size");
        };
        let old = match (verb, &entry.made_from) {
            (Verb::Changed, _) if !is_known => self.survey.text_before(entry),
            // What is sensitive in its new place must be read whole.
            (Verb::Added, Some(origin)) if !is_sensitive => self.text_moved_from(origin),
            _ => None,
        };
        let old = old.unwrap_or_default();
        let is_opaque = *class == Class::Sensitive(Danger::Opaque);
        if !is_opaque && (is_binary(&old) || is_binary(&new)) {
            return instead("binary");
        }
        let diff = unified(&old, &new, None, self.deadline);
        let end = if is_opaque { diff.floor_char_boundary(START_BYTES as usize) } else { diff.len() };
        let shown = quote(&diff[..end]) + &warning((diff.len() - end) as u64);
        self.room = self.room.saturating_sub(shown.len());
        // What is shown of a known file is all of it, which is no change.
        Diff { text: shown, lines: Some(Lines::of_diff(&diff)).filter(|_| !is_known && !is_opaque) }
    }

    fn text_moved_from(&self, origin: &Path) -> Option<String> {
        let origin = entry::find(&self.survey.entries, origin).filter(|origin| !origin.is_sensitive())?;
        content::read(&origin.path, MAX_DIFFED_BYTES).map(|bytes| spell(&bytes))
    }

    /// `None` for a secret, which is not read, and for a file whose lines count under its new name.
    fn lines_of_deleted(&self, entry: &Entry) -> Option<Lines> {
        let is_plain = !entry.is_sensitive() && entry.before.as_ref().is_some_and(|before| before.kind == Kind::File);
        if !is_plain || self.origins.contains(&*entry.path) || Instant::now() > self.deadline {
            return None;
        }
        let text = content::read(&entry.path, MAX_DIFFED_BYTES).filter(|bytes| !bytes.contains(&0))?;
        Some(Lines { added: 0, removed: text.split_inclusive(|&byte| byte == b'\n').count() as u64 })
    }
}

/// A few NULs do not make text unreadable, and must not hide it. Bytes that are not UTF-8 have been spelt out.
fn is_binary(text: &str) -> bool {
    text.contains('\0') && is_unreadable(text)
}

/// A short binary file, such as one that holds a hash, has no NUL as often as not.
pub fn is_binary_without_nul(text: &str) -> bool {
    controls(text) > 2 && is_unreadable(text)
}

fn is_unreadable(text: &str) -> bool {
    controls(text) + text.matches("\\x").count() > (text.len() / 10).max(2)
}

fn controls(text: &str) -> usize {
    text.bytes().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count()
}

fn start_of(file: &Path, length: u64) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(START_BYTES).read_to_end(&mut bytes));
    let lines: String =
        spell(&bytes).replace('\0', "·").split_terminator('\n').map(|line| format!("+{line}\n")).collect();
    quote(&lines) + &warning(length.saturating_sub(bytes.len() as u64))
}

fn warning(left_out: u64) -> String {
    if left_out == 0 {
        String::new()
    } else {
        format!("  ({} more is NOT SHOWN, and may do anything)\n", size(left_out))
    }
}

/// With the two names as its header, if they are given.
pub fn unified(old: &str, new: &str, names: Option<(&str, &str)>, deadline: Instant) -> String {
    // Split here, as the library would also end a line at CR, and show a "+" that is not in the text.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = similar::TextDiff::configure().deadline(deadline).newline_terminated(true).diff_slices(&old, &new);
    let mut unified = diff.unified_diff();
    names.into_iter().for_each(|(old, new)| _ = unified.header(old, new));
    unified.to_string()
}

/// Each line behind a bar, with anything hidden in it spelt out.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len());
    for line in text.split_terminator('\n') {
        quoted.extend(["│ ", &reveal(line), "\n"]);
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_is_binary_without_a_nul_and_text_with_escapes_is_not() {
        assert!(is_binary_without_nul(&spell(b"\x12@\xa8/.0\x1d\xbe3\xb5\xf1\x0f\xe0#\x88\x1a\x07default")));
        assert!(!is_binary_without_nul(&spell(b"caf\xe9 cr\xe8me br\xfbl\xe9e\n")));
        assert!(!is_binary_without_nul("KEY = b'\\x01\\x02\\x03\\x04'\n"));
        assert!(!is_binary_without_nul("PS1='\x01\x1b[1m\x02' # Bold, for the prompt of an interactive shell\n"));
    }

    #[test]
    fn only_a_line_feed_ends_a_line_of_a_diff() {
        let deadline = Instant::now() + Duration::from_secs(600);
        for (old, new, names, expected) in [
            ("a\n", "a\n", None, ""),
            ("a\nb\n", "a\nc\n", None, "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"),
            ("a\n", "a\rb\n", None, "@@ -1 +1 @@\n-a\n+a\rb\n"),
            ("", "a\n", Some(("old", "new")), "--- old\n+++ new\n@@ -0,0 +1 @@\n+a\n"),
        ] {
            assert_eq!(unified(old, new, names, deadline), expected);
        }
    }

    #[test]
    fn no_line_of_a_quote_escapes_its_bar() {
        assert_eq!(["", "a", "a\n\nb\n"].map(quote), ["", "│ a\n", "│ a\n│ \n│ b\n"]);
        assert!(!quote("a\rb\x1b[2J").trim_end().contains(char::is_control));
    }

    #[test]
    fn a_few_nuls_do_not_make_a_text_binary() {
        let script = format!("{}\0\0\0", "echo hello\n".repeat(10));
        for (text, expected) in [
            ("plain", false),
            ("a\0\0", false),
            (&*script, false),
            ("\x01\x02\x03", false),
            ("\0\0\0", true),
            ("\0\\xff\\xfe", true),
        ] {
            assert_eq!(is_binary(text), expected, "{text:?}");
        }
    }
}
