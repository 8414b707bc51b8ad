//! Secrets that are known by their value, since a secret file holds them.

pub mod document;
#[cfg(test)]
mod tests;
pub mod values;

use std::{collections::BTreeSet, ops::Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind, BuildError};
use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// A shorter value may be part of a longer word by chance.
const MIN_WITHIN_A_WORD: usize = 8;
/// The encodings of a shorter one match by chance, and a longer one is seldom encoded again.
const ENCODED_LENGTHS: Range<usize> = 10..200;
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value {
    pub text: String,
    /// For one that is too common by itself: the name that must stand before it.
    after_name: Option<String>,
}

impl Value {
    fn anywhere(text: &str) -> Self {
        Self { text: text.into(), after_name: None }
    }

    /// As it is, and as programs print it in JSON, in a URL and in base64.
    fn spellings(&self) -> Vec<Self> {
        let mut texts = vec![self.text.clone()];
        if self.after_name.is_none() {
            texts.push(self.text.replace('\\', "\\\\").replace('"', "\\\""));
            texts.push(utf8_percent_encode(&self.text, ESCAPED_IN_URLS).to_string());
        }
        if self.after_name.is_none() && ENCODED_LENGTHS.contains(&self.text.len()) {
            texts.extend((0..3).map(|offset| base64_within(&self.text, offset)));
        }
        texts.into_iter().map(|text| Self { text, after_name: self.after_name.clone() }).collect()
    }

    fn is_at(&self, text: &str, found: &Range<usize>) -> bool {
        let (before, after) = (&text[..found.start], &text[found.end..]);
        let is_whole = !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric);
        match &self.after_name {
            None => is_whole || self.text.len() >= MIN_WITHIN_A_WORD,
            Some(name) => {
                let filling = [' ', '\t', '"', '\'', '`'];
                let named = before.trim_end_matches(filling).strip_suffix(['=', ':', '>']);
                is_whole && named.is_some_and(|named| named.trim_end_matches(filling).ends_with(name))
            }
        }
    }
}

/// The characters that the text alone decides, when it starts `offset` bytes into a group of three.
fn base64_within(text: &str, offset: usize) -> String {
    let bytes = [&[0; 2][..offset], text.as_bytes()].concat();
    STANDARD_NO_PAD.encode(&bytes)[(offset * 8).div_ceil(6)..bytes.len() * 8 / 6].into()
}

#[derive(Default)]
pub struct Known {
    /// `None` if there are no values.
    finder: Option<AhoCorasick>,
    spellings: Vec<Value>,
}

impl Known {
    pub fn of(values: &BTreeSet<Value>) -> Result<Self, BuildError> {
        let spellings = Vec::from_iter(BTreeSet::from_iter(values.iter().flat_map(Value::spellings)));
        if spellings.is_empty() {
            return Ok(Self::default());
        }
        // The faster kind takes megabytes for a few keys.
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(spellings.iter().map(|value| &value.text))?;
        Ok(Self { finder: Some(finder), spellings })
    }

    pub(super) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let found = self.finder.iter().flat_map(move |finder| finder.find_overlapping_iter(text));
        found.filter(|it| self.spellings[it.pattern()].is_at(text, &it.range())).map(|it| it.range())
    }
}
