//! Recognises a follow-up to an answer.

use super::{
    model::{self, LIKELY, POSSIBLE, TABLES, is_sure_grammar},
    vocabulary::{BUILTINS, REPLIES, REPLY_OPENERS, REPLY_WORDS, has},
    words::{Kind, Line, Token},
};

/// The openers that are programs, with operands of their own. The others can only be followed by a command.
const PROGRAMS: [&str; 4] = ["go", "more", "next", "yes"];

/// Takes a line whose first word is either no command or one of [`REPLY_OPENERS`].
pub fn is_reply(line: &Line) -> bool {
    let is_prose = |token: &Token| matches!(token.kind, Kind::Word | Kind::Name | Kind::Number | Kind::File);
    match &line.tokens[..] {
        [] => false,
        // Any other lone word may be a password. Nobody who has just been asked a question means the program `yes`.
        [word] => has(REPLIES, &word.text) || word.text == "yes",
        tokens if !tokens.iter().all(is_prose) => false,
        [first, rest @ ..] if REPLY_OPENERS.contains(&&*first.text) => completes(&first.text, rest),
        [first, ..] if has(REPLIES, &first.text) => true,
        tokens @ [first, ..] => {
            let is_plain =
                tokens.iter().all(|token| token.kind == Kind::Word) && !TABLES.programs.contains(&first.text);
            is_plain && model::score(line) > POSSIBLE
        }
    }
}

/// Whether these words make a reply of an opener that the shell could run.
fn completes(opener: &str, rest: &[Token]) -> bool {
    let Some(next) = rest.first() else { return false };
    let is_request = || rest.len() > 1 && model::score(&Line { tokens: rest.to_vec() }) > LIKELY;
    if rest.iter().all(|token| has(REPLIES, &token.text) || has(REPLY_WORDS, &token.text)) {
        true
    } else if matches!(opener, "and" | "or" | "not") && rest.len() == 1 {
        // In fish that word may be any function of the user's.
        next.typed.ends_with('?')
    } else if !PROGRAMS.contains(&opener) {
        let is_command = (TABLES.programs.contains(&next.text) || has(BUILTINS, &next.text)) && !is_sure_grammar(next);
        next.kind == Kind::Word && (!is_command || (rest.iter().any(is_sure_grammar) && is_request()))
    } else if opener != "yes" && TABLES.lexicon.entry(&next.text).is_subcommand() {
        false
    } else {
        !TABLES.lexicon.has_subcommand(opener, &next.text) && (rest.iter().any(is_sure_grammar) || is_request())
    }
}
