//! Whether a toolchain's settings file is known to hold no login: each of its settings must be known to be none.

use std::{fs, path::Path, sync::LazyLock};

use regex::Regex;

use crate::{
    domain::decode,
    mask::{
        Masker,
        known::{
            document::{self, Setting},
            values,
        },
    },
};

const MAX_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Plain,
    /// It has a setting or a form that ash does not know.
    Unknown,
    Login,
}

/// `is_plain` tells the names, such as `build.jobs`, that the toolchain never uses for a login.
pub fn judge(file: &Path, is_plain: impl Fn(&str) -> bool) -> Verdict {
    let is_small = file.metadata().is_ok_and(|status| status.len() <= MAX_BYTES);
    match is_small.then(|| fs::read(file)) {
        Some(Ok(bytes)) => {
            judge_text(&file.file_name().unwrap_or_default().to_string_lossy(), &decode(&bytes).0, is_plain)
        }
        _ => Verdict::Unknown,
    }
}

fn judge_text(file_name: &str, text: &str, is_plain: impl Fn(&str) -> bool) -> Verdict {
    if has_login(text) || Masker::default().stored(text).count > 0 {
        return Verdict::Login;
    }
    let document = document::read(file_name, text);
    let is_known = |Setting { name, value }: &Setting| {
        let says_nothing = values::is_common(value) && !values::names_a_secret(name);
        value.is_empty() || values::is_variable(value) || says_nothing || (is_plain(name) && !may_hold_a_token(value))
    };
    // People comment out the login that they are not using.
    let is_remark = |comment: &String| !may_hold_a_token(comment) && values::in_comment(comment).is_empty();
    let is_version = |line: &String| values::is_common(line) || (is_plain("") && !may_hold_a_token(line));
    if document.settings.iter().all(is_known)
        && document.comments.iter().all(is_remark)
        && document.other_lines.iter().all(is_version)
    {
        Verdict::Plain
    } else {
        Verdict::Unknown
    }
}

/// Some registries take it in the address: conda's after `/t/`, others in the query.
fn may_hold_a_token(value: &str) -> bool {
    let is_address = value.contains("://");
    (is_address && (value.contains("/t/") || value.contains('?'))) || values::generated_words(value).next().is_some()
}

/// As in `https://token@host` or `user:password@host`.
fn has_login(text: &str) -> bool {
    static LOGIN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)(?i:https?)://[!-.0-~]*@|[[:word:]]:[!-.0-~]+@[[:word:]\[]").ok());
    text.contains('@') && LOGIN.as_ref().is_none_or(|login| login.is_match(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_found_with_or_without_a_scheme() {
        for text in ["https://token@host/simple", "proxy = bob:pw@proxy:3128", "socks5://a:b@[::1]"] {
            assert!(has_login(text), "{text}");
        }
        for text in ["bob@example.com", "https://host/@scope/name", "ssh://git@host/a", "git@host:a/b", "name: a@b"] {
            assert!(!has_login(text), "{text}");
        }
    }
}
