//! Decides whether a line typed at a shell's prompt is a question. In doubt, it is the shell's.
//!
//! Rules settle what must always hold, and a small model weighs the rest.

mod ambiguous;
mod credential;
mod features;
mod hash;
mod lexicon;
mod model;
mod network;
mod passphrase;
mod programs;
mod reply;
mod sentence;
mod spelling;
mod unspaced;
mod vocabulary;
mod words;

use credential::Doubt;
use model::{LIKELY, VERY_LIKELY};
use sentence::is_sentence;
pub use vocabulary::{AMBIGUOUS, REPLY_OPENERS};
use vocabulary::{BUILTINS, has};
use words::{Kind, Line};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Ask,
    Shell,
}

/// What the shell knows of a line's first word.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum First {
    Command,
    Missing,
}

/// When a line was typed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Ordinary,
    AfterAnswer,
}

pub fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

pub fn is_builtin(name: &str) -> bool {
    has(BUILTINS, name)
}

/// Whether a line of several words was kept from being asked, as it may be a secret.
pub fn is_credential(text: &str) -> bool {
    credential::is_credential(&Line::new(text), Doubt::IsSecret)
}

/// Whether a line that the shell ran, and that failed, reads as a sentence.
pub fn classify_failed(text: &str) -> Verdict {
    let is_usual =
        |line: &Line| AMBIGUOUS.contains(&first_word(text)) && (ambiguous::is_idiom(line) || line.tokens.len() < 3);
    verdict(candidate(text, Doubt::IsRequest).is_some_and(|line| !is_usual(&line) && is_sentence(&line, VERY_LIKELY)))
}

pub fn classify(text: &str, first: First, moment: Moment) -> Verdict {
    let Some(line) = candidate(text, Doubt::IsSecret) else { return Verdict::Shell };
    let name = first_word(text);
    let is_missing = first == First::Missing && !is_builtin(name);
    if moment == Moment::AfterAnswer && (is_missing || REPLY_OPENERS.contains(&name)) && reply::is_reply(&line) {
        return Verdict::Ask;
    }
    verdict(match (AMBIGUOUS.contains(&name), first) {
        (false, _) => is_missing && is_sentence(&line, LIKELY),
        (true, _) if ambiguous::opens_a_question(&line) => true,
        (true, _) if ambiguous::is_idiom(&line) => false,
        (true, First::Missing) => is_sentence(&line, if ambiguous::has_grammar(&line) { LIKELY } else { VERY_LIKELY }),
        (true, First::Command) => ambiguous::has_grammar(&line) && is_sentence(&line, VERY_LIKELY),
    })
}

/// The line, unless it is a secret, is continued or begins with shell syntax: an assignment, a path, a subshell or a comment.
fn candidate(text: &str, doubt: Doubt) -> Option<Line<'_>> {
    if text.trim().contains('\n') || text.trim_end().ends_with('\\') {
        return None;
    }
    let line = Line::new(text);
    let first = line.tokens.first()?;
    let is_plain = matches!(first.kind, Kind::Word | Kind::Name | Kind::File | Kind::Number);
    let may_be_prose = (is_plain && !first.text.starts_with('.')) || unspaced::is_sentence(first.typed);
    (may_be_prose && !credential::is_credential(&line, doubt)).then_some(line)
}

fn verdict(asks: bool) -> Verdict {
    if asks { Verdict::Ask } else { Verdict::Shell }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const LINE: &str = r#"(what |find |Show |ls |yes |and )?(the |is |a |[ '"`’|&;?#\\\n-]|\PC){0,24}"#;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_line_panics_and_only_ambiguous_commands_are_taken(line in LINE) {
            classify(&line, First::Missing, Moment::AfterAnswer);
            classify_failed(&line);
            let verdict = classify(&line, First::Command, Moment::Ordinary);
            prop_assert!(verdict == Verdict::Shell || AMBIGUOUS.contains(&first_word(&line)));
        }
    }
}
