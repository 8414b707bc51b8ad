//! Restores the names in a file that has a setting on each line. Any other line becomes a comment.

use std::{ops::Range, sync::LazyLock};

use regex::bytes::Regex;

use super::{
    canvas::Canvas,
    plain::{self, Place},
};

const BOM: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// As in `.env`.
    Variables,
    Ini,
    Npm,
    Yaml,
}

fn pattern(text: &str) -> Option<Regex> {
    Regex::new(&format!("(?-u){text}")).ok()
}

/// Each matches up to the value, and its group is the name.
static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"^(?:export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*=[ \t]*"));
static NPM: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"^([a-zA-Z@/_][\w.:/@-]*(?:\[\])?)[ \t]*=[ \t]*"));
static YAML: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"^(?:- +)?([A-Za-z_][\w.-]*|<<):(?:[ \t]+|$)"));
static HERE_DOCUMENT: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r#"[ \t=]<<[-~]?[ \t]*['"\\]?\w"#));
static SECTION: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"^\[([A-Za-z][\w. -]*)\]$"));

/// For a file whose name tells nothing. Each line must fit.
pub fn dialect_of(real: &[u8]) -> Option<Dialect> {
    let lines = real.strip_prefix(BOM).unwrap_or(real).split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty() && !line.starts_with(b"#")).collect();
    let names: Vec<_> =
        lines.iter().filter_map(|line| Some(VARIABLE.as_ref()?.captures(line)?.get(1)?.as_bytes())).collect();
    let sections = lines.iter().filter(|line| SECTION.as_ref().is_some_and(|it| it.is_match(line))).count();
    let is_variable = |name: &&[u8]| !name.iter().any(u8::is_ascii_lowercase);
    if names.is_empty() || names.len() + sections != lines.len() {
        None
    } else if sections > 0 {
        Some(Dialect::Ini)
    } else {
        let is_sure = names.iter().all(is_variable) && (names.len() > 1 || names[0].contains(&b'_'));
        is_sure.then_some(Dialect::Variables)
    }
}

pub fn restore(canvas: &mut Canvas, dialect: Dialect) {
    let start = if canvas.real.starts_with(BOM) { BOM.len() } else { 0 };
    canvas.keep(0..start);
    let place = if dialect == Dialect::Npm { Place::Npm } else { Place::Ordinary };
    let mut reader =
        Reader { canvas, dialect, next: start, hidden_until: 0, value_indent: None, anchors: Vec::new(), place };
    while reader.next < reader.canvas.real.len() {
        reader.line();
    }
}

struct Reader<'c, 'a> {
    canvas: &'c mut Canvas<'a>,
    dialect: Dialect,
    /// Where the next line begins.
    next: usize,
    /// A line that begins before this may be part of a value.
    hidden_until: usize,
    /// So may one that is indented further than this.
    value_indent: Option<usize>,
    anchors: Vec<Vec<u8>>,
    place: Place,
}

impl Reader<'_, '_> {
    fn find(&self, from: usize, text: &[u8]) -> Option<usize> {
        self.canvas.real.get(from..)?.windows(text.len()).position(|it| it == text).map(|at| from + at)
    }

    /// Without the blanks at its end. It moves on to the next line.
    fn rest_of_line(&mut self, from: usize) -> Range<usize> {
        let end = self.find(from, b"\n").unwrap_or(self.canvas.real.len());
        self.next = end + 1;
        let rest = from..from + self.canvas.real[from..end].trim_ascii_end().len();
        self.canvas.keep(rest.end..end);
        rest
    }

    fn line(&mut self) {
        let real = self.canvas.real;
        let whole = self.rest_of_line(self.next);
        let line = whole.end - real[whole.clone()].trim_ascii_start().len()..whole.end;
        let text = &real[line.clone()];
        let indent = line.start - whole.start;
        self.canvas.keep(whole.start..line.start);
        if text.is_empty() {
            return;
        }
        if self.value_indent.is_some_and(|most| indent > most) {
            return self.canvas.fill(line);
        }
        let is_comment = text.starts_with(b"#") || text.starts_with(b";");
        let next = self.next;
        if whole.start < self.hidden_until || is_comment || self.setting(line.clone(), indent).is_none() {
            self.other_line(line.clone(), indent, is_comment);
        }
        // A value in quotes has been read to its end.
        if !is_comment && self.next == next {
            self.note_what_goes_on(line);
        }
    }

