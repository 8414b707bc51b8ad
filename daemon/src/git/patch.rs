//! Writes one file's change in the form that `git apply` takes.

use std::{io::Write, os::unix::ffi::OsStrExt, path::Path, time::Instant};

use flate2::{Compression, write::ZlibEncoder};

use super::objects::hash_of_blob;

const BASE85: &[u8; 85] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const BYTES_PER_BINARY_LINE: usize = 52;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Mode {
    #[strum(to_string = "100644")]
    Plain,
    #[strum(to_string = "100755")]
    Executable,
    #[strum(to_string = "120000")]
    Link,
}

/// A file before or after its change.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// From the top of the work tree.
    pub path: &'a Path,
    pub mode: Mode,
    /// A link's is its target. Both sides may leave it empty if it does not change.
    pub content: &'a [u8],
}

pub struct Patcher {
    /// Of the repository's hash, which git checks a binary file against.
    pub hash_bytes: usize,
    /// After this, a diff is still true but may be longer than it need be.
    pub deadline: Instant,
}

impl Patcher {
    /// Empty if git would see no change.
    pub fn of(&self, old: Option<Side>, new: Option<Side>) -> Vec<u8> {
        let Some(from) = old.or(new) else { return Vec::new() };
        let to = new.unwrap_or(from);
        if (from.mode == Mode::Link) != (to.mode == Mode::Link) {
            return [self.of(old, None), self.of(None, new)].concat();
        }
        let mut header = match (old, new) {
            (None, _) => format!("new file mode {}\n", to.mode),
            (_, None) => format!("deleted file mode {}\n", from.mode),
            _ if from.mode != to.mode => format!("old mode {}\nnew mode {}\n", from.mode, to.mode),
            _ => String::new(),
        };
        if from.path != to.path {
            header += &format!("rename from {}\nrename to {}\n", quoted("", from.path), quoted("", to.path));
        }
        let body = self.body(old, new);
        if header.is_empty() && body.is_empty() {
            return Vec::new();
        }
        let title = format!("diff --git {} {}\n", quoted("a/", from.path), quoted("b/", to.path));
        [title.as_bytes(), header.as_bytes(), &body].concat()
    }

    fn body(&self, old: Option<Side>, new: Option<Side>) -> Vec<u8> {
        let [before, after] = [old, new].map(|side| side.map_or(&[][..], |side| side.content));
        if before == after {
            return Vec::new();
        }
        let hash = |side: Option<Side>| {
            side.map_or("00".repeat(self.hash_bytes), |side| hash_of_blob(side.content, self.hash_bytes))
        };
        let same_mode = old.zip(new).filter(|(old, new)| old.mode == new.mode).map(|(old, _)| format!(" {}", old.mode));
        let index = format!("index {}..{}{}\n", hash(old), hash(new), same_mode.unwrap_or_default());
        if before.contains(&0) || after.contains(&0) {
            return format!("{index}GIT binary patch\n{}\n{}\n", literal(after), literal(before)).into();
        }
        // As git has it, a name with a space ends in a tab.
        let name = |prefix, side: Option<Side>| match side.map(|side| quoted(prefix, side.path)) {
            Some(name) if name.contains(' ') => name + "\t",
            name => name.unwrap_or("/dev/null".into()),
        };
        let names = format!("{index}--- {}\n+++ {}\n", name("a/", old), name("b/", new));
        [names.into(), self.hunks(before, after)].concat()
    }

    /// Each byte stands as the character of its number, so that text in any encoding comes back as it was.
    fn hunks(&self, before: &[u8], after: &[u8]) -> Vec<u8> {
        let texts = [before, after].map(|bytes| bytes.iter().map(|&byte| char::from(byte)).collect::<String>());
        let [old, new] = texts.each_ref().map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let diff = similar::TextDiff::configure().deadline(self.deadline).diff_slices(&old, &new);
        let mut hunks = String::new();
        for hunk in diff.unified_diff().iter_hunks() {
            hunks += &format!("{}\n", hunk.header());
            for change in hunk.iter_changes() {
                hunks += &format!("{}{}", change.tag(), change.value());
                // The library would take a carriage return for the end of a line.
                if !change.value().ends_with('\n') {
                    hunks += "\n\\ No newline at end of file\n";
                }
            }
        }
        hunks.chars().map(|c| c as u8).collect()
    }
}

/// In C's way, if it has anything but plain ASCII.
fn quoted(prefix: &str, path: &Path) -> String {
    let bytes = path.as_os_str().as_bytes();
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~') && !b"\"\\".contains(byte);
    let spell = |byte: &u8| if is_plain(byte) { char::from(*byte).to_string() } else { format!("\\{byte:03o}") };
    let name: String = bytes.iter().map(spell).collect();
    if bytes.iter().all(is_plain) { format!("{prefix}{name}") } else { format!("\"{prefix}{name}\"") }
}

/// A whole content, deflated and in git's base 85.
fn literal(content: &[u8]) -> String {
    let mut deflater = ZlibEncoder::new(Vec::new(), Compression::fast());
    // Writing to memory does not fail.
    let deflated = deflater.write_all(content).and_then(|()| deflater.finish()).unwrap_or_default();
    let mut text = format!("literal {}\n", content.len());
    for line in deflated.chunks(BYTES_PER_BINARY_LINE) {
        let length = line.len() as u8;
        text.push(char::from(if length <= 26 { b'A' + length - 1 } else { b'a' + length - 27 }));
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let number = u32::from_be_bytes(padded);
            text.extend((0..5).rev().map(|place| char::from(BASE85[(number / 85_u32.pow(place) % 85) as usize])));
        }
        text.push('\n');
    }
    text
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_change_with_no_new_content_is_only_a_header() {
        let side = |path, mode| Some(Side { path: Path::new(path), mode, content: b"" });
        let patcher = Patcher { hash_bytes: 20, deadline: Instant::now() + Duration::from_secs(600) };
        for (old, new, expected) in [
            (side("a", Mode::Plain), side("a", Mode::Plain), ""),
            (None, side("a", Mode::Plain), "diff --git a/a b/a\nnew file mode 100644\n"),
            (
                side("a", Mode::Plain),
                side("a", Mode::Executable),
                "diff --git a/a b/a\nold mode 100644\nnew mode 100755\n",
            ),
            (
                side("a", Mode::Plain),
                side("é\n", Mode::Plain),
                "diff --git a/a \"b/\\303\\251\\012\"\nrename from a\nrename to \"\\303\\251\\012\"\n",
            ),
        ] {
            assert_eq!(String::from_utf8(patcher.of(old, new)).unwrap(), expected);
        }
    }
}
