//! Describes a line to the network. The trainer compiles this file too, so a change means rebuilding the model.

use super::{
    hash::hash,
    lexicon::{Entry, Lexicon},
    programs::Programs,
    spelling::Spelling,
    words::{Kind, Line, Token},
};

/// Set in a feature that names one word. Training often hides those, so that the network learns to do without.
pub const NAMES_A_WORD: u32 = 1;
/// Later tokens add nothing to the verdict.
const TOKENS: usize = 12;
/// Tokens from this place on share their features.
const LAST_PLACE: usize = 3;

#[derive(Clone, Copy)]
pub struct Tables<'a> {
    pub lexicon: Lexicon<'a>,
    pub spelling: Spelling<'a>,
    pub programs: Programs<'a>,
}

#[derive(Default)]
struct Features(Vec<u32>);

impl Features {
    fn add(&mut self, name: &str, place: u8, values: &[u8]) {
        self.0.push(key(name, place, values) & !NAMES_A_WORD);
    }

    fn add_word(&mut self, name: &str, place: u8, word: &str) {
        self.0.push(key(name, place, word.as_bytes()) | NAMES_A_WORD);
    }
}

fn key(name: &str, place: u8, values: &[u8]) -> u32 {
    hash(&[name.as_bytes(), &[place], values].concat()) as u32
}

impl Tables<'_> {
    pub fn features(self, line: &Line) -> Vec<u32> {
        let mut features = Features::default();
        let head = line.head();
        let cut_by = line.tokens.get(head.len()).map_or(0, |token| token.kind as u8);
        features.add("bias", 0, &[]);
        features.add("length", 0, &[head.len().min(8) as u8, cut_by]);
        features.add("question mark", 0, &[line.has_question_mark().into()]);
        for (at, token) in head.iter().take(TOKENS).enumerate() {
            self.describe_token(token, at.min(LAST_PLACE) as u8, &mut features);
        }
        if let [first, rest @ ..] = head {
            self.describe_program(first, rest.first(), &mut features);
            let grammar = rest.iter().filter(|token| self.is_grammar(token)).count();
            features.add("grammar", 0, &[grammar.min(4) as u8]);
        }
        features.0.sort_unstable();
        features.0.dedup();
        features.0
    }

    pub fn is_grammar(self, token: &Token) -> bool {
        token.kind == Kind::Word && self.lexicon.entry(&token.text).is_grammar()
    }

    /// An unknown compound, such as `aide-moi` or `l'errore`, is judged by its longest part.
    fn entry(self, word: &str) -> Entry {
        let entry = self.lexicon.entry(word);
        match word.rsplit(['-', '\'']).max_by_key(|part| part.len()) {
            Some(part) if entry == Entry::default() => self.lexicon.entry(part),
            _ => entry,
        }
    }

    fn describe_token(self, token: &Token, place: u8, features: &mut Features) {
        features.add("kind", place, &[token.kind as u8]);
        if !matches!(token.kind, Kind::Word | Kind::Name) {
            return;
        }
        let word = &token.text;
        let entry = self.entry(word);
        let (english, foreign) = (entry.english(), entry.foreign());
        let is_known = u8::from(english + foreign > 0);
        let roles =
            [self.programs.contains(word), entry.is_subcommand(), entry.is_verb(), entry.is_order()].map(u8::from);
        let spelling = (self.spelling.log_odds(word).clamp(-4.0, 4.0) + 4.5) as u8;
        features.add("frequency", place, &[english, foreign]);
        features.add("roles", place, &[roles[0], roles[1], roles[2], roles[3], is_known]);
        features.add("spelling", place, &[spelling, is_known]);
        features.add("letters", place, &[word.chars().count().min(9) as u8, is_known]);
        features.add("script", place, &[script(word)]);
        features.add("case", place, &[case(token.typed)]);
        features.add("comma", place, &[token.typed.ends_with(',').into()]);
        features.add("apostrophe", place, &[word.contains('\'').into()]);
        if english > 0 {
            let ending = ["ing", "ed", "ly", "ss", "s"].iter().take_while(|ending| !word.ends_with(**ending)).count();
            features.add("ending", place, &[ending as u8]);
        }
        // Only the opener and the commonest words are named: any other would teach the network its corpus's topics.
        if place == 0 || english >= 6 {
            features.add_word("word", place.min(2), word);
        }
    }

    fn describe_program(self, first: &Token, second: Option<&Token>, features: &mut Features) {
        for program in self.programs.resembling(&first.text) {
            let is_typo = u8::from(program.name != first.text);
            features.add("takes", is_typo, program.takes.as_bytes());
            let is_everyday = program.takes.starts_with(char::is_uppercase);
            features.add("name length", is_typo, &[program.name.len().min(6) as u8, is_everyday.into()]);
            features.add_word("program", 0, program.name);
            if second.is_some_and(|second| self.lexicon.has_subcommand(program.name, &second.text)) {
                features.add("its subcommand", is_typo, &[]);
            }
        }
    }
}

/// ASCII, accented Latin, Cyrillic or any other.
pub fn script(word: &str) -> u8 {
    match word.chars().max() {
        None | Some(..='\x7f') => 0,
        Some(..='\u{36f}' | '\u{1e00}'..='\u{1eff}') => 1,
        Some('\u{400}'..='\u{52f}') => 2,
        Some(_) => 3,
    }
}

/// One bit for a capital at the start, and one for any later.
fn case(typed: &str) -> u8 {
    u8::from(typed.starts_with(char::is_uppercase)) | u8::from(typed.chars().skip(1).any(char::is_uppercase)) << 1
}
