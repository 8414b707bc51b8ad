//! Markdown as it streams. Output is only ever appended, so scrollback holds each line once, and the terminal does
//! the wrapping. Input is taken a character at a time, so how it was cut into chunks makes no difference.

mod code;
mod inline;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::mem::take;

use inline::{Inline, run_of};
use text::{BOLD, DIM, MAGENTA, PLAIN, Text};

/// Bytes held while the kind of a line is in doubt.
const MAX_MARKER: usize = 200;
/// Bytes held of a line of code or a table's row.
const MAX_LINE: usize = 2000;
/// A longer table is shown in parts.
const MAX_ROWS: usize = 200;

#[derive(Default)]
pub struct Markdown {
    columns: usize,
    out: Text,
    state: State,
    held: String,
    /// The width of the markers shown so far on this line.
    margin: usize,
    quoted: bool,
    in_list: bool,
    in_paragraph: bool,
    fence: Option<Fence>,
    rows: Vec<String>,
}

#[derive(Default)]
enum State {
    #[default]
    Start,
    Prose(Inline),
    Row,
    Opening,
    /// Indented code, or the rest of a line too long to hold.
    Verbatim,
}

struct Fence {
    mark: char,
    length: usize,
    indent: usize,
    quoted: bool,
    language: String,
}

impl Markdown {
    pub fn push(&mut self, chunk: &str, columns: usize) -> Text {
        self.columns = columns;
        chunk.chars().for_each(|c| if c == '\n' { self.end_line() } else { self.accept(c) });
        take(&mut self.out)
    }

    /// Gives up all that is held, and starts afresh.
    pub fn finish(&mut self) -> Text {
        if !self.held.is_empty() || !matches!(self.state, State::Start) {
            self.end_line();
        }
        self.end_table();
        take(self).out
    }

    fn accept(&mut self, c: char) {
        match &mut self.state {
            State::Prose(inline) => return inline.push(c, &mut self.out),
            State::Verbatim => return self.out.add(PLAIN, c.encode_utf8(&mut [0; 4])),
            _ => self.held.push(c),
        }
        if self.held.len() > MAX_LINE {
            self.end_table();
            let line = take(&mut self.held);
            self.out.add(PLAIN, self.fence.as_ref().map_or(&line, |fence| fence.content(&line)));
            self.state = State::Verbatim;
        } else if self.fence.is_none() && matches!(self.state, State::Start) {
            self.classify(self.held.len() > MAX_MARKER);
        }
    }

    /// Decides what kind of line this is, as soon as its start tells.
    fn classify(&mut self, forced: bool) {
        let line = take(&mut self.held);
        let text = line.trim_start_matches([' ', '\t']);
        let indent = &line[..line.len() - text.len()];
        let first = text.chars().next().unwrap_or(' ');
        if text.is_empty() && !forced {
            self.held = line;
            return;
        }
        if first == '|' && self.margin == 0 {
            (self.held, self.state) = (line, State::Row);
            return;
        }
        self.end_table();
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let marks = run_of(text, first);
        let undecided = match first {
            '-' | '*' | '_' => text.chars().all(|c| c == first || c == ' '),
            '#' | '`' | '~' | '+' => marks == text.len(),
            '>' => text == ">",
            _ => digits > 0 && matches!(&text[digits..], "" | "." | ")"),
        };
        let code = indent.strip_prefix("    ").or(indent.strip_prefix('\t'));
        if undecided && !forced {
            self.held = line;
        } else if matches!(first, '`' | '~') && marks >= 3 {
            (self.held, self.state) = (line, State::Opening);
        } else if let Some(deeper) = code.filter(|_| !self.in_list && !self.in_paragraph && self.margin == 0) {
            self.out.add(PLAIN, &format!("{deeper}{text}"));
            self.state = State::Verbatim;
        } else if first == '#' && marks <= 6 && text[marks..].starts_with(' ') {
            self.state = State::Prose(Inline::new(if marks <= 2 { BOLD | MAGENTA } else { BOLD }));
        } else if let Some(rest) = text.strip_prefix("> ").or(text.strip_prefix('>').filter(|rest| rest.is_empty())) {
            self.quoted = true;
            self.marker(indent, "│ ", rest);
        } else if matches!(first, '-' | '*' | '+') && text[1..].starts_with(' ') {
            self.in_list = true;
            self.marker(indent, "• ", &text[2..]);
        } else if digits > 0 && (text[digits..].starts_with(". ") || text[digits..].starts_with(") ")) {
            self.in_list = true;
            self.marker(indent, &text[..digits + 2], &text[digits + 2..]);
        } else {
            self.in_list &= self.margin > 0 || !indent.is_empty();
            self.state = State::Prose(Inline::new(PLAIN));
            line.chars().for_each(|c| self.accept(c));
        }
    }

