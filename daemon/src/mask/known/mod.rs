//! Secrets that are known by their value, since a secret file holds them.

pub mod document;
#[cfg(test)]
mod tests;
pub mod values;

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// A shorter value may be part of a longer word by chance.
const MIN_WITHIN_A_WORD: usize = 8;
const MIN_UNESCAPED: usize = 6;
const MAX_PATH: usize = 512;
/// The encodings of a shorter one match by chance, and a longer one is seldom encoded again.
const ENCODED_LENGTHS: Range<usize> = 10..200;
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value {
    pub text: String,
    pub place: Place,
}

/// Where a value's text gives a secret away.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Anywhere,
    /// After this name. By itself it is too common.
    After(String),
    /// The text is a file's name and a colon, as `git grep` puts them before a line. That line is the secret.
    BeforeItsLine,
}

impl Value {
    fn anywhere(text: &str) -> Self {
        Self { text: text.into(), place: Place::Anywhere }
    }

    /// As it is written, as a program reads it, and as that prints it in JSON, in a URL and in base64.
    fn spellings(&self) -> Vec<Self> {
        if self.place != Place::Anywhere {
            return vec![self.clone()];
        }
        let mut texts = Vec::new();
        let unescaped =
            ["\\\"", "\\'", "\\$", "\\\\", "$$"].iter().fold(self.text.clone(), |text, it| text.replace(it, &it[1..]));
        for text in [self.text.clone(), unescaped].into_iter().filter(|text| text.len() >= MIN_UNESCAPED) {
            texts.push(text.replace('\\', "\\\\").replace('"', "\\\""));
            texts.push(utf8_percent_encode(&text, ESCAPED_IN_URLS).to_string());
            if ENCODED_LENGTHS.contains(&text.len()) {
                texts.extend((0..3).map(|offset| base64_within(&text, offset)));
            }
            texts.push(text);
        }
        texts.iter().map(|text| Self::anywhere(text)).collect()
    }
}

/// Of a name, or of the text up to the end of one.
fn last_word(text: &str) -> &str {
    const MAX_BYTES: usize = 160;
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    &text[text.len() - text.bytes().rev().take(MAX_BYTES).take_while(in_name).count()..]
}

/// Where one text gives a secret away.
#[derive(Default)]
struct Places {
    is_anywhere: bool,
    is_before_its_line: bool,
    after: HashSet<String>,
}

impl Places {
    /// What to mask, given where the text was found.
    fn secret_at(&self, text: &str, found: Range<usize>) -> Option<Range<usize>> {
        let (before, after) = (&text[..found.start], &text[found.end..]);
        if self.is_before_its_line {
            return matched_line(before, after).map(|line| found.end + line.start..found.end + line.end);
        }
        let is_whole = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        if self.is_anywhere && (is_whole || found.len() >= MIN_WITHIN_A_WORD) {
            return Some(found);
        }
        let is_filling = |c: char| " \t\"'`".contains(c);
        let named = before.trim_end_matches(is_filling).strip_suffix(['=', ':', '>'])?.trim_end_matches(is_filling);
        // Anything may be joined to its front: a diff's dash, grep's `.env-7-`, or an escape such as `\n`.
        let word = last_word(named);
        Some(found).filter(|_| is_whole && (0..=word.len()).any(|start| self.after.contains(&word[start..])))
    }
}

/// Where the content is in `after`, if this is `PATH:[NUMBER:]content`.
fn matched_line(before: &str, after: &str) -> Option<Range<usize>> {
    let path = before.bytes().rev().take(MAX_PATH).take_while(|byte| !byte.is_ascii_whitespace()).count();
    let starts_its_line = path == before.len() || before.as_bytes()[before.len() - path - 1] == b'\n';
    if !starts_its_line || !(path == 0 || before.ends_with(['/', ':'])) {
        return None;
    }
    let line = after.split('\n').next()?;
    let numbered = line.split_once(':').filter(|(number, _)| number.parse::<u32>().is_ok());
    let content = numbered.map_or(line, |(_, content)| content);
    // As in `.env: Permission denied` and `.env:3 has a fault`.
    let is_a_message = line.starts_with(' ') || content.split([' ', ':']).next()?.parse::<u16>().is_ok();
    // The values of settings are masked one by one.
    let is_setting =
        document::setting(content.trim_start_matches('#'), false).is_some_and(|(it, _)| !it.value.is_empty());
    (!is_a_message && !is_setting && !content.trim().is_empty()).then(|| line.len() - content.len()..line.len())
}

/// The characters that the text alone decides, when it starts `offset` bytes into a group of three.
pub fn base64_within(text: &str, offset: usize) -> String {
    let bytes = [&[0; 2][..offset], text.as_bytes()].concat();
    STANDARD_NO_PAD.encode(&bytes)[(offset * 8).div_ceil(6)..bytes.len() * 8 / 6].into()
}

#[derive(Default)]
pub struct Known {
    /// `None` if there are no values.
    finder: Option<AhoCorasick>,
    /// For each of its patterns.
    places: Vec<Places>,
}

impl Known {
    pub fn of<'a>(values: impl Iterator<Item = &'a Value>) -> Result<Self, BuildError> {
        let mut by_text = BTreeMap::<String, Places>::new();
        for Value { text, place } in values.flat_map(Value::spellings) {
            let places = by_text.entry(text).or_default();
            match place {
                Place::Anywhere => places.is_anywhere = true,
                Place::After(name) => _ = places.after.insert(name),
                Place::BeforeItsLine => places.is_before_its_line = true,
            }
        }
        if by_text.is_empty() {
            return Ok(Self::default());
        }
        // The faster kind takes megabytes for a few keys.
        let finder = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(by_text.keys())?;
        Ok(Self { finder: Some(finder), places: by_text.into_values().collect() })
    }

    pub(super) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let found = self.finder.iter().flat_map(move |finder| finder.find_overlapping_iter(text));
        found.filter_map(|it| self.places[it.pattern()].secret_at(text, it.range()))
    }
}
