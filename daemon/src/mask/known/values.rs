//! Which values of a secret file can be told apart from ordinary text.
//!
//! Such files also hold ports, regions and the project's own name. Masking those would blind the model to its code.

use super::{
    Value,
    document::{self, Setting},
};
use crate::mask::{
    setting, token,
    value::{has_letter_and_digit, is_generated, is_template},
};

const MAX_LENGTH: usize = 4096;
const COMMON: &str = "true false yes no on off none null auto always never default latest stable local localhost dev \
    development test testing staging prod production trace debug info warn warning error";
/// With any digits or signs around them, these are everyone's passwords.
const PLACEHOLDERS: &str = "admin changeit changeme dummy example guest letmein minioadmin mysql pass passwd password \
    placeholder postgres qwerty redis root secret test todo";
const SECRET_PARTS: [&str; 6] = ["password", "passwd", "passphrase", "secret", "token", "credential"];
const SECRET_ENDS: [&str; 8] = ["key", "keys", "pass", "pwd", "pw", "auth", "salt", "pin"];
/// A name that ends in one of these says where something is, or what it is called.
const PLAIN_ENDS: &str = "address arn arns branch bucket cidr database date db dir domain driver email endpoint env etag file \
    flags host hostname hosts id ids image level locale model name options opts path port provider queue region registry \
    server sha table tag time timeout topic type tz uri url version zone";
/// A file with one of these in its name holds settings, even if it has one line.
const SETTINGS_NAMES: [&str; 9] = ["env", "rc", "vars", "conf", "cnf", "cfg", "ini", "properties", "credentials"];

pub fn in_file(file_name: &str, text: &str) -> Vec<Value> {
    let file_name = file_name.to_lowercase();
    let text = without_public_keys(text);
    let document = document::read(&file_name, &text);
    // A record of all that is deployed, of which the user's own output is full.
    let is_state = file_name.contains("tfstate");
    let settings = document.settings.iter().filter(|setting| !is_state || names_a_secret(&setting.name));
    let mut values: Vec<_> = settings.flat_map(in_setting).collect();
    values.extend(document.comments.iter().flat_map(|comment| in_comment(comment)));
    values.extend(document.other_lines.iter().flat_map(|line| generated_words(line)).map(Value::anywhere));

    let mut passwords: Vec<_> = token::find(&text).chain(setting::find(&text)).map(|found| &text[found]).collect();
    if file_name.contains("pgpass") || file_name.contains("htpasswd") {
        passwords.extend(text.lines().filter_map(|line| Some(line.trim().rsplit_once(':')?.1)));
    }
    let sets_a_variable = document.settings.iter().any(|setting| is_variable_name(&setting.name));
    let is_one_line = !text.trim().contains('\n') && !text.trim_start().starts_with(['{', '<']) && !sets_a_variable;
    let stem = file_name.trim_end_matches(".txt");
    if is_one_line && !has_plain_name(stem) && !SETTINGS_NAMES.iter().any(|part| file_name.contains(part)) {
        passwords.push(text.trim());
    }
    values.extend(passwords.into_iter().filter(|password| is_distinct_password(password)).map(Value::anywhere));
    values.retain(|value| value.text.len() <= MAX_LENGTH);
    values
}

fn in_setting(Setting { name, value }: &Setting) -> Vec<Value> {
    let is_secret = names_a_secret(name);
    if value.len() < 3 || is_template(value) || (is_common(value) && !(is_secret && is_number(value))) {
        return Vec::new();
    }
    let is_address = value.contains("://");
    let mut values = Vec::new();
    if is_address || !has_plain_name(name) {
        values.extend(generated_words(value).map(Value::anywhere));
    }
    let is_distinct = match is_secret {
        true => is_distinct_password(value),
        false => {
            !has_plain_name(name) && value.len() >= 10 && has_letter_and_digit(value) && !value.contains([' ', '.'])
        }
    };
    let last_level = name.rsplit('.').next().unwrap_or(name);
    if is_distinct && !is_address && !value.contains('\n') {
        values.push(Value::anywhere(value));
    } else if is_secret || (is_variable_name(last_level) && !value.chars().all(char::is_alphabetic)) {
        values.push(Value { text: value.clone(), after_name: Some(last_level.into()) });
    }
    values
}

/// People comment out the login that they are not using.
pub fn in_comment(comment: &str) -> Vec<Value> {
    let comment = comment.trim_start_matches(['#', ' ', '\t']);
    let mut values = document::setting(comment, false).map(|(setting, _)| in_setting(&setting)).unwrap_or_default();
    values.retain(|value| value.after_name.is_none());
    values.extend(generated_words(comment).map(Value::anywhere));
    values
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
    let is_small = |part: &str| part.len() <= 6 && is_number(part);
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start)) && !value.contains(' ');
    let host = lower.split_once("://").map_or(&*lower, |(_, rest)| rest);
    let is_local = ["localhost", "127.0.0.1", "0.0.0.0"].iter().any(|local| host.starts_with(local));
    COMMON.split(' ').any(|word| word == lower)
        || number.split('.').all(is_small)
        || ((is_path || is_local) && !value.contains(['@', '?']) && generated_words(value).next().is_none())
}

/// Whether it only says which variable holds the value.
pub fn is_variable(value: &str) -> bool {
    let name = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c)))
}

pub fn names_a_secret(name: &str) -> bool {
    let last_level = name.rsplit('.').next().unwrap_or(name).to_lowercase();
    let stem = last_level.trim_end_matches(|c: char| !c.is_alphabetic());
    let is_named =
        SECRET_PARTS.iter().any(|part| stem.contains(part)) || SECRET_ENDS.iter().any(|end| stem.ends_with(end));
    is_named && !has_plain_name(name)
}

fn is_variable_name(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

fn has_plain_name(name: &str) -> bool {
    let has_lowercase = name.contains(char::is_lowercase);
    let last_word = name.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or(name);
    let last_word = &last_word[last_word.rfind(char::is_uppercase).filter(|_| has_lowercase).unwrap_or(0)..];
    PLAIN_ENDS.split(' ').any(|end| end.eq_ignore_ascii_case(last_word))
}

fn is_distinct_password(value: &str) -> bool {
    let stem = value.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    let is_placeholder = PLACEHOLDERS.split(' ').any(|word| word == stem) || stem.starts_with("your");
    // A development password is often the project's name.
    let is_words = value.chars().skip(1).all(|c| c.is_lowercase() || " _-.".contains(c));
    let least = match is_words {
        true => 16,
        false if has_letter_and_digit(value) => 6,
        false => 8,
    };
    value.len() >= least && !is_placeholder && !is_template(value) && !is_common(value) && !"1234567890".contains(value)
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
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
