//! What a diff, `grep -n`, `cat -n` or a log puts before each line of a file, and the indentation after it.

use std::ops::Range;

/// A diff's signs, and what `grep` puts after a line's number. Each takes the room of one space.
const SIGNS: [char; 3] = ['+', '-', ':'];

/// Of the line that names a setting.
#[derive(Clone, Copy)]
pub struct Margin<'a> {
    /// The other lines have the same, but for its numbers.
    prefix: &'a str,
    /// Of the name, counted from the end of the prefix.
    column: usize,
}

pub struct Line {
    /// Without its margin, its indentation and the spaces at its end.
    pub content: Range<usize>,
    /// Whether it has the margin, and is indented further than the name.
    pub is_nested: bool,
}

impl<'a> Margin<'a> {
    /// `before` is the line up to the name.
    pub fn new(before: &'a str) -> Self {
        // A hunk's header repeats the last line that is not indented.
        if before.starts_with("@@ ") && before.ends_with("@@ ") {
            return Self { prefix: "", column: 1 };
        }
        let before = before.trim_end_matches(['"', '\'']);
        let prefix = before.trim_end_matches(|c| c == ' ' || SIGNS.contains(&c));
        Self { prefix, column: before.len() - prefix.len() }
    }

    /// The lines of `text[within]` that are not blank.
    pub fn lines(self, text: &'a str, within: Range<usize>) -> impl Iterator<Item = Line> {
        let mut end = within.start;
        text[within].split_inclusive('\n').filter_map(move |line| {
            end += line.len();
            let inside = self.strip(line);
            let rest = inside.unwrap_or(line);
            let unsigned = rest.strip_prefix(SIGNS).filter(|_| self.column > 0).unwrap_or(rest);
            let content = unsigned.trim_start();
            let is_nested = inside.is_some() && rest.len() - content.len() > self.column;
            let start = end - content.len();
            (!content.is_empty()).then(|| Line { content: start..start + content.trim_end().len(), is_nested })
        })
    }

    /// What follows the prefix, if the line has it.
    fn strip(self, line: &'a str) -> Option<&'a str> {
        let is_digit = |c: char| c.is_ascii_digit();
        let mut prefix = self.prefix;
        let mut rest = line;
        // Numbers may be aligned to the right.
        if prefix.trim_start().starts_with(is_digit) {
            prefix = prefix.trim_start();
            rest = rest.trim_start_matches(' ');
        }
        while let Some(c) = prefix.chars().next() {
            if is_digit(c) {
                prefix = prefix.trim_start_matches(is_digit);
                rest = rest.strip_prefix(is_digit)?.trim_start_matches(is_digit);
            } else {
                prefix = &prefix[c.len_utf8()..];
                rest = if SIGNS.contains(&c) { rest.strip_prefix(SIGNS)? } else { rest.strip_prefix(c)? };
            }
        }
        Some(rest)
    }
}
