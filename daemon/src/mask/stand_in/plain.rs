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
const NPM_ENDS: &str = "access before branch cache dir include level linker method mirror mode omit options pattern pattern[] \
    prefix registry scope shell strategy tag version age cafile globalconfig";

fn matches(pattern: &LazyLock<Option<Regex>>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// A map may have tokens for its keys.
pub fn is_name(name: &[u8]) -> bool {
    static NAME: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"^[A-Za-z_$][A-Za-z0-9_. -]*$").ok());
    let Ok(name) = str::from_utf8(name) else { return false };
    let is_made_up = |word: &str| is_generated(word) || (word.len() >= 8 && is_scrambled(word));
    name.len() <= MAX_NAME_BYTES && matches(&NAME, name) && !name.split(['_', '.', '-', ' ']).any(is_made_up)
}

/// Whether a line that reads as a setting with no value may be the end of a key, with its padding.
pub fn may_be_base64(name: &[u8], value: &[u8]) -> bool {
    let is_words = name.contains(&b'_') || (name.len() <= 12 && name.iter().all(u8::is_ascii_uppercase));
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

pub fn is_value(name: &[u8], value: &[u8], is_npm: bool) -> bool {
    static NUMBER: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^v?[0-9]{1,6}(\.[0-9]{1,3}){0,2}[a-zA-Z]{0,2}$").ok());
    static LOCAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^([a-z]{2,10}://)?(localhost|127\.0\.0\.1|0\.0\.0\.0)(:[0-9]{1,5})?(/([0-9]|api)?)?$").ok()
    });
    let (Ok(name), Ok(value)) = (str::from_utf8(name), str::from_utf8(value)) else { return false };
    let name = name.to_lowercase();
    let ends_with_any = |ends: &str| ends.split(' ').any(|end| name.ends_with(end));
    if value.is_empty() || is_variable(value) {
        return true;
    }
    if is_npm && ends_with_any(NPM_ENDS) {
        return !value.contains(char::is_whitespace) && !has_login(value) && !may_hold_a_token(value);
    }
    if SECRET_PARTS.split(' ').any(|part| name.contains(part)) {
        return ["true", "false"].contains(&&*value.to_lowercase()) && !names_a_secret(&name);
    }
    is_switch(value)
        || ["0", "1"].contains(&value)
        || matches(&LOCAL, value)
        || (ends_with_any(COUNT_ENDS) && matches(&NUMBER, value))
}

fn has_login(value: &str) -> bool {
    value.split_once("://").is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|host| host.contains('@')))
}
