//! Tells a password on a command line from what manuals, scripts and questions put in its place.

use std::ops::Range;

use super::{
    programs::WRAPPED,
    words::{Word, Words},
};
use crate::mask::value::{has_letter_and_digit, is_listed, is_reference, is_template};

const MIN_LENGTH: usize = 4;
/// Only so much of the line before a password is examined.
const MAX_BEFORE: usize = 160;

const PLACEHOLDERS: &str = "args community file key name newpass newpassword oldpassword pass passphrase passwd \
    password phrase pword pwd token user username";
/// No command has these among its words, and few sentences have none.
const GRAMMAR: &str = "about an and are as at be because but by can could did do does doesn't don't explain for has \
    have how i if in instead is isn't it its it's make may me mean means must my no not of on or should so tell than \
    that the then there these this to use used uses using versus vs was we were what what's when where which while \
    why will with without would you your";
/// What is said of a flag right after its name.
const REMARKS: &str = "again also always anymore argument arguments asks before command directive does either error \
    exactly fail failed failing fails flag flags from given here ignored implies insecure into just keeps like needs \
    only option options parameter parameters please prompts really requires safe safely same secure securely sets \
    setting show shows specifies specify still stop support switch syntax takes together unless unsafe usage warning \
    warns work working works wrong";

/// Where the password is, if `word` is one. `command` is where its program or its flag starts.
pub fn secret(text: &str, command: usize, word: Word) -> Option<Range<usize>> {
    let value = if word.is_quoted { word.text } else { without_closing_punctuation(word.text) };
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    if value.len() < MIN_LENGTH
        || !value.contains(|c: char| c.is_ascii_alphanumeric())
        || !word.is_quoted && is_syntax(value)
        || value.starts_with('-') && !is_joined(text, word)
        || is_template(value)
        || is_reference(value) && !has_digit
        || is_placeholder(value)
        || is_message(value)
        || is_port_mapping(value)
    {
        return None;
    }
    let is_prose = is_word(value) && !word.is_quoted && is_in_sentence(text, command, word);
    (!is_prose).then_some(word.start..word.start + value.len())
}

/// Whether it could be a word of a sentence: `safe`, `command-line`, `and/or`.
pub fn is_word(value: &str) -> bool {
    let value = value.trim_end_matches(['.', ',', ':', '?', '!', ')']);
    let rest = value.strip_prefix(char::is_alphabetic).unwrap_or(value);
    rest.chars().all(|c| c.is_alphabetic() && !c.is_uppercase() || "-/'’".contains(c))
        || value.chars().all(char::is_uppercase)
}

/// As in `$(zip -P word)`, or at the end of a clause.
fn without_closing_punctuation(word: &str) -> &str {
    let word = word.trim_end_matches(',');
    if word.contains('(') { word } else { word.trim_end_matches(')') }
}

/// A redirection, or the notation of a manual.
fn is_syntax(value: &str) -> bool {
    let is_notation = value.starts_with(['<', '[', '(', '=', '\\', '`']) && !has_letter_and_digit(value);
    is_notation || [">", "1>", "2>", "&>", "&lt;"].iter().any(|start| value.starts_with(start))
}

/// Whether it is the rest of a word, as in `-pSECRET` or `user:SECRET`.
fn is_joined(text: &str, word: Word) -> bool {
    let before = text[..word.start].trim_end_matches(['"', '\'', '\\']);
    before.ends_with(|c: char| c.is_alphanumeric() || ":%=/".contains(c))
}

fn is_placeholder(value: &str) -> bool {
    let is_capitals = !value.contains(|c: char| c.is_lowercase() || c.is_ascii_digit());
    is_listed(value.trim_matches(|c: char| ".,:[]".contains(c)), PLACEHOLDERS)
        || is_capitals && ["PASS", "PW", "SECRET", "TOKEN", "KEY"].iter().any(|word| value.contains(word))
}

/// As in `Error("--password", "A password is required")`.
fn is_message(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    value.matches(' ').count() >= 2 && ["password", "token", "--"].iter().any(|word| lower.contains(word))
}

/// As in `docker run --name mongo -p 27017:27017`.
fn is_port_mapping(value: &str) -> bool {
    value.contains(':') && value.trim_end_matches("/tcp").bytes().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'))
}

/// `explain redis-cli -a syntax` has the form of a command, so the words around it must tell.
fn is_in_sentence(text: &str, command: usize, word: Word) -> bool {
    let is_grammar = |word: &str| is_listed(word.trim_end_matches(['.', ',', ':', '?']), GRAMMAR);
    let said = word.text.trim_end_matches(['.', ',', ':', '?', '!', ')']);
    // A manual sets its descriptions off from its flags.
    let is_description = text[..word.start].ends_with("  ") || text[..word.start].ends_with('\t');
    if is_description || is_grammar(said) || is_listed(said, REMARKS) || word.text.ends_with(['.', ':', '?']) {
        return true;
    }
    if is_joined(text, word) {
        return false;
    }
    let after: Vec<_> = Words::after(text, word.range().end).take(3).map(|word| word.text).collect();
    let before: Vec<_> = line_before(text, word.start).split_whitespace().rev().take(3).collect();
    let follows_an_option = match before[..] {
        [_, value, flag] => flag.starts_with('-') && !value.starts_with('-') && !is_grammar(value),
        _ => false,
    };
    if follows_an_option || after.first().is_some_and(|next| next.starts_with('-') || is_listed(next, WRAPPED)) {
        return false;
    }
    // Code has `if`, `then` and `do` too.
    let clause = line_before(text, command).rsplit([';', '|', '&', '$']).next().unwrap_or_default();
    let mut introduction = clause.split_whitespace().rev().take(4);
    after.into_iter().any(is_grammar)
        || introduction.any(|word| is_grammar(word) && !["if", "then", "do", "while"].contains(&word))
}

fn line_before(text: &str, at: usize) -> &str {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(MAX_BEFORE))..at];
    before.rsplit('\n').next().unwrap_or(before)
}
