//! A value on the lines after its name: a YAML block, a string in triple quotes, a here-document, a wrapped line.

use std::ops::Range;

use super::{
    form::{Form, MAX_EXAMINED, Setting},
    margin::{Line, Margin},
    name,
};
use crate::mask::value::has_letter_and_digit;

/// How far the end of a string or of a here-document is looked for, which keeps the search linear.
const MAX_ENCLOSED: usize = 4096;
/// Between a name and its value.
const MAX_COMMENTS: usize = 4;
/// Only so many lines tell whether a block is a secret.
const MAX_JUDGED: usize = 3;

type Lines = Vec<Range<usize>>;

/// The lines of each such secret.
pub fn blocks(text: &str) -> Vec<Lines> {
    let mut blocks = Vec::new();
    let mut at = 0;
    while let Some(keyword) = name::KEYWORD.find_at(text, at) {
        at = keyword.end();
        // Most are only words of a longer name or of a sentence, which is cheaper to see than a separator.
        if !text[at..].trim_start_matches([' ', '\t']).starts_with([':', '=', '>', '"', '\'', '\r', '\n']) {
            continue;
        }
        let Some(setting) = Setting::read(text, keyword.range()).filter(Setting::fits_its_form) else { continue };
        let block = Block { text, start: at + setting.separator.len(), name_end: at, setting };
        if let Some(lines) = block.lines() {
            at = lines.last().map_or(at, |line| line.end);
            blocks.push(lines);
        }
    }
    blocks
}

struct Block<'a> {
    text: &'a str,
    setting: Setting<'a>,
    name_end: usize,
    /// Where a value on the same line would start.
    start: usize,
}

impl<'a> Block<'a> {
    fn lines(&self) -> Option<Lines> {
        let rest = &self.text[self.start..];
        let examined = &rest[..rest.floor_char_boundary(MAX_EXAMINED)];
        let (header, _) = examined.split_once('\n').unwrap_or((examined, ""));
        let next_line = (self.start + header.len() + 1).min(self.text.len());
        let ends_line = header.len() < examined.len();
        match self.setting.form {
            // It is a key in a program's table of its flags.
            _ if self.setting.name.starts_with("--") => None,
            Form::Colon | Form::Pair if ends_line => self.yaml(header, next_line),
            Form::Tight | Form::Spaced => self.assigned(header.trim_end(), ends_line.then_some(next_line)),
            Form::Element if ends_line && header.trim().is_empty() => self.enclosed(next_line, "</"),
            _ => None,
        }
    }

    /// `header` is the rest of the name's line.
    fn yaml(&self, header: &str, next_line: usize) -> Option<Lines> {
        // A tag with one ! is a program's own, such as Ansible's !vault, whose value is encrypted.
        let mut words = header.split_whitespace().skip_while(|word| word.starts_with('&') || word.starts_with("!!"));
        let indicator = words.next().filter(|word| !word.starts_with('#'));
        if let Some(indicator) = indicator {
            let options = indicator.strip_prefix(['|', '>'])?;
            let is_block = options.len() <= 2 && options.chars().all(|c| c.is_ascii_digit() || c == '+' || c == '-');
            if !is_block || words.next().is_some_and(|word| !word.starts_with('#')) {
                return None;
            }
        }
        self.margins().into_iter().find_map(|margin| {
            let nested = margin.lines(self.text, next_line..self.text.len()).take_while(|line| line.is_nested);
            if indicator.is_some() { self.if_secret(nested) } else { self.scalar(nested) }
        })
    }

    /// A value that stands alone on the next line, where there may also be a mapping, a list, code or a description.
    fn scalar(&self, nested: impl Iterator<Item = Line>) -> Option<Lines> {
        let contents = nested.map(|line| line.content).take(MAX_COMMENTS + 2);
        let mut contents = contents.filter(|content| !self.text[content.clone()].starts_with('#'));
        let first = self.whole_value(contents.next()?)?;
        // A diff shows the old value and the new one. Anything else is the rest of a sentence.
        let others: Option<Lines> = contents.map(|content| self.whole_value(content)).collect();
        Some([vec![first], others?].concat())
    }