    fn other_line(&mut self, line: Range<usize>, indent: usize, is_comment: bool) {
        let text = &self.canvas.real[line.clone()];
        let is_hidden = line.start < self.hidden_until;
        let section = SECTION.as_ref().and_then(|it| it.captures(text)?.get(1)).map(|name| name.as_bytes());
        if self.dialect == Dialect::Ini && section.is_some_and(plain::is_secret_name) {
            self.place = Place::AmongSecrets;
        }
        match self.dialect {
            _ if is_hidden || is_comment => self.canvas.fill_as_comment(line.clone()),
            Dialect::Ini if section.is_some_and(plain::is_name) => {
                self.value_indent = None;
                return self.canvas.keep(line);
            }
            Dialect::Yaml if text == b"---" => return self.canvas.keep(line),
            Dialect::Yaml if text.starts_with(b"- ") => {
                self.canvas.keep(line.start..line.start + 2);
                self.canvas.fill(line.start + 2..line.end);
            }
            _ => self.canvas.fill_as_comment(line.clone()),
        }
        if is_comment {
            return;
        }
        if matches!(self.dialect, Dialect::Ini | Dialect::Yaml) {
            self.value_indent = Some(indent);
        }
        let is_open = |quote: &&u8| text.iter().filter(|byte| byte == quote).count() % 2 == 1;
        if let Some(&quote) = b"\"'`".iter().find(is_open).filter(|_| !is_hidden) {
            self.hide_until(self.closing_quote(line.end, quote));
        }
    }

    /// With `None`, to the end of the file.
    fn hide_until(&mut self, place: Option<usize>) {
        self.hidden_until = self.hidden_until.max(place.map_or(usize::MAX, |at| at + 1));
    }

    /// Without quotes too, a value can go on: after a backslash, as a key's lines do, or as a here-document.
    fn note_what_goes_on(&mut self, line: Range<usize>) {
        let text = &self.canvas.real[line.clone()];
        let has = |part: &[u8]| text.windows(part.len()).any(|it| it == part);
        if text.ends_with(b"\\") {
            self.hide_until(Some(self.next));
        }
        if has(b"-----BEGIN") && !has(b"-----END") && self.hidden_until < self.next {
            self.hide_until(self.find(line.end, b"-----END"));
        }
        let begins_a_document = HERE_DOCUMENT.as_ref().is_none_or(|it| it.is_match(text));
        if begins_a_document || (has(b"$(") && !has(b")")) {
            self.hide_until(None);
        }
    }

    fn closing_quote(&self, from: usize, quote: u8) -> Option<usize> {
        let mut is_escaped = false;
        let closes = |&byte: &u8| {
            let closes = byte == quote && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            closes
        };
        self.canvas.real.get(from..)?.iter().position(closes).map(|at| from + at)
    }

