//! Which values of a secret file can be told apart from ordinary text.
//!
//! Such files also hold ports, regions and the project's own name. Masking those would blind the model to its code.

use std::collections::HashSet;

use super::{
    Place, Value,
    document::{self, Setting},
    last_word,
};
use crate::mask::value::{has_letter_and_digit, is_generated, is_scrambled, is_template};

const MAX_LENGTH: usize = 4096;
const COMMON: &str = "true false yes no on off none null auto always never default latest stable local localhost dev \
    development test testing staging prod production trace debug info warn warning error";
/// Alone, or before `123` and the like, these are everyone's passwords.
const PLACEHOLDERS: &str = "admin changeit changeme dummy example guest letmein minioadmin mysql pass passwd password \
    placeholder postgres qwerty redis root secret test todo";
/// How the name of a password ends. `key` is not among them: it is as often that of a table or a cache.
const SECRET_ENDS: &str = "credential credentials pass passcode passphrase passwd password pin pw pwd secret token";
/// A name that ends in one of these says where something is, or what it is called.
const PLAIN_ENDS: &str = "address arn arns branch bucket cidr database date db dir domain driver email endpoint env etag file \
    flags host hostname hosts id ids image level locale model name options opts path port provider queue region registry \
    server sha table tag time timeout topic type tz uri url user username version zone";
/// A file with one of these in its name holds settings, even if it has one line.
const SETTINGS_NAMES: [&str; 9] = ["env", "rc", "vars", "conf", "cnf", "cfg", "ini", "properties", "credentials"];

pub fn in_file(file_name: &str, text: &str) -> Vec<Value> {
    let name = file_name.to_lowercase();
    let text = without_public_keys(text);
    let document = document::read(&name, &text);
    // A record of all that is deployed, of which the user's own output is full.
    let is_state = name.contains("tfstate");
    let settings = document.settings.iter().filter(|setting| !is_state || names_a_secret(&setting.name));
    let mut values: Vec<_> = settings.flat_map(in_setting).collect();
    values.extend(document.comments.iter().flat_map(|comment| in_comment(comment)));
    values.extend(document.other_lines.iter().flat_map(|line| generated_words(line)).map(Value::anywhere));

    let mut passwords = embedded_passwords(&text);
    if name.contains("pgpass") || name.contains("htpasswd") {
        passwords.extend(text.lines().filter_map(|line| Some(line.trim().rsplit_once(':')?.1)));
    }
    let sets_a_variable = document.settings.iter().any(|setting| is_variable_name(&setting.name));
    let is_one_line = !text.trim().contains('\n') && !text.trim_start().starts_with(['{', '<']) && !sets_a_variable;
    let is_settings = SETTINGS_NAMES.iter().any(|part| name.contains(part));
    let is_a_name = has_plain_name(name.trim_end_matches(".txt")) && !looks_like_a_password(text.trim());
    if is_one_line && !is_settings && !is_a_name {
        passwords.push(text.trim());
    }
    values.extend(passwords.into_iter().filter(|password| is_distinct_password(password)).map(Value::anywhere));

    // A development password is often the name of the project, or of its database.
    let names: HashSet<_> =
        document.settings.iter().filter(|it| has_plain_name(&it.name)).map(|it| &it.value).collect();
    values.retain(|value| value.text.len() <= MAX_LENGTH);
    values.retain(|value| value.place != Place::Anywhere || !is_words(&value.text) || !names.contains(&value.text));
    values.push(Value { text: format!("{file_name}:"), place: Place::BeforeItsLine });
    values.sort_unstable();
    values.dedup();
    values
}

/// For texts that are known to be passwords.
pub fn of_passwords(passwords: &[String]) -> Vec<Value> {
    let distinct = passwords.iter().filter(|password| is_distinct_password(password) && password.len() <= MAX_LENGTH);
    distinct.map(|password| Value::anywhere(password)).collect()
}

fn in_setting(Setting { name, value }: &Setting) -> Vec<Value> {
    let is_secret = names_a_secret(name);
    let is_plain = has_plain_name(name);
    if value.len() < 3 || is_template(value) || (is_common(value) && !is_secret) {
        return Vec::new();
    }
    let is_address = value.contains("://");
    let mut values = Vec::new();
    if is_address || !is_plain {
        values.extend(generated_words(value).map(Value::anywhere));
    }
    let is_distinct = if is_secret { is_distinct_password(value) } else { !is_plain && looks_like_a_password(value) };
    // Any document has a `name` and a `type`.
    let is_telling = !is_plain || (is_variable_name(last_word(name)) && !value.chars().all(char::is_alphabetic));
    if is_distinct && !is_address && !value.contains('\n') {
        values.push(Value::anywhere(value));
    }
    if is_telling && !COMMON.split(' ').any(|word| word == value) {
        values.push(Value { text: value.clone(), place: Place::After(last_word(name).into()) });
    }
    values
}

/// People comment out the login that they are not using.
pub fn in_comment(comment: &str) -> Vec<Value> {
    let comment = comment.trim_start_matches(['#', ' ', '\t']);
    let mut values = document::setting(comment, false).map(|(setting, _)| in_setting(&setting)).unwrap_or_default();
    values.retain(|value| value.place == Place::Anywhere);
    values.extend(generated_words(comment).map(Value::anywhere));
    values
}

/// Those in a URL, in a connection string and in `.netrc`.
fn embedded_passwords(text: &str) -> Vec<&str> {
    let words: Vec<_> =
        text.split(|c: char| c.is_whitespace() || "\"'".contains(c)).filter(|it| !it.is_empty()).collect();
    let mut passwords = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let login = word.split_once("://").and_then(|(_, rest)| rest.rsplit_once('@'));
        passwords.extend(login.and_then(|(login, _)| Some(login.split_once(':')?.1)));
        let parameters = word.split([';', '&', '?']).skip(1).filter_map(|part| part.split_once('='));
        passwords.extend(parameters.filter(|(name, _)| names_a_secret(name)).map(|(_, value)| value));
        if ["password", "--password"].contains(word) {
            passwords.extend(words.get(at + 1));
        }
    }
    passwords
}

