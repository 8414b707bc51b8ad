//! Recognises a follow-up to an answer.

use super::{
    model::{self, TABLES},
    vocabulary::{REPLIES, REPLY_OPENERS, REPLY_WORDS, has},
    words::{Kind, Line, Token},
};

/// Takes a line whose first word is either no command or one of [`REPLY_OPENERS`].
pub fn is_reply(line: &Line) -> bool {
    let is_prose = |token: &Token| matches!(token.kind, Kind::Word | Kind::Name | Kind::Number | Kind::File);
    let is_listed = |token: &Token| has(REPLIES, &token.text) || has(REPLY_WORDS, &token.text);
    match &line.tokens[..] {
        [] => false,
        // Any other lone word may be a password. `yes,` and `yes!` are no command.
        [word] => has(REPLIES, &word.text) || (word.text == "yes" && word.typed != "yes"),
        tokens if !tokens.iter().all(is_prose) => false,
        [first, second, ..] if TABLES.lexicon.has_subcommand(&first.text, &second.text) && !is_listed(second) => false,
        [first, rest @ ..] if REPLY_OPENERS.contains(&&*first.text) => {
            let has_grammar = rest.iter().any(|token| TABLES.is_grammar(token) && !token.is_letter());
            rest.iter().all(is_listed) || (!runs_a_program(rest) && (has_grammar || is_request(rest)))
        }
        [first, ..] => has(REPLIES, &first.text) || first.text == "yes",
    }
}

/// In fish, `and make all` is a command.
fn runs_a_program(tokens: &[Token]) -> bool {
    let is_program = |token: &Token| TABLES.lexicon.entry(&token.text).is_program() && !TABLES.is_grammar(token);
    tokens.first().is_some_and(is_program) && !is_request(tokens)
}

fn is_request(tokens: &[Token]) -> bool {
    tokens.len() > 1 && model::score(&Line { tokens: tokens.to_vec() }) > super::LIKELY
}