    /// `None` if the line is none.
    fn setting(&mut self, line: Range<usize>, indent: usize) -> Option<()> {
        let real = self.canvas.real;
        let start = match self.dialect {
            Dialect::Variables | Dialect::Ini => &VARIABLE,
            Dialect::Npm => &NPM,
            Dialect::Yaml => &YAML,
        };
        let found = start.as_ref()?.captures(&real[line.clone()])?;
        let name = found.get(1)?;
        let value = line.start + found.get(0)?.end()..line.end;
        let text = &real[value.clone()];
        let is_kept = match self.dialect {
            Dialect::Npm => plain::is_npm_setting(name.as_bytes(), text),
            Dialect::Yaml => plain::is_name(name.as_bytes()) || name.as_bytes() == b"<<",
            _ => plain::is_name(name.as_bytes()) && !plain::may_be_base64(name.as_bytes(), text),
        };
        let may_begin_a_map = self.dialect == Dialect::Yaml && matches!(text, [] | [b'#' | b'&', ..]);
        if may_begin_a_map && plain::is_secret_name(name.as_bytes()) {
            self.place = Place::AmongSecrets;
        }
        if !is_kept {
            return None;
        }
        self.canvas.keep(line.start..value.start);
        if self.is_anchor_or_alias(text, indent + name.start()) {
            self.value_indent = None;
            self.canvas.keep(value);
            return Some(());
        }
        self.value_indent = match self.dialect {
            Dialect::Ini => Some(indent),
            Dialect::Yaml if !text.is_empty() && !text.starts_with(b"#") => Some(indent + name.start()),
            _ => None,
        };
        match text {
            [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+'] if self.dialect == Dialect::Yaml => self.canvas.keep(value),
            [b'#', ..] if self.dialect == Dialect::Yaml => self.canvas.fill_as_comment(value),
            [quote @ (b'"' | b'\'' | b'`'), ..] => self.quoted(name.as_bytes(), value, *quote),
            _ => self.bare(name.as_bytes(), value),
        }
        Some(())
    }

    /// As in `default: &base` above a map, and `<<: *base` later. Elsewhere such a word may be a password.
    fn is_anchor_or_alias(&mut self, value: &[u8], indent: usize) -> bool {
        let Some((sign, name)) = value.split_first().filter(|_| self.dialect == Dialect::Yaml) else { return false };
        let next_line = self.canvas.real.get(self.next..).unwrap_or_default();
        let has_a_map = next_line.iter().take_while(|byte| **byte == b' ').count() > indent;
        if *sign == b'&' && has_a_map && plain::is_name(name) && !name.contains(&b' ') {
            self.anchors.push(name.into());
        }
        b"&*".contains(sign) && self.anchors.iter().any(|anchor| anchor == name)
    }

    fn is_plain(&self, name: &[u8], value: Range<usize>) -> bool {
        plain::is_value(name, &self.canvas.real[value], self.place)
    }

    /// A `#` in a password begins no comment for every loader.
    fn bare(&mut self, name: &[u8], value: Range<usize>) {
        let text = &self.canvas.real[value.clone()];
        let comment = text.windows(2).position(|pair| pair == b" #").map_or(value.end, |at| value.start + at + 1);
        let own = value.start..value.start + text[..comment - value.start].trim_ascii_end().len();
        if (!own.is_empty() || value.is_empty()) && self.is_plain(name, own) {
            self.canvas.keep(value.start..comment);
            self.canvas.fill_as_comment(comment..value.end);
        } else {
            self.canvas.fill_value(value);
        }
    }

    fn quoted(&mut self, name: &[u8], value: Range<usize>, quote: u8) {
        let real = self.canvas.real;
        let closing = self.closing_quote(value.start + 1, quote);
        let after = |closing: usize| real[closing + 1..].split(|&byte| byte == b'\n').next().unwrap_or_default();
        let ends_its_line = |closing: &usize| {
            let after = after(*closing);
            after.trim_ascii().is_empty() || (after[0].is_ascii_whitespace() && after.trim_ascii().starts_with(b"#"))
        };
        let Some(closing) = closing.filter(ends_its_line) else {
            let is_whole_line =
                value.len() > 2 && real[value.end - 1] == quote && !real[value.clone()].ends_with(&[quote; 3]);
            if !is_whole_line || closing.is_none_or(|closing| closing >= value.end) {
                self.hide_until(None);
            }
            return self.canvas.fill_value(value);
        };
        let inner = value.start + 1..closing;
        self.canvas.keep(value.start..closing + 1);
        if !self.is_plain(name, inner.clone()) {
            self.canvas.fill_value(inner);
        }
        let rest = self.rest_of_line(closing + 1);
        let comment = rest.end - real[rest.clone()].trim_ascii_start().len();
        self.canvas.keep(rest.start..comment);
        self.canvas.fill_as_comment(comment..rest.end);
    }
}