    /// Shows a list's or a quote's marker. What follows may begin with another.
    fn marker(&mut self, indent: &str, marker: &str, rest: &str) {
        self.out.add(PLAIN, indent);
        self.out.add(DIM, marker);
        self.margin += indent.len() + marker.chars().count();
        if self.margin > MAX_MARKER {
            self.state = State::Prose(Inline::new(PLAIN));
        }
        rest.chars().for_each(|c| self.accept(c));
    }

    fn end_line(&mut self) {
        while self.fence.is_none()
            && matches!(self.state, State::Start)
            && !self.held.is_empty()
            && !is_rule(&self.held)
        {
            self.classify(true);
        }
        let line = take(&mut self.held);
        let shown = match take(&mut self.state) {
            State::Prose(mut inline) => {
                inline.finish(&mut self.out);
                self.in_paragraph = true;
                true
            }
            State::Verbatim => true,
            State::Row => {
                self.add_row(line);
                false
            }
            State::Opening => self.open_fence(&line),
            State::Start => self.end_whole_line(&line),
        };
        self.out.add(PLAIN, if shown { "\n" } else { "" });
        (self.margin, self.quoted) = (0, false);
    }

    /// A line of code, a rule or a blank line. Returns whether it takes a line on the screen.
    fn end_whole_line(&mut self, line: &str) -> bool {
        self.end_table();
        self.in_paragraph = false;
        match &self.fence {
            Some(fence) if fence.is_closed_by(line) => {
                self.fence = None;
                return false;
            }
            Some(fence) => code::colour(&fence.language, fence.content(line), &mut self.out),
            None if is_rule(line) => self.out.add(DIM, &"─".repeat(self.columns.saturating_sub(self.margin).min(80))),
            None => {}
        }
        true
    }

    fn open_fence(&mut self, line: &str) -> bool {
        let text = line.trim_start();
        let mark = if text.starts_with('~') { '~' } else { '`' };
        let length = run_of(text, mark);
        let label = text[length..].trim();
        if label.contains(mark) {
            Inline::whole(line, PLAIN, &mut self.out);
            return true;
        }
        self.out.add(DIM, label);
        let language = label.split([' ', ',']).next().unwrap_or(label).to_lowercase();
        let indent = self.margin + line.len() - text.len();
        self.fence = Some(Fence { mark, length, indent, quoted: self.quoted, language });
        !label.is_empty() || self.margin > 0
    }

    fn add_row(&mut self, line: String) {
        if self.rows.len() >= MAX_ROWS {
            let head = self.rows[..2].to_vec();
            self.end_table();
            self.rows = head;
        }
        if self.rows.len() == 1 && !table::is_delimiter(&line) {
            self.end_table();
        }
        self.rows.push(line);
    }

    fn end_table(&mut self) {
        match take(&mut self.rows).as_slice() {
            [] => {}
            [line] => {
                Inline::whole(line, PLAIN, &mut self.out);
                self.out.add(PLAIN, "\n");
            }
            [header, delimiter, body @ ..] => table::render(header, delimiter, body, self.columns, &mut self.out),
        }
    }
}

impl Fence {
    /// The line without the margin of the list or quote around the block.
    fn content<'a>(&self, line: &'a str) -> &'a str {
        let in_margin = |byte: &u8| matches!(byte, b' ' | b'\t') || (self.quoted && *byte == b'>');
        &line[line.bytes().take(self.indent).take_while(in_margin).count()..]
    }

    fn is_closed_by(&self, line: &str) -> bool {
        let line = self.content(line);
        let text = line.trim();
        run_of(line, ' ') < 4 && text.len() >= self.length && run_of(text, self.mark) == text.len()
    }
}

fn is_rule(line: &str) -> bool {
    let is_made_of = |mark| line.chars().all(|c| c == mark || c == ' ') && line.matches(mark).count() >= 3;
    ['-', '*', '_'].into_iter().any(is_made_of)
}
