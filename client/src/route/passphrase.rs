//! Tells words that were drawn at random from words that were put together, by their kinds and their order.
//!
//! The network cannot: to it, any run of ordinary words is unlike a command, and so like a request. The trainer compiles
//! this file too, so a change means rebuilding the model.

use super::{
    features::{Tables, script},
    hash::hash,
    lexicon::Entry,
    vocabulary::{REPLIES, REPLY_OPENERS, has},
    words::{Kind, Line, Token},
};

/// Stored weights are this many times their value.
pub const SCALE: f32 = 24.0;
/// Later tokens add nothing to the verdict.
const TOKENS: usize = 12;
/// Lines of this length or more share their features.
const LONG: usize = 6;
/// Words that are at least this common in English have a weight of their own.
const COMMON: u8 = 4;
/// Those that are at least this common also have one for each role of their neighbours.
const VERY_COMMON: u8 = 6;

/// One signed byte for each bucket of features.
#[derive(Clone, Copy)]
pub struct Passphrases<'a>(pub &'a [u8]);

impl Passphrases<'_> {
    /// Positive for a passphrase.
    pub fn log_odds(self, tables: Tables, line: &Line) -> f32 {
        let weights = buckets(tables, line, self.0.len()).into_iter().filter_map(|at| self.0.get(at));
        weights.map(|weight| f32::from(*weight as i8)).sum::<f32>() / SCALE
    }
}

/// The bucket of each of a line's features.
pub fn buckets(tables: Tables, line: &Line, count: usize) -> Vec<usize> {
    let words: Vec<_> = line.head().iter().take(TOKENS).map(|token| Word::new(tables, token)).collect();
    let features = [frequencies(&words), each_word(&words), neighbours(&words)].concat();
    features.iter().map(|feature| (hash(feature.as_bytes()) % count.max(1) as u64) as usize).collect()
}

struct Word<'a> {
    token: &'a Token<'a>,
    entry: Entry,
    is_program: bool,
    /// A rough part of speech.
    role: String,
}

impl<'a> Word<'a> {
    fn new(tables: Tables, token: &'a Token) -> Self {
        let entry = tables.lexicon.entry(&token.text);
        Self { token, entry, is_program: tables.programs.contains(&token.text), role: role(tables, token, entry) }
    }

    /// The word itself if it is very common, or else its role.
    fn name(&self) -> &str {
        if self.entry.english() >= VERY_COMMON { &self.token.text } else { &self.role }
    }
}

fn role(tables: Tables, token: &Token, entry: Entry) -> String {
    let text = &token.text;
    let is_foreign = entry.english() == 0 || (entry.foreign() >= 2 && entry.english() < COMMON);
    if token.kind != Kind::Word {
        format!("<kind {}>", token.kind as u8)
    } else if is_foreign {
        format!("<foreign {} {}>", entry.foreign(), script(text))
    } else if entry.is_grammar() {
        "<grammar>".into()
    } else if entry.is_order() {
        "<order>".into()
    } else if entry.is_verb() {
        "<verb>".into()
    } else if text.strip_suffix('s').is_some_and(|stem| tables.lexicon.entry(stem).is_verb()) {
        "<verb with s>".into()
    } else {
        let ending = ["ing", "ed", "ly", "ss", "s"].into_iter().find(|ending| text.ends_with(ending));
        format!("<ending {}>", ending.unwrap_or_default())
    }
}

/// A sentence mixes very common words with rare ones, whereas the words of one list are much alike.
fn frequencies(words: &[Word]) -> Vec<String> {
    let mut english: Vec<u8> = words.iter().map(|word| word.entry.english()).collect();
    english.sort_unstable();
    let (Some(least), Some(most)) = (english.first(), english.last()) else { return Vec::new() };
    let median = english[english.len() / 2];
    let foreign = words.iter().map(|word| word.entry.foreign()).max().unwrap_or_default();
    let length = words.len().min(LONG);

    let mut features = vec![
        format!("length {length}"),
        format!("range {least} {most} {length}"),
        format!("language {median} {foreign} {length}"),
    ];
    for word in words {
        features.push(format!("within range {} {least} {most}", word.entry.english()));
        features.push(format!("role among {} {median}", word.role));
    }
    features
}

fn each_word(words: &[Word]) -> Vec<String> {
    let mut features = Vec::new();
    if words.iter().all(|word| word.token.typed.starts_with(char::is_uppercase)) {
        features.push("capitals".into());
    }
    for (at, Word { token, entry, is_program, role }) in words.iter().enumerate() {
        let is_first = at == 0;
        let english = entry.english();
        features.push(format!("word {is_first} {role} {english} {}", entry.is_subcommand()));
        features.push(format!("program {is_first} {is_program} {}", english.min(COMMON)));
        if english < 2 {
            features.push(format!("letters {role} {}", token.text.chars().count().min(10)));
        }
        if english >= COMMON {
            features.push(format!("text {}", token.text));
        }
        if is_first && (has(REPLIES, &token.text) || REPLY_OPENERS.contains(&&*token.text)) {
            features.push("reply".into());
        }
    }
    features
}

fn neighbours(words: &[Word]) -> Vec<String> {
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return Vec::new() };
    let mut features = vec![format!("first {}", first.name()), format!("last {}", last.name())];
    for (left, right) in words.iter().zip(&words[1..]) {
        features.push(format!("pair {} {}", left.role, right.role));
        if left.entry.english() >= VERY_COMMON {
            features.push(format!("pair {} {}", left.name(), right.role));
        }
        if right.entry.english() >= VERY_COMMON {
            features.push(format!("pair {} {}", left.role, right.name()));
        }
    }
    features
}