    fn assigned(&self, header: &str, next_line: Option<usize>) -> Option<Lines> {
        let unprefixed = header.strip_prefix(['b', 'r', 'u']).unwrap_or(header);
        if let Some(quotes) = ["\"\"\"", "'''"].into_iter().find(|quotes| unprefixed.starts_with(quotes)) {
            // They may close a string that the name is in.
            let start = self.start + header.len() - unprefixed.len() + quotes.len();
            return self.enclosed(start, quotes).filter(|_| !self.setting.before.contains(quotes));
        }
        let next_line = next_line?;
        if let Some(tag) = header.strip_prefix("<<") {
            let tag = tag.trim_matches(['-', '~', '<', '"', '\'', ';']);
            let is_tag = !tag.is_empty() && tag.chars().all(|c| c.is_ascii_uppercase() || c == '_');
            return is_tag.then(|| self.enclosed(next_line, tag))?;
        }
        // A formatter moves a long string to a line of its own.
        if self.setting.form != Form::Spaced || !["", "(", "\\"].contains(&header) {
            return None;
        }
        let [margin, _] = self.margins();
        let line = margin.lines(self.text, next_line..self.text.len()).next()?;
        let is_string = self.text[line.content.clone()].starts_with(['"', '\'']);
        Some(vec![self.whole_value(line.content).filter(|_| is_string)?])
    }

    /// The lines from `start` up to `closing`.
    fn enclosed(&self, start: usize, closing: &str) -> Option<Lines> {
        let rest = &self.text[start..self.text.floor_char_boundary(start + MAX_ENCLOSED)];
        let inside = &rest[..rest.find(closing)?];
        if self.setting.form == Form::Element && inside.contains('<') {
            return None;
        }
        // A backslash after the opening quotes only joins the lines.
        let skipped = if inside.starts_with("\\\n") || inside.starts_with("\\\r") { 1 } else { 0 };
        let [margin, _] = self.margins();
        self.if_secret(margin.lines(self.text, start + skipped..start + inside.len()))
    }

    /// All the lines, if the first few show a secret.
    fn if_secret(&self, lines: impl Iterator<Item = Line>) -> Option<Lines> {
        let mut contents = lines.map(|line| line.content);
        let head: Lines = contents.by_ref().take(MAX_JUDGED).collect();
        let texts: Vec<_> = head.iter().map(|line| &self.text[line.clone()]).collect();
        let is_secret = |line: &str| self.setting.is_secret(line);
        let shows_one = match texts[..] {
            [] => false,
            // A private key is left to its own search, which keeps its markers.
            [first, ..] if first.starts_with("-----") => false,
            // A label would need no block, so these words may be a passphrase whatever their case.
            [only] if only.contains(' ') && !only.ends_with(['.', '!', '?', ':']) => is_secret(&only.to_lowercase()),
            [first, ..] => {
                is_secret(first)
                    || texts.iter().any(|line| !line.contains(' ') && has_letter_and_digit(line) && is_secret(line))
            }
        };
        shows_one.then(|| head.into_iter().chain(contents).collect())
    }

    /// The secret, if the line holds nothing else.
    fn whole_value(&self, content: Range<usize>) -> Option<Range<usize>> {
        let line = &self.text[content.clone()];
        let value = Setting { separator: ": ", form: Form::Colon, ..self.setting.clone() }.secret_in(line)?;
        let rest = line[value.end..].trim_start_matches(['"', '\'', ',', ';', ' ']);
        let is_alone = rest.is_empty() || rest.starts_with('#');
        is_alone.then_some(content.start + value.start..content.start + value.end)
    }

    /// Two readings, since `grep`'s `12-password` may also be a name.
    fn margins(&self) -> [Margin<'a>; 2] {
        let Setting { before, name, separator, form, .. } = self.setting;
        if form == Form::Pair && separator.contains('\n') {
            // The block hangs from the `value` on a later line.
            let line = separator.rsplit('\n').next().unwrap_or(separator);
            return [Margin::new(line.split(char::is_alphabetic).next().unwrap_or(line)); 2];
        }
        let name_start = self.name_end - name.len();
        let up_to = |length: usize| Margin::new(&self.text[name_start - before.len()..name_start + length]);
        let mut dashes = name.match_indices('-').map(|(at, _)| at);
        let after_number = dashes.rfind(|&at| name[..at].ends_with(|c: char| c.is_ascii_digit()));
        [up_to(usize::from(name.starts_with('-'))), up_to(after_number.map_or(0, |at| at + 1))]
    }
}
