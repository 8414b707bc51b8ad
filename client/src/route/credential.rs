//! Recognises a secret of several words that was pasted at the prompt by mistake.

use super::{model::TABLES, words::Line};

const LABELS: [&str; 8] = ["authorization", "bearer", "passphrase", "passwd", "password", "pin", "secret", "token"];

pub fn is_credential(line: &Line) -> bool {
    let [first, rest @ ..] = &line.tokens[..] else { return false };
    let is_labelled = first.typed.ends_with(':') || LABELS.contains(&&*first.text);
    (is_labelled && rest.len() <= 2 && !line.has_question_mark()) || is_recovery_phrase(line)
}

/// A wallet's has 12 to 24 words of three to eight letters (BIP 39), and next to no grammar.
fn is_recovery_phrase(line: &Line) -> bool {
    let fits = |word: &str| (3..=8).contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_lowercase());
    line.tokens.len() >= 12
        && line.tokens.iter().all(|token| fits(token.typed))
        && line.tokens.iter().filter(|token| TABLES.is_grammar(token)).count() * 5 < line.tokens.len()
}
