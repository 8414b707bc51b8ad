//! Whether a toolchain's settings file is known to hold no login: each of its settings must be known to be none.

use std::{fs, path::Path};

use crate::{
    domain::decode,
    mask::{
        Masker,
        known::{
            document::{self, Setting},
            values::{self, may_hold_a_token},
        },
    },
};

const MAX_BYTES: u64 = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Plain,
    /// For this part of it, which ash does not know.
    Unknown(String),
    Login,
}

/// `is_plain` tells the names, such as `build.jobs`, that the toolchain never uses for a login.
pub fn judge(file: &Path, is_plain: impl Fn(&str) -> bool) -> Verdict {
    if file.metadata().is_ok_and(|status| status.is_file() && status.len() <= MAX_BYTES)
        && let Ok(bytes) = fs::read(file)
    {
        return judge_text(&file.file_name().unwrap_or_default().to_string_lossy(), &decode(&bytes).0, is_plain);
    }
    Verdict::Unknown("its size".into())
}

fn judge_text(file_name: &str, text: &str, is_plain: impl Fn(&str) -> bool) -> Verdict {
    if has_login_in_a_url(text) || Masker::default().stored(text).count > 0 {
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
    if let Some(setting) = document.settings.iter().find(|setting| !is_known(setting)) {
        Verdict::Unknown(format!("its setting {}", setting.name))
    } else if !document.comments.iter().all(is_remark) {
        Verdict::Unknown("a comment".into())
    } else if !document.other_lines.iter().all(is_version) {
        Verdict::Unknown("a line that is no setting".into())
    } else {
        Verdict::Plain
    }
}

/// As in `https://token@host`.
fn has_login_in_a_url(text: &str) -> bool {
    text.split("://").zip(text.split("://").skip(1)).any(|(scheme, rest)| {
        let authority = rest.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        authority.split_once('@').is_some_and(|(login, _)| login.contains(':') || !scheme.ends_with("ssh"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(line: &str) -> Verdict {
        judge_text("a.toml", line, |name| name == "known")
    }

    #[test]
    fn a_known_setting_is_plain_unless_its_value_may_hold_a_login() {
        for value in ["bob@example.com", "https://host/@scope/name", "ssh://git@host/a", "git@host:a/b", "npm:tool@3"] {
            assert_eq!(verdict(&format!("known = '{value}'")), Verdict::Plain, "{value}");
        }
        for value in ["https://token@host/simple", "socks5://a:b@[::1]"] {
            assert_eq!(verdict(&format!("known = '{value}'")), Verdict::Login, "{value}");
        }
        for value in
            ["bob:pw@proxy:3128", "https://a.test/t/ab", "https://a.test/kqzvbnwhrtxmplaj/", "https://a.test/?a"]
        {
            assert_eq!(verdict(&format!("known = '{value}'")), Verdict::Unknown("its setting known".into()), "{value}");
        }
    }

    #[test]
    fn any_other_setting_is_plain_only_if_its_value_says_nothing() {
        for line in ["a = true", "a = 8080", "a = '1.2.3'", "a = '/usr/bin/cc'", "a = '${TOKEN}'", "pin = ''"] {
            assert_eq!(verdict(line), Verdict::Plain, "{line}");
        }
        for line in ["a = 'otter'", "a = 774411", "a = '/Xk29.plumq'", "pin = 4821", "# a = plum-otter-7731"] {
            assert!(matches!(verdict(line), Verdict::Unknown(_)), "{line}");
        }
    }
}
