//! What a setting's name says of its value.

use std::sync::LazyLock;

use regex::Regex;

use super::form::{Form, MAX_EXAMINED, Setting};
use crate::mask::{
    pattern,
    value::{has_letter_and_digit, is_generated, is_reference, is_words},
};

/// How such a name ends. `password_file` and `max_tokens` do not.
pub static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u)
        (?: pass(?:word|wd|phrase)? | pwd | secret | token | rediscli_auth
          | (?:api|access|account|auth|client|encryption|master|preshared|private|secret|signing)[_.-]?key )
        (?: [_-](?:admin|base|data|dev|new|old|prod|production|root|staging|test) | _?[0-9] )? \b",
    )
});

/// These make a token a credential, where `token` alone may be a parser's.
const CREDENTIAL_TOKENS: &str = "access api auth bearer bot private refresh security session";
/// Before each keyword, the words that make it a cursor, a count, a program, or the name of a secret.
const HARMLESS: [(&str, &str); 3] = [
    (
        "token",
        "change continuation creation idempotency input max next output page pagination progress request starting",
    ),
    ("secret", "existing pull tls"),
    ("pass", "ask"),
];
const MIN_PASSWORD: usize = 4;
const MIN_TOKEN: usize = 10;

impl Setting<'_> {
    /// For a value that is known to be literal text.
    pub(super) fn is_secret(&self, value: &str) -> bool {
        let value = &value[..value.floor_char_boundary(MAX_EXAMINED)];
        let is_harmless =
            HARMLESS.iter().any(|(keyword, words)| self.keyword.starts_with(keyword) && self.follows(words));
        if is_harmless || is_reference(value) || self.is_label(value) {
            return false;
        }
        if self.names_a_credential() {
            return value.len() >= MIN_PASSWORD && value.contains(char::is_alphanumeric);
        }
        let looks_made_up = value.len() >= MIN_TOKEN && has_letter_and_digit(value) && !is_words(value);
        !value.contains(' ') && (is_generated(value) || looks_made_up)
    }

    /// As environment variables are named.
    pub(super) fn is_variable(&self) -> bool {
        !self.name.contains(|c: char| c.is_ascii_lowercase())
    }

    /// Whether the word before the keyword is one of these.
    fn follows(&self, words: &str) -> bool {
        let qualifier = self.name[..self.name.len() - self.keyword.len()].to_ascii_lowercase();
        words.split(' ').any(|word| qualifier.trim_end_matches(['_', '-', '.']).ends_with(word))
    }

    /// Otherwise the name is also an everyday word of programs, and the value must look the part.
    fn names_a_credential(&self) -> bool {
        let is_set_as_variable = self.is_variable() && self.form != Form::Spaced && self.name.contains('_');
        match &self.keyword {
            keyword if keyword.starts_with("token") => is_set_as_variable || self.follows(CREDENTIAL_TOKENS),
            keyword if ["passw", "passp", "secret", "api"].iter().any(|start| keyword.starts_with(start)) => true,
            // Alone, it is the current folder, or a password in a connection string.
            keyword if keyword.starts_with("pwd") => is_set_as_variable || self.before.ends_with(';'),
            _ => is_set_as_variable || self.name == "SSHPASS",
        }
    }

    /// Whether it is a field's name or a message about the setting, as in `"password": "Enter your password"`.
    fn is_label(&self, value: &str) -> bool {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let (name, said) = (letters(self.name), letters(value));
        let is_prose = !value.starts_with(|c: char| c.is_ascii_lowercase())
            || ["pass", "pwd", "secret", "token", "key"].iter().any(|word| said.contains(word));
        let is_sentence = value.contains(' ') && is_prose && !(self.is_variable() && self.form == Form::Tight);
        let is_translation = !value.is_ascii() && value.chars().all(char::is_alphabetic);
        let is_caption = value.starts_with(char::is_uppercase) && !self.is_variable() && name.starts_with(&said);
        is_sentence || is_translation || is_caption || name.ends_with(&said) || said.ends_with(&name) && name.len() > 8
    }
}
