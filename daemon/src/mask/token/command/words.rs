//! The words of a command, wherever it is shown: by `ps`, in a script, in a string or as a list of strings.

use std::ops::Range;

/// A command is read no further, which keeps the search linear.
const MAX_BYTES: usize = 2048;
const MAX_ITEM: usize = 80;
const QUOTES: [&str; 3] = ["\"", "'", "\\\""];
/// `/proc/PID/cmdline` has NULs, which `cat -v` shows as `^@`.
const SPACES: [&str; 6] = [" ", "\t", "\0", "^@", "\\\n", "\\\r\n"];

/// A word, or a part of one, and where it starts in the whole text.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub start: usize,
    /// Whether quotes were taken off it.
    pub is_quoted: bool,
}

impl<'a> Word<'a> {
    pub fn at(text: &'a str, start: usize) -> Self {
        let rest = &text[start..text.floor_char_boundary(start + MAX_BYTES)];
        Self { text: &rest[..word_length(rest, false)], start, is_quoted: false }.after(0)
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    /// What follows the first `length` bytes, without any quotes around it.
    pub fn after(self, length: usize) -> Self {
        let rest = Self { text: &self.text[length..], start: self.start + length, ..self };
        let inside = |quote| Some((quote, rest.text.strip_prefix(quote)?.strip_suffix(quote)?));
        match QUOTES.into_iter().find_map(inside) {
            Some((quote, text)) => Self { text, start: rest.start + quote.len(), is_quoted: true },
            None => rest,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Line,
    /// `["zip", "-P", name]`, where a word with no quotes is code.
    Strings,
    /// A YAML list, with a word on each line.
    Items,
}

pub struct Words<'a> {
    /// Cut where the command must have ended.
    text: &'a str,
    at: usize,
    layout: Layout,
}

impl<'a> Words<'a> {
    /// The words after the one that ends at `end`.
    pub fn after(text: &'a str, end: usize) -> Self {
        let text = &text[..text.floor_char_boundary(end + MAX_BYTES)];
        let quote = QUOTES.into_iter().find(|quote| text[end..].starts_with(quote));
        let at = end + quote.map_or(0, str::len);
        let layout = if text[at..].starts_with(['\r', '\n']) && is_item(&text[..end]) {
            Layout::Items
        } else if quote.is_some() {
            Layout::Strings
        } else {
            Layout::Line
        };
        Self { text, at, layout }
    }

    /// Where the next word starts, if anything separates it from the last.
    fn next_start(&self) -> Option<usize> {
        let mut rest = &self.text[self.at..];
        match self.layout {
            Layout::Line => {}
            Layout::Strings => rest = rest.strip_prefix(',').map_or(rest, str::trim_start),
            Layout::Items => rest = rest.trim_start().strip_prefix("- ")?,
        }
        while let Some(after) = SPACES.into_iter().find_map(|space| rest.strip_prefix(space)) {
            rest = after;
        }
        Some(self.text.len() - rest.len()).filter(|&start| start > self.at)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    fn next(&mut self) -> Option<Word<'a>> {
        let start = self.next_start()?;
        let rest = &self.text[start..];
        let is_list = self.layout == Layout::Strings;
        let text = &rest[..word_length(rest, is_list)];
        let word = Word { text, start, is_quoted: false }.after(0);
        let is_operator = text.is_empty() || text.starts_with(['|', ';']) || ["&", "&&", "#"].contains(&text);
        if is_operator || is_list && !word.is_quoted && !text.starts_with('-') {
            return None;
        }
        self.at = start + text.len();
        Some(word)
    }
}

/// Whether the last word of `before` is all that follows a list's dash.
fn is_item(before: &str) -> bool {
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_ITEM))..];
    before.trim_end_matches(|c: char| !c.is_whitespace()).ends_with("- ")
}

/// `ps` shows a password with no quotes whatever signs it has, so a sign ends a word only if a space could follow it.
fn word_length(text: &str, is_list: bool) -> usize {
    let mut length = 0;
    while let Some(c) = text[length..].chars().next() {
        let rest = &text[length..];
        if c.is_alphanumeric() || "-_./=:".contains(c) {
            length += c.len_utf8();
        } else if let Some(quote) = QUOTES.into_iter().find(|quote| rest.starts_with(quote)) {
            match quoted_length(rest, quote, length == 0) {
                Some(quoted) if is_list => return length + quoted,
                Some(quoted) => length += quoted,
                None if rest[quote.len()..].starts_with(char::is_alphanumeric) => length += quote.len(),
                // It closes a string that the command is in.
                None => break,
            }
        } else if c.is_whitespace()
            || c == ';' && rest[1..].chars().next().is_none_or(char::is_whitespace)
            || c == '`' && !rest[1..].starts_with(char::is_alphanumeric)
            || SPACES.into_iter().chain(["\\n", "</"]).any(|end| rest.starts_with(end))
        {
            break;
        } else {
            length += c.len_utf8();
        }
    }
    length
}

/// With both quotes, if `text` opens a string that ends on its line.
fn quoted_length(text: &str, quote: &str, starts_word: bool) -> Option<usize> {
    let inside = &text[quote.len()..];
    if inside.starts_with([' ', ',', ')', ']', '}', ';', '+']) && !(starts_word && inside.starts_with('+')) {
        return None;
    }
    let length = inside.find(quote).filter(|&length| !inside[..length].contains('\n'))?;
    Some(length + 2 * quote.len())
}
