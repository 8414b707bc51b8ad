//! Emphasis, code spans and links within a line. In doubt, a mark is shown as it was written.

use std::convert::identity;

use super::text::{BOLD, CYAN, DIM, ITALIC, Style, Text, UNDERLINE};

/// A span still open after this many bytes is no span. This bounds the delay.
const MAX_HELD: usize = 400;
/// Nor is one that holds this many runs of its own mark, or open brackets. This bounds the work for each mark.
const MAX_INNER: usize = 8;

#[derive(Default)]
pub struct Inline {
    style: Style,
    held: String,
    previous: Option<char>,
}

/// What the held text begins with.
enum Found<'a> {
    /// This many bytes that mean only themselves.
    Literal(usize),
    /// Marks that more text may turn into a span.
    Open(usize),
    Escaped,
    Code {
        marks: usize,
        inner: &'a str,
    },
    Emphasis {
        marks: usize,
        inner: &'a str,
    },
    Link {
        label: &'a str,
        address: &'a str,
    },
}

impl Inline {
    pub fn new(style: Style) -> Self {
        Self { style, ..Self::default() }
    }

    pub fn whole(text: &str, style: Style, out: &mut Text) {
        let mut inline = Self::new(style);
        text.chars().for_each(|c| inline.push(c, out));
        inline.finish(out);
    }

    pub fn push(&mut self, c: char, out: &mut Text) {
        let (first, last) = (self.held.chars().next(), self.held.chars().next_back());
        self.held.push(c);
        // What is held is searched again only when a run of its mark, or a part of its link, has just ended.
        let may_settle = match first {
            Some('`' | '*' | '_') => last == first && Some(c) != first,
            Some('[') => last == Some(']') || c == ')',
            _ => true,
        };
        if may_settle || self.held.len() > MAX_HELD {
            self.release(false, out);
        }
    }

    pub fn finish(&mut self, out: &mut Text) {
        self.release(true, out);
    }

    fn release(&mut self, ended: bool, out: &mut Text) {
        while let Some(first) = self.held.chars().next() {
            let found = match first {
                '`' => code(&self.held, ended),
                '*' | '_' => emphasis(&self.held, first, self.previous, ended),
                '[' if !self.previous.is_some_and(|c| c.is_ascii_alphanumeric()) => link(&self.held),
                '\\' if self.held.len() == 1 => Found::Open(1),
                '\\' if self.held[1..].starts_with(['*', '_', '`']) => Found::Escaped,
                _ => Found::Literal(first.len_utf8()),
            };
            let used = match found {
                Found::Open(_) if !ended && self.held.len() <= MAX_HELD => return,
                Found::Open(length) | Found::Literal(length) => {
                    out.add(self.style, &self.held[..length]);
                    length
                }
                Found::Escaped => {
                    out.add(self.style, &self.held[1..2]);
                    2
                }
                Found::Code { marks, inner } => {
                    out.add(self.style | CYAN, inner);
                    inner.len() + 2 * marks
                }
                Found::Emphasis { marks, inner } => {
                    Self::whole(inner, self.style | [ITALIC, BOLD, BOLD | ITALIC][marks - 1], out);
                    inner.len() + 2 * marks
                }
                Found::Link { label, address } => {
                    Self::whole(label, self.style | UNDERLINE, out);
                    out.add(DIM, &format!(" ({address})"));
                    label.len() + address.len() + "[]()".len()
                }
            };
            self.previous = self.held.drain(..used).next_back();
        }
    }
}

/// For a mark in ASCII.
pub fn run_of(text: &str, mark: char) -> usize {
    text.bytes().take_while(|&byte| char::from(byte) == mark).count()
}

/// What `text` holds up to a later run of as many marks as it begins with, once that run is known to be complete.
/// Failing that, what its first marks are.
fn enclosed(text: &str, mark: char, ended: bool, fits: impl Fn(&str, &str) -> bool) -> Result<&str, Found<'_>> {
    let marks = run_of(text, mark);
    let mut at = marks;
    for _ in 0..=MAX_INNER {
        at += text.bytes().skip(at).position(|byte| char::from(byte) == mark).ok_or(Found::Open(marks))?;
        let end = at + run_of(&text[at..], mark);
        if !ended && end == text.len() {
            return Err(Found::Open(marks));
        }
        // A longer run also closes an inner span, as in `**a *b***`.
        let enough = end - at == marks || (mark == '*' && end - at == 3 && text[marks..at].contains(mark));
        if enough && fits(&text[..at], &text[end..]) {
            return Ok(&text[marks..end - marks]);
        }
        at = end;
    }
    Err(Found::Literal(marks))
}

fn code(text: &str, ended: bool) -> Found<'_> {
    let marks = run_of(text, '`');
    enclosed(text, '`', ended, |_, _| true).map_or_else(identity, |inner| Found::Code { marks, inner })
}

fn emphasis(text: &str, mark: char, previous: Option<char>, ended: bool) -> Found<'_> {
    let marks = run_of(text, mark);
    let Some(next) = text[marks..].chars().next() else { return Found::Open(marks) };
    // Names, sums and globs: `snake_case`, `__init__`, `2*3`, `*.rs`, `src/*`.
    let attached = previous.is_some_and(|c| c.is_ascii_alphanumeric() || "/.".contains(c));
    let glob = next == '/' || (marks == 1 && ".,)".contains(next));
    if attached || glob || next.is_whitespace() || marks > if mark == '_' { 1 } else { 3 } {
        return Found::Literal(marks);
    }
    let fits = |before: &str, after: &str| {
        !before.ends_with(char::is_whitespace)
            && !after.starts_with(|c: char| c.is_ascii_alphanumeric())
            && before.matches('`').count().is_multiple_of(2)
    };
    enclosed(text, mark, ended, fits).map_or_else(identity, |inner| Found::Emphasis { marks, inner })
}

fn link(text: &str) -> Found<'_> {
    let Some((label, rest)) = text[1..].split_once(']') else { return Found::Open(1) };
    let Some(rest) = rest.strip_prefix('(') else {
        return if rest.is_empty() { Found::Open(1) } else { Found::Literal(1) };
    };
    let mut depth = 1;
    let end = rest.find(|c| {
        depth = depth + usize::from(c == '(') - usize::from(c == ')');
        depth == 0 || depth > MAX_INNER
    });
    match end {
        Some(end) if depth == 0 => Found::Link { label, address: &rest[..end] },
        Some(_) => Found::Literal(1),
        None => Found::Open(1),
    }
}
