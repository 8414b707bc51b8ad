//! Whether text that is about to be written to `config.toml` seems to hold a credential. It errs toward yes.

use std::{path::Path, sync::LazyLock};

use regex::Regex;
use url::{Url, form_urlencoded};

use crate::mask::Masker;

/// As the last word of a flag, a header or a parameter.
const SECRET_ENDINGS: [&str; 9] =
    ["key", "token", "secret", "password", "passwd", "credential", "credentials", "authorization", "cookie"];
const SECRET_WORDS: [&str; 10] = ["pass", "pwd", "pw", "pat", "auth", "bearer", "dsn", "sig", "signature", "sid"];
/// To these, `-p` names a package or a port.
const LAUNCHERS: [&str; 6] = ["npx", "bunx", "uvx", "uv", "docker", "podman"];

/// A long word of letters and digits may be one, whatever its vendor.
pub fn is_token(text: &str) -> bool {
    let is_random =
        |word: &str| word.len() >= 20 && word.contains(char::is_numeric) && word.contains(char::is_alphabetic);
    let is_id = |word: &str| word.len() >= 32 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    Masker::default().stored(text).count > 0
        || text.split(|c: char| !c.is_alphanumeric()).any(is_random)
        || text.split(|c: char| !c.is_alphanumeric() && c != '-').any(is_id)
}

pub fn is_in_url(url: &Url) -> bool {
    let mut pairs = url.query_pairs().chain(form_urlencoded::parse(url.fragment().unwrap_or_default().as_bytes()));
    is_token(url.path()) || pairs.any(|(name, value)| is_secret_name(&name) || is_token(&name) || is_token(&value))
}

/// The position of the first argument that seems to hold one.
pub fn find_in_command(command: &[String]) -> Option<usize> {
    let is_launcher =
        command.first().is_some_and(|program| LAUNCHERS.iter().any(|it| Path::new(program).ends_with(it)));
    let follows = |flag: &str, word: &str| {
        let is_password = flag == "-p" && !is_launcher && word.parse::<u16>().is_err();
        let is_value =
            !(word.starts_with("--") || word.starts_with("~/") || (word.starts_with('/') && Path::new(word).exists()));
        flag.starts_with('-') && (is_secret_name(flag) || is_password) && is_value
    };
    (1..command.len()).find(|&at| {
        // It may be a line for a shell.
        let words: Vec<_> =
            command[at - 1].split_whitespace().last().into_iter().chain(command[at].split_whitespace()).collect();
        words.windows(2).any(|pair| follows(pair[0], pair[1]) || is_in_word(pair[1])) || is_in_word(&command[at])
    })
}

fn is_in_word(word: &str) -> bool {
    static LOGIN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)://[!-.0-~]*@|(^|=)\w+[:/][!-.0-~]+@").ok());
    // A package may be pinned to a commit or a digest.
    let is_pinned =
        ["git+", "github:", "npm:"].iter().any(|start| word.starts_with(start)) || word.contains("@sha256:");
    let word = word.rsplit_once('@').filter(|(_, pin)| is_pinned && !pin.contains('/')).map_or(word, |(name, _)| name);
    let mut pairs = word.split(['?', '&', ',', ';', '#']).filter_map(|part| part.split_once(['=', ':']));
    (!word.contains("ssh://git@") && LOGIN.as_ref().is_none_or(|login| login.is_match(word)))
        || pairs.any(|(name, value)| is_secret_name(name) && !value.is_empty() && !name.contains('/'))
        || (is_token(word) && !Path::new(word).exists())
}

fn is_secret_name(name: &str) -> bool {
    let name = name.trim_end_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let last = name.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    SECRET_WORDS.contains(&last) || SECRET_ENDINGS.iter().any(|ending| last.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds_one(line: &str) -> bool {
        find_in_command(&line.split('|').map(String::from).collect::<Vec<_>>()).is_some()
    }

    #[test]
    fn credentials_are_told_from_ordinary_arguments() {
        for line in [
            "s|--pass|otter",
            "s|--password|1234",
            "s|--password|/otter",
            "sh|-c|s --token otter",
            r#"s|--config|{"key":"otter"}"#,
            "s|-p|otter",
            "s|--api-key|-Abc123",
            "s|--apiKey=otter",
            "s|root:otter@tcp(db)/a",
            "s|scott/tiger@db:1521/a",
            "s|--header|Cookie: sid=1",
            "s|ABCDEFGHIJ0123456789ABCDEFGHIJ",
            "s|https://a.test/?pwd=otter",
            "npx|git+https://otter@a.test/r",
        ] {
            assert!(holds_one(line), "{line}");
        }
        let commit = "0123456789abcdef0123456789abcdef01234567";
        for line in [
            "s|--max-tokens|4000",
            "s|--auth-timeout|60",
            "s|--authentication|azcli",
            "docker|run|mcp/keycloak:latest",
            "npx|-p|@a/b@1.0|b",
            "s|-p|8080",
            "s|--key|/etc",
            &format!("uvx|--from|git+https://a.test/r@{commit}"),
            &format!("docker|mcp/a@sha256:{commit}"),
        ] {
            assert!(!holds_one(line), "{line}");
        }
    }
}
