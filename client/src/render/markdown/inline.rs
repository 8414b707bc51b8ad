//! Emphasis, code spans and links within a line. In doubt, a mark is shown as it was written.

use super::text::{BOLD, CYAN, DIM, ITALIC, Style, Text, UNDERLINE};

/// A span still open after this many bytes is no span. This bounds both the delay and the work per character.
const MAX_HELD: usize = 400;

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
        self.held.push(c);
        self.release(false, out);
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

pub fn run_of(text: &str, mark: char) -> usize {
    text.len() - text.trim_start_matches(mark).len()
}

/// Where a later run of as many marks as `text` begins with starts, once that run is known to be complete.
fn closer(text: &str, mark: char, ended: bool, fits: impl Fn(&str, &str) -> bool) -> Option<usize> {
    let marks = run_of(text, mark);
    let mut at = marks;
    loop {
        at += text[at..].find(mark)?;
        let end = at + run_of(&text[at..], mark);
        // A longer run also closes an inner span, as in `**a *b***`.
        let enough = end - at == marks || (mark == '*' && end - at == 3 && text[marks..at].contains(mark));
        if enough && (ended || end < text.len()) && fits(&text[..at], &text[end..]) {
            return Some(end - marks);
        }
        at = end;
    }
}

fn code(text: &str, ended: bool) -> Found<'_> {
    let marks = run_of(text, '`');
    closer(text, '`', ended, |_, _| true)
        .map_or(Found::Open(marks), |at| Found::Code { marks, inner: &text[marks..at] })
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
    closer(text, mark, ended, fits).map_or(Found::Open(marks), |at| Found::Emphasis { marks, inner: &text[marks..at] })
}

fn link(text: &str) -> Found<'_> {
    let Some((label, rest)) = text[1..].split_once(']') else { return Found::Open(1) };
    let Some(rest) = rest.strip_prefix('(') else {
        return if rest.is_empty() { Found::Open(1) } else { Found::Literal(1) };
    };
    let mut depth = 1;
    let end = rest.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    });
    end.map_or(Found::Open(1), |end| Found::Link { label, address: &rest[..end] })
}
