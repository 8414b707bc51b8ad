//! Finds secrets in text and puts a mask in their place. Everything else stays, line for line.
//!
//! Mask before cutting: half of a secret is no longer recognised, and is still half of a secret.

mod diff;
pub mod file_names;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
pub mod known;
mod pattern;
mod private_key;
pub mod secret_folder;
mod setting;
pub mod stand_in;
#[cfg(test)]
mod tests;
mod token;
mod value;

use std::{ops::Range, sync::Arc};

use ash_shared::drain::Drain;
pub use diff::is_secret_path;
use known::Known;
use pattern::pattern;
use serde_json::Value;

use crate::domain::{Secret, marker::MASK, readable};

/// A shorter "key" is a placeholder for a server that needs none, and would match ordinary words.
const MIN_KEY_LENGTH: usize = 12;

#[derive(Debug, PartialEq, Eq)]
pub struct Masked {
    pub text: String,
    /// How many secrets there were. A private key is one, with a mask on each of its lines.
    pub count: usize,
}

/// For the user, if anything was masked.
pub fn notice(count: usize, source: &str) -> Option<String> {
    match count {
        0 => None,
        1 => Some(format!("masked 1 secret from {source} (--no-redact sends it)")),
        _ => Some(format!("masked {count} secrets from {source} (--no-redact sends them)")),
    }
}

/// By default it knows no provider's key, and finds secrets by their form alone.
#[derive(Default)]
pub struct Masker {
    keys: Vec<Secret>,
    values: Arc<Known>,
    off: bool,
}

impl Masker {
    pub fn knowing(keys: impl IntoIterator<Item = Secret>) -> Self {
        Self { keys: keys.into_iter().filter(|key| key.expose().len() >= MIN_KEY_LENGTH).collect(), ..Self::default() }
    }

    /// With `--no-redact` it masks nothing.
    pub fn unless(self, no_redact: bool) -> Self {
        if no_redact { Self { off: true, ..Self::default() } } else { self }
    }

    /// The values of the secret files, in place of those that it knew.
    pub fn learn(&mut self, values: Arc<Known>) {
        self.values = values;
    }

    /// Masks the known keys alone.
    pub fn keys(&self, text: String) -> Masked {
        let found = self.find_keys(&text).collect();
        cover(text, found)
    }

    /// Masks the known keys and values, and whatever has the form of a secret.
    pub fn all(&self, text: String) -> Masked {
        if self.off {
            return Masked { text, count: 0 };
        }
        let mut found: Vec<_> = self.find_keys(&text).collect();
        found.extend(self.values.find(&text).map(Span::whole));
        if is_prose(&text) {
            return cover(text, found);
        }
        let by_form = token::find(&text).chain(setting::find(&text));
        found.extend(by_form.filter(|place| !stand_in::is_filler(&text[place.clone()])).map(Span::whole));
        for lines in private_key::find(&text).into_iter().chain(diff::find(&text)).chain(setting::blocks(&text)) {
            found.extend(lines.into_iter().enumerate().map(|(line, range)| Span { range, continues: line > 0 }));
        }
        cover(text, found)
    }

    /// As [`Self::all`], for text that is to be kept as it is unless it holds a secret.
    pub fn stored(&self, text: &str) -> Masked {
        // A colour code may split a secret.
        let masked = self.all(readable(text));
        if masked.count > 0 { masked } else { Masked { text: text.into(), count: 0 } }
    }

    /// Masks within each string, which leaves the JSON valid. Returns how many secrets there were.
    pub fn json(&self, value: &mut Value) -> usize {
        match value {
            Value::Array(items) => items.iter_mut().map(|item| self.json(item)).sum(),
            Value::Object(fields) => fields.values_mut().map(|field| self.json(field)).sum(),
            Value::String(text) => {
                let masked = self.stored(text);
                *text = masked.text;
                masked.count
            }
            _ => 0,
        }
    }

    fn find_keys(&self, text: &str) -> impl Iterator<Item = Span> {
        let places = self.keys.iter().flat_map(move |key| text.match_indices(key.expose()));
        places.map(|(at, key)| Span::whole(at..at + key.len()))
    }
}

/// Whether it is a few plain words, in which no pattern can find a secret. Compiling those takes milliseconds and
/// megabytes, which a short question is spared.
pub fn is_prose(text: &str) -> bool {
    const MAX_BYTES: usize = 500;
    const MAX_WORD: usize = 15;
    const TELLING: [&str; 6] = ["pass", "pwd", "secret", "token", "key", "identified"];
    let is_plain = |word: &str| {
        let word = word.trim_end_matches([',', '.', '?', '!']).to_lowercase();
        word.chars().count() <= MAX_WORD
            && word.chars().all(|c| c.is_alphabetic() || c == '\'')
            && !TELLING.iter().any(|part| word.contains(part))
    };
    text.len() <= MAX_BYTES && text.split(' ').all(is_plain)
}

struct Span {
    range: Range<usize>,
    /// Whether it is a later part of a secret that has been counted.
    continues: bool,
}

impl Span {
    fn whole(range: Range<usize>) -> Self {
        Self { range, continues: false }
    }
}

/// Spans that overlap get one mask.
fn cover(text: String, mut spans: Vec<Span>) -> Masked {
    if spans.is_empty() {
        return Masked { text, count: 0 };
    }
    // Of two that start together, the one that goes on from an earlier one is not counted again.
    spans.sort_by_key(|span| (span.range.start, !span.continues));
    let (mut masked, mut count, mut done) = (Vec::with_capacity(text.len()), 0, 0);
    let mut rest = Drain::new(text);
    for Span { range, continues } in spans {
        if range.start >= done {
            rest.blocks(range.start - done).for_each(|block| masked.extend(block));
            masked.extend(MASK.as_bytes());
            count += usize::from(!continues);
        }
        rest.take(range.end.saturating_sub(done.max(range.start)));
        done = done.max(range.end);
    }
    rest.blocks(usize::MAX).for_each(|block| masked.extend(block));
    // Spans begin and end between characters. If one did not, hiding all of the text would be the safe way to fail.
    Masked { text: String::from_utf8(masked).unwrap_or_else(|_| MASK.into()), count }
}
