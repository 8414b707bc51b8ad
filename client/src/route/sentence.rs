//! Whether a line reads as a sentence: the model's score, within limits that no score overrides.

use super::{
    model::{self, TABLES},
    unspaced,
    words::{Kind, Line, Token},
};

/// Added for a clause without spaces, as in `redis 怎么安装`, which the model takes for one unknown word.
const UNSPACED_CLAUSE: f32 = 3.0;

pub fn is_sentence(line: &Line, threshold: f32) -> bool {
    match line.head() {
        [first, ..] if unspaced::is_sentence(first.typed) => true,
        // A lone word may be a password that was typed at the wrong moment.
        [] | [_] => false,
        head if has_shell_syntax(line) && !outweighs_syntax(head) => false,
        head => {
            let has_clause = head.iter().any(|token| token.kind == Kind::Word && unspaced::is_sentence(token.typed));
            model::score(line) + if has_clause { UNSPACED_CLAUSE } else { 0.0 } > threshold
        }
    }
}

fn has_shell_syntax(line: &Line) -> bool {
    line.tokens.iter().any(|token| matches!(token.kind, Kind::Flag | Kind::Operator | Kind::Other | Kind::Quoted))
}

/// It takes three words, or a verb that names no program: `explain tar -x`, but not `yes n | sh`.
fn outweighs_syntax(head: &[Token]) -> bool {
    let is_order =
        |token: &Token| TABLES.lexicon.entry(&token.text).is_order() && !TABLES.programs.contains(&token.text);
    head.first().is_some_and(is_order) || head.iter().filter(|token| token.kind == Kind::Word).count() > 2
}
