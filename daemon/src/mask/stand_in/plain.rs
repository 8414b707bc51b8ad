//! Which names and values of a secret file cannot be secret. Anything in doubt is not among them.

use std::sync::LazyLock;

use regex::Regex;

use crate::mask::{
    known::values::{is_switch, is_variable, may_hold_a_token, names_a_secret},
    value::{is_generated, is_scrambled},
};

const MAX_NAME_BYTES: usize = 80;
/// With one of these anywhere in its name, a setting keeps no value but `true` and `false`.
const SECRET_PARTS: &str = "auth cert code cred hash key login otp pass pin private pw salt secret seed sign token";
/// How the name of a number ends, if that is no secret.
const COUNT_ENDS: &str = "concurrency connections count days depth hours interval jobs length level limit max min minutes ms \
    port retries seconds size threads timeout ttl version workers";
/// The settings of npm and pnpm that hold a word, a path or an address, and never a login.
const NPM_ENDS: &str = "access before branch cache dir include level linker method mirror mode omit options pattern \
    prefix registry scope shell strategy tag version age cafile globalconfig";

fn matches(pattern: &LazyLock<Option<Regex>>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// A map may have tokens for its keys. A name has few digits, and its words are words.
pub fn is_name(name: &[u8]) -> bool {
    static NAME: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"^[A-Za-z_$][A-Za-z0-9_. -]*$").ok());
    let Ok(name) = str::from_utf8(name) else { return false };
    let has_small_letters = name.contains(|c: char| c.is_ascii_lowercase());
    let numbers = Vec::from_iter(name.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()));
    let has_few_digits = numbers.len() <= 2 && numbers.concat().len() <= if has_small_letters { 3 } else { 4 };
    let is_like_a_licence = !has_small_letters && name.matches('-').count() > 1;
    let is_mixed = has_small_letters && name.contains(|c: char| c.is_ascii_uppercase());
    let is_like_base64 = is_mixed && name.len() >= 20 && (!numbers.is_empty() || name.contains('-'));
    let is_made_up = |text: &str| is_generated(text) || is_scrambled(text);
    name.len() <= MAX_NAME_BYTES
        && matches(&NAME, name)
        && has_few_digits
        && !is_like_a_licence
        && !is_like_base64
        && !is_made_up(name)
        && !name.split(['_', '.', '-', ' ']).any(is_made_up)
}

/// Whether the settings in a section or a map of this name may be secret, whatever their own names.
pub fn is_secret_name(name: &[u8]) -> bool {
    let name = String::from_utf8_lossy(name).to_lowercase();
    SECRET_PARTS.split(' ').any(|part| name.contains(part))
}

/// Whether a line that reads as a setting with no value may be the end of a key, with its padding.
pub fn may_be_base64(name: &[u8], value: &[u8]) -> bool {
    let is_one_case = !name.iter().any(u8::is_ascii_lowercase) || !name.iter().any(u8::is_ascii_uppercase);
    let is_words =
        is_one_case && (name.contains(&b'_') || (name.len() <= 12 && name.iter().all(u8::is_ascii_uppercase)));
    value.iter().all(|byte| *byte == b'=') && !(value.is_empty() && is_words)
}

/// A login is left out whole, since npm would send its filler to the registry.
pub fn is_npm_setting(name: &[u8], value: &[u8]) -> bool {
    let (Ok(name), Ok(value)) = (str::from_utf8(name), str::from_utf8(value)) else { return false };
    if name.starts_with(['/', '_']) {
        return is_variable(value.trim_matches('"')) && !may_hold_a_token(&format!("https:{name}"));
    }
    let own = name.rsplit(':').next().unwrap_or(name).trim_end_matches("[]");
    is_name(own.as_bytes()) && !may_hold_a_token(name) && !may_be_base64(own.as_bytes(), value.as_bytes())
}

/// What a setting's name means depends on where it stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Ordinary,
    Npm,
    /// After a section or a map with a [secret name](is_secret_name).
    AmongSecrets,
}

pub fn is_value(name: &[u8], value: &[u8], place: Place) -> bool {
    static NUMBER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^v?[0-9]{1,6}(\.[0-9]{1,3}){0,2}(?i:ms|[smhd]|[kmg]b?)?$").ok());
    static LOCAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^([a-z]{2,10}://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:[0-9]{1,5})?(/([0-9]|api)?)?$").ok()
    });
    let (Ok(name), Ok(value)) = (str::from_utf8(name), str::from_utf8(value)) else { return false };
    let ends_with_any = |ends: &str| ends.split(' ').any(|end| last_word(name).eq_ignore_ascii_case(end));
    if value.is_empty() || is_variable(value) {
        return true;
    }
    if place == Place::Npm && ends_with_any(NPM_ENDS) {
        return !value.contains(char::is_whitespace) && !may_hold_a_token(value) && is_plain_address(value);
    }
    if place == Place::AmongSecrets || is_secret_name(name.as_bytes()) {
        return ["true", "false"].contains(&&*value.to_lowercase()) && !names_a_secret(name);
    }
    is_switch(value)
        || ["0", "1"].contains(&value)
        || matches(&LOCAL, value)
        || (ends_with_any(COUNT_ENDS) && matches(&NUMBER, value))
}

/// `port` of both `DB_PORT` and `dbPort`, but not of `passport`.
fn last_word(name: &str) -> &str {
    let word = name.trim_end_matches("[]").rsplit(['_', '-', '.', ':', ' ']).next().unwrap_or(name);
    let is_camel_case = word.contains(|c: char| c.is_ascii_lowercase());
    &word[word.rfind(|c: char| c.is_ascii_uppercase()).filter(|_| is_camel_case).unwrap_or(0)..]
}

/// Whether it has no login, and only words and numbers in its path. Any other text counts as one.
fn is_plain_address(value: &str) -> bool {
    let Some((_, rest)) = value.split_once("://") else { return true };
    let is_plain = |folder: &str| {
        let is_number = folder.len() <= 9 && folder.bytes().all(|byte| byte.is_ascii_digit());
        is_number || is_name(folder.trim_start_matches('@').as_bytes())
    };
    let mut steps = rest.split('/');
    steps.next().is_some_and(|host| !host.contains('@')) && steps.all(is_plain)
}