pub fn generated_words(text: &str) -> impl Iterator<Item = &str> {
    // Base64 has slashes of its own.
    let joining = if text.contains("://") { "+_-" } else { "+_-/" };
    let lines = text.split("\\n");
    let words =
        lines.flat_map(move |line| line.split(move |c: char| !c.is_ascii_alphanumeric() && !joining.contains(c)));
    words.filter(|word| is_generated(word))
}

/// Whether other text has it by chance: a switch, a small number, a version, a path, or an address on this machine.
pub fn is_common(value: &str) -> bool {
    let lower = value.to_lowercase();
    let number = lower.trim_start_matches('v').trim_end_matches(['k', 'm', 'g', 'b', 's', 'h', 'd']);
    let is_small = |part: &str| (1..=5).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_absolute = value.strip_prefix('/').is_some_and(|rest| rest.contains('/') || is_words(rest));
    let is_path = (is_absolute || ["./", "../", "~/"].iter().any(|it| value.starts_with(it))) && !value.contains(' ');
    let host = lower.split_once("://").map_or(&*lower, |(_, rest)| rest);
    let is_local = ["localhost", "127.0.0.1", "0.0.0.0"].iter().any(|local| host.starts_with(local));
    is_switch(value)
        || number.split('.').all(is_small)
        || ((is_path || is_local) && !value.contains(['@', '?']) && generated_words(value).next().is_none())
}

/// Some registries take it in the address: conda's after `/t/`, others in the query or as a folder.
pub fn may_hold_a_token(value: &str) -> bool {
    const LONGEST_WORD: usize = 15;
    let path = value.split_once("://").and_then(|(_, rest)| rest.split_once('/')).map_or("", |(_, path)| path);
    let is_odd =
        |folder: &str| folder == "t" || (folder.len() > LONGEST_WORD && folder.chars().all(char::is_alphanumeric));
    // As in user:password@host.
    let has_login = value.split_whitespace().any(|word| {
        let host = word.split_once(':').and_then(|(_, rest)| rest.split_once('@')).filter(|(it, _)| !it.contains('/'));
        host.is_some_and(|(_, host)| !host.is_empty() && !is_common(host) || host.contains(':'))
    });
    has_login || path.contains('?') || path.split('/').any(is_odd) || generated_words(value).next().is_some()
}

/// As `true` and `production` are.
pub fn is_switch(value: &str) -> bool {
    COMMON.split(' ').any(|word| word.eq_ignore_ascii_case(value))
}

/// Whether it only says which variable holds the value.
pub fn is_variable(value: &str) -> bool {
    let name = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)))
}

pub fn names_a_secret(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    SECRET_ENDS.split(' ').any(|end| stem.ends_with(end))
}

fn is_variable_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

fn has_plain_name(name: &str) -> bool {
    let has_lowercase = name.contains(char::is_lowercase);
    let ending = name.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or(name);
    let ending = &ending[ending.rfind(char::is_uppercase).filter(|_| has_lowercase).unwrap_or(0)..];
    PLAIN_ENDS.split(' ').any(|end| end.eq_ignore_ascii_case(ending))
}

/// For a value that is known to be a password.
fn is_distinct_password(value: &str) -> bool {
    let lower = value.to_lowercase();
    let stem = lower.trim_end_matches(|c: char| c.is_ascii_digit() || c == '!');
    let is_counting = "1234567890".starts_with(lower[stem.len()..].trim_end_matches('!'));
    let is_placeholder = is_counting && (stem.is_empty() || PLACEHOLDERS.split(' ').any(|word| word == stem));
    let least = match is_words(value) {
        true => 12,
        false if has_letter_and_digit(value) => 6,
        false => 8,
    };
    value.len() >= least && !is_placeholder && !stem.starts_with("your") && !is_template(value) && !is_common(value)
}

/// For a value that may as well name a model, a column or an algorithm: `gpt-4o-mini`, `customerId`, `sha256`.
fn looks_like_a_password(value: &str) -> bool {
    let is_year = |digits: &str| digits.starts_with("19") || digits.starts_with("20");
    let mut numbers = value.split(|c: char| !c.is_ascii_digit());
    let has_odd_number = numbers.any(|digits| digits.len() >= 4 && !is_year(digits)) && !value.contains(['.', ':']);
    let has_sign = value.contains(['!', '#', '$', '%', '&', '*', '^']) || (value.contains('@') && !value.contains('.'));
    let has_capitals = value.contains(char::is_uppercase);
    value.len() >= 8
        && !value.contains(' ')
        && has_letter_and_digit(value)
        && (has_odd_number || has_sign || (has_capitals && is_scrambled(value)))
}

fn is_words(value: &str) -> bool {
    value.chars().enumerate().all(|(at, c)| c.is_lowercase() || (at == 0 && c.is_uppercase()) || " _-.".contains(c))
}

fn without_public_keys(text: &str) -> String {
    let mut is_public = false;
    let mut kept = String::new();
    for line in text.lines() {
        is_public |= line.starts_with("-----BEGIN") && (line.contains("CERTIFICATE") || line.contains("PUBLIC"));
        if !is_public && !line.starts_with("ssh-") && !line.starts_with("ecdsa-") {
            kept.extend([line, "\n"]);
        }
        is_public &= !line.starts_with("-----END");
    }
    kept
}
