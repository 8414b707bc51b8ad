//! Flags that take a password whatever the program: `--password`, `-passwd`, `--http-password`, `--db-pass`.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    argument, fused,
    words::{Word, Words},
};
use crate::mask::{pattern, value::is_listed};

static ENDING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)[Pp]ass(?:word|wd|phrase)?|-pwd?|masterauth"));

const MAX_NAME: usize = 40;
/// Redis has these in its settings file too, with no dashes.
const REDIS: &str = "requirepass masterauth";
/// A flag with one of these words takes no value, or is not about the password itself.
const SWITCHES: &str = "allow ask askpass change check disable empty enable expire force forgot generate has hide \
    ignore keep no print prompt random read remove require reset save show skip stdin use verify with without";
/// These make `pass` a password, where it may also be a compiler's.
const OWNERS: &str = "admin auth db ftp http key login proxy root smtp ssh store user vault";

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut read_to = 0;
    ENDING.find_iter(text).filter_map(move |ending| {
        if ending.start() < read_to {
            return None;
        }
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        let start = ending.start() - text[..ending.start()].bytes().rev().take(MAX_NAME).take_while(in_name).count();
        let flag = &text[start..ending.end()];
        if flag.ends_with("--password") || flag.ends_with("--requirepass") {
            let joined = fused::after_flag(text, ending.end());
            if joined.is_some() {
                return joined;
            }
        }
        let name = flag.trim_start_matches('-');
        // At the start of a line, one dash is a diff's or a list's.
        let is_flag =
            flag.starts_with("--") || flag.starts_with('-') && text[..start].ends_with([' ', '\0', '"', '\'']);
        let rest = &text[ending.end()..];
        if !(is_flag || is_listed(name, REDIS) && rest.starts_with(' ')) {
            return None;
        }
        // Other names before a = are those of settings.
        let is_assigned = rest.starts_with('=') && name.ends_with("pass");
        let word =
            if is_assigned { Word::at(text, ending.end() + 1) } else { Words::after(text, ending.end()).next()? };
        if is_assigned {
            read_to = word.range().end;
        }
        // As OpenSSL has it.
        let word = if word.text.starts_with("pass:") { word.after("pass:".len()) } else { word };
        takes(name, word.text).then(|| argument::secret(text, start, word))?
    })
}

/// Whether a flag of this name would have `value` for a password.
fn takes(name: &str, value: &str) -> bool {
    if name.split(['-', '_']).any(|part| is_listed(part, SWITCHES)) {
        return false;
    }
    match name.strip_suffix("pass").or(name.strip_suffix("Pass")) {
        Some("require") | None => true,
        Some("") => !argument::is_word(value),
        Some(owner) => owner.split(['-', '_', '.']).any(|part| is_listed(part, OWNERS)),
    }
}
