//! Masks known keys and unmistakable secrets. It errs towards leaving text alone: a guess would corrupt evidence.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::Secret;

const MASK: &str = "[masked secret]";
/// A shorter "key" is a placeholder for a server that needs none, and would match ordinary words.
const MIN_KEY_LENGTH: usize = 12;

/// A named group is context, and stays.
const PATTERN: &str = r#"(?x)
      -----BEGIN\x20[A-Z\x20]*PRIVATE\x20KEY(?:\x20BLOCK)?-----
      (?: (?:[^-]|-[^-])*?-----END\x20[A-Z\x20]*PRIVATE\x20KEY(?:\x20BLOCK)?----- | (?:\s*[A-Za-z0-9+/=]{20,})+ )
    | (?:[A-Za-z0-9+/=]{40,}\n)+(?:[A-Za-z0-9+/=]+\n)?-----END\x20[A-Z\x20]*PRIVATE\x20KEY-----
    | (?-u:\b)(?:
          (?:AKIA|ASIA)[A-Z0-9]{16}(?-u:\b) | gh[pousr]_[A-Za-z0-9]{36,} | github_pat_[A-Za-z0-9_]{40,} | glpat-[A-Za-z0-9_-]{20,}
        | sk-(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,} | sk-[A-Za-z0-9]{32,} | [sr]k_(?:live|test)_[A-Za-z0-9]{20,}
        | xox[abeprs]-[A-Za-z0-9-]{20,} | AIza[A-Za-z0-9_-]{35} | ya29\.[A-Za-z0-9_-]{30,} | (?:hf|npm|gsk)_[A-Za-z0-9]{30,}
        | xai-[A-Za-z0-9]{40,} | pypi-AgE[A-Za-z0-9_-]{40,} | eyJ[A-Za-z0-9_-]{10,}\.eyJ[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]{10,}
      )
    | (?P<before>(?i-u:aws_secret_access_key|aws_session_token)["']?\x20*[=:]\x20*["']?|(?i-u:authorization:\x20*(?:bearer|basic)\x20+))[A-Za-z0-9/+=._~-]{16,}
    | (?P<scheme>://[^\s/:@]*:)[^\s/@$<{*][^\s/]*(?P<after>@)
"#;

/// Returns the text and how many things were masked in it.
pub fn mask_secrets(text: String) -> (String, usize) {
    // A test proves that it compiles.
    static SECRETS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(PATTERN).ok());
    let Some(secrets) = SECRETS.as_ref().filter(|secrets| secrets.is_match(&text)) else { return (text, 0) };
    let mut count = 0;
    let masked = secrets.replace_all(&text, |found: &Captures| {
        count += 1;
        let kept = |name| found.name(name).map_or("", |context| context.as_str());
        [kept("before"), kept("scheme"), MASK, kept("after")].concat()
    });
    (masked.into(), count)
}

pub fn mask_keys(mut text: String, keys: &[Secret]) -> (String, usize) {
    let mut count = 0;
    for key in keys.iter().map(Secret::expose).filter(|key| key.len() >= MIN_KEY_LENGTH) {
        let found = text.matches(key).count();
        if found > 0 {
            (text, count) = (text.replace(key, MASK), count + found);
        }
    }
    (text, count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unmistakable_secrets_go_and_their_context_stays() {
        let (token, body) = ("a1B2c3D4e5F6".repeat(3), "QUJD".repeat(16));
        let [begin, end] = ["BEGIN", "END"].map(|edge| format!("-----{edge} RSA PRIVATE KEY-----"));
        for (text, expected) in [
            (format!("t=ghp_{token};"), "t=*;"),
            (format!("AKIA{}", "ABCD".repeat(4)), "*"),
            (format!("aws_secret_access_key = {token}"), "aws_secret_access_key = *"),
            (format!("Authorization: Bearer {token}"), "Authorization: Bearer *"),
            ("postgres://app:p@ss@db/x".into(), "postgres://app:*@db/x"),
            (format!("a\n{begin}\nProc-Type: 4\n\n{body}\n{end}\nb"), "a\n*\nb"),
            (format!("{begin}\n{body}\n[cut]\n{body}\n{end}"), "*"),
            (format!("{begin}\n{body}\n[cut]"), "*\n[cut]"),
            (format!("[cut]\n{body}\nQQ==\n{end}"), "[cut]\n*"),
        ] {
            assert_eq!(mask_secrets(text.clone()), (expected.replace('*', MASK), 1), "{text}");
        }
    }

    #[test]
    fn ordinary_text_is_left_alone() {
        let text = "task-runner-with-a-very-long-descriptive-name-indeed http://host:80/a@b https://u:${PASS}@h \
                    password = x 3f786850e387550fdab836ed7e6dc881de23001b sk-learn";
        assert_eq!(mask_secrets(text.into()), (text.into(), 0));
    }
}
