//! `my password is SECRET` or `with password SECRET`, where the secret does not look like a word.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::mask::{pattern, value};

static STATEMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)pass(?:word|phrase) (?:is:? |to )?[!-~]+"));

const MIN_LENGTH: usize = 6;
/// As in `the password is base64-encoded`, or `is 12-characters long`.
const TERMS: &str = "aes argon ascii base bit bits byte bytes char character characters chars crypt digit digits iso \
    md pbkdf pkcs rfc rot sha ucs utf";

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    STATEMENT.find_iter(text).filter_map(|found| {
        let word = found.as_str().rsplit(' ').next()?;
        let opened = word.trim_start_matches(['"', '\'', '`']);
        let secret = opened.trim_end_matches(['"', '\'', '`', '.', ',', ';', ':', '?', ')']);
        let start = found.end() - opened.len();
        // Without "is" the next word is often something else, as in `password v2.1` or `password db_user1`.
        let is_stated = found.as_str().to_ascii_lowercase().contains(" is");
        let is_mixed = secret.contains(char::is_uppercase) && secret.contains(char::is_lowercase);
        let is_likely = is_stated
            || (is_mixed && value::has_letter_and_digit(secret) && !secret.contains(['(', '=', '/', '_', '.']));
        (is_likely && is_secret(secret)).then_some(start..start + secret.len())
    })
}

fn is_secret(word: &str) -> bool {
    let has_sign = word.trim_end_matches('!').contains(['@', '#', '$', '!']);
    let is_term = word.split(|c: char| !c.is_ascii_alphabetic()).any(|part| value::is_listed(part, TERMS));
    let is_markup = word.starts_with(['<', '&', '(', '[', '\\', '%']) || word.contains("</");
    word.len() >= MIN_LENGTH
        && (has_sign || word.contains(|c: char| c.is_ascii_digit()))
        && !is_term
        && !is_markup
        && !value::is_reference(word)
}
