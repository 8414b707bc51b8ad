//! Recognises a secret of several words that was typed or pasted at the prompt by mistake.

use super::{
    model::{self, TABLES},
    vocabulary::{REPLIES, REPLY_WORDS, has},
    words::{Line, QUESTION_MARKS, Token},
};

const LABELS: [&str; 8] = ["authorization", "bearer", "passphrase", "passwd", "password", "pin", "secret", "token"];

/// What people say when an answer has not helped.
const COMPLAINTS: &str = "alone did error errors fail failed fails forget leave mind much never same still thank very \
    work worked works wrong";

/// How a line is judged that may be either.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// It would be sent, and a secret cannot be unsent.
    IsSecret,
    /// It would only draw a hint.
    IsRequest,
}

pub fn is_credential(line: &Line, doubt: Doubt) -> bool {
    let [first, rest @ ..] = &line.tokens[..] else { return false };
    let is_labelled = first.typed.ends_with(':') || LABELS.contains(&&*first.text);
    (is_labelled && rest.len() <= 2 && !line.has_question_mark())
        || is_recovery_phrase(line)
        || is_passphrase(line, doubt)
}

fn is_passphrase(line: &Line, doubt: Doubt) -> bool {
    // Three words are far more often a request. With more, less than even odds will do.
    let threshold = match line.head().len() {
        0..=2 => return false,
        3 => 1.5,
        _ if doubt == Doubt::IsRequest => 1.0,
        4 => -1.5,
        5 => -1.9,
        _ => -1.0,
    };
    // There are too few such words to make a secret of: `yes go ahead please`.
    let is_everyday = |token: &Token| {
        TABLES.is_grammar(token) || [REPLIES, REPLY_WORDS, COMPLAINTS].iter().any(|words| has(words, &token.text))
    };
    let is_question = line.tokens.last().is_some_and(|last| last.typed.ends_with(QUESTION_MARKS));
    if is_question || line.head().iter().all(is_everyday) {
        return false;
    }
    model::passphrase_score(line) > threshold
}

/// A wallet's has 12 to 24 words of three to eight letters (BIP 39), and next to no grammar.
fn is_recovery_phrase(line: &Line) -> bool {
    let fits = |word: &str| (3..=8).contains(&word.len()) && word.bytes().all(|letter| letter.is_ascii_lowercase());
    line.tokens.len() >= 12
        && line.tokens.iter().all(|token| fits(token.typed))
        && line.tokens.iter().filter(|token| TABLES.is_grammar(token)).count() * 5 < line.tokens.len()
}
