//! Whether text that is about to be written to `config.toml` seems to hold a credential. It errs toward yes.

use std::{net::Ipv4Addr, path::Path, sync::LazyLock};

use regex::Regex;
use url::{Url, form_urlencoded};

use crate::mask::Masker;

/// As the last word of a flag, a header or a parameter.
const SECRET_ENDINGS: [&str; 9] =
    ["key", "token", "secret", "password", "passwd", "credential", "credentials", "authorization", "cookie"];
const SECRET_WORDS: [&str; 10] = ["pass", "pwd", "pw", "pat", "auth", "bearer", "dsn", "sig", "signature", "sid"];
/// To these, `-p` names a package or a port.
const LAUNCHERS: [&str; 6] = ["npx", "bunx", "uvx", "uv", "docker", "podman"];
const LAUNCHER_COMMANDS: [&str; 5] = ["run", "exec", "tool", "compose", "container"];
/// Their flags that take no value.
const LAUNCHER_SWITCHES: [&str; 9] = ["-y", "--yes", "-q", "--quiet", "-i", "-t", "-it", "--rm", "--init"];
/// How the names of long flags with one dash begin.
const P_FLAGS: [&str; 20] = [
    "package", "page", "param", "pass", "path", "pid", "plugin", "poll", "pool", "port", "prefix", "pretty", "print",
    "prod", "profile", "project", "prompt", "proto", "provider", "proxy",
];
/// A shorter rest is more flags, as in `-pv`.
const MIN_JOINED: usize = 4;
const MIN_UNSURE: usize = 8;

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
    // An argument may be a line for a shell.
    let numbered = command.iter().enumerate().flat_map(|(at, it)| it.split_whitespace().map(move |word| (at, word)));
    let (positions, words): (Vec<_>, Vec<_>) = numbered.unzip();
    let server_start = launcher_length(&words);
    let has_user =
        words[server_start..].iter().any(|word| ["-u", "-U", "--user"].iter().any(|it| word.starts_with(it)));
    let holds_one = |at: usize| {
        let (before, word) = (words[at - 1], words[at]);
        let is_short_password = is_joined_password(word, has_user) || follows_short_flag(before, word);
        is_in_word(word)
            || before.starts_with('-') && is_secret_name(before) && is_value(word)
            || at >= server_start && is_short_password
    };
    let in_word = (1..words.len()).filter(|&at| positions[at] > 0).find(|&at| holds_one(at)).map(|at| positions[at]);
    let in_argument = (1..command.len()).find(|&at| is_in_word(&command[at]));
    [in_word, in_argument, first_masked(command)].into_iter().flatten().min()
}

/// The masker knows where well-known programs take their passwords.
fn first_masked(command: &[String]) -> Option<usize> {
    let masked = Masker::default().all(command.join(" "));
    let mut rest = masked.text.as_str();
    command.iter().position(|argument| match rest.strip_prefix(argument.as_str()) {
        Some(after) => {
            rest = after.strip_prefix(' ').unwrap_or(after);
            false
        }
        None => true,
    })
}

/// How many words are a launcher's own, before the package or the image that it starts.
fn launcher_length(words: &[&str]) -> usize {
    if !words.first().is_some_and(|program| LAUNCHERS.iter().any(|it| Path::new(program).ends_with(it))) {
        return 0;
    }
    let takes_value = |word: &str| word.starts_with('-') && !word.contains('=') && !LAUNCHER_SWITCHES.contains(&word);
    let is_package = |word: &str| !word.starts_with('-') && !LAUNCHER_COMMANDS.contains(&word);
    (1..words.len()).find(|&at| is_package(words[at]) && !takes_value(words[at - 1])).unwrap_or(words.len())
}

/// As in `-pSECRET` or `-p=SECRET`. One of small letters alone may be a flag's name, unless it goes with a user.
fn is_joined_password(word: &str, has_user: bool) -> bool {
    let Some((flag, rest)) = word.split_at_checked(2) else { return false };
    if let Some(value) = rest.strip_prefix('=') {
        return follows_short_flag(flag, value);
    }
    let name = rest.split('=').next().unwrap_or(rest);
    let is_name = name.chars().all(|c| c.is_ascii_alphabetic() || "-_.".contains(c));
    let is_known_flag =
        is_name && P_FLAGS.iter().any(|known| word.trim_start_matches('-').to_lowercase().starts_with(known));
    let may_be_flag = is_name && !has_user && !name.contains(char::is_uppercase);
    rest.len() >= MIN_JOINED && !is_known_flag && !may_be_flag && follows_short_flag(flag, rest)
}

fn follows_short_flag(flag: &str, value: &str) -> bool {
    match flag {
        "-p" | "-P" => is_value(value) && !is_port(value),
        // These name an address, a folder or a number as often.
        "-a" | "-k" | "-w" => {
            let is_mixed = value.contains(char::is_numeric) && value.contains(char::is_alphabetic);
            is_mixed && value.len() >= MIN_UNSURE && !value.contains(['.', '/', ':', '='])
        }
        "-u" | "-U" => {
            value.split_once([':', '%']).is_some_and(|(_, after)| !after.starts_with('/') && !is_port(after))
        }
        _ => false,
    }
}

fn is_value(word: &str) -> bool {
    let is_path =
        ["~/", "./"].iter().any(|start| word.starts_with(start)) || word.starts_with('/') && Path::new(word).exists();
    !word.starts_with("--") && !is_path
}

/// `8080`, `8080:80` or `127.0.0.1:8080:80/tcp`
fn is_port(value: &str) -> bool {
    let mut parts = value.trim_end_matches("/tcp").trim_end_matches("/udp").split(':');
    let is_address = |part: &str| part.is_empty() || part == "localhost" || part.parse::<Ipv4Addr>().is_ok();
    parts.all(|part| part.parse::<u16>().is_ok() || is_address(part))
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
            "s|-uroot|-pplum-otter-7731",
            "s|-u|root|-potter",
            "s|-pOtter",
            "s|-p=otter",
            "s|-p123456",
            "s|-pport4otter",
            "s|-P|otter",
            "s|-Potter9",
            "s|-a|plum-otter-7731",
            "s|-wotter7731",
            "s|-u|bob:otter",
            "s|-storepass|otter",
            "redis-cli|-a|otter",
            "npx|-y|s|-p|otter",
            "docker|run|-i|--rm|-p|80:80|s|-potter9",
            "sh|-c|s -potter9",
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
            "s|-uroot|-p8080",
            "s|-p|8080:80",
            "s|-p127.0.0.1:8080:80/tcp",
            "s|-P|3306",
            "s|-uroot|-production",
            "s|-uroot|-port|3306",
            "s|-port=8080",
            "s|-pageSize|10",
            "s|-parallel",
            "s|-pv",
            "s|école",
            "s|-a|127.0.0.1:80",
            "s|-w|src",
            "s|-u|https://a.test",
            "s|-auth-mode=oauth2",
            "uvx|-p|3.12|s",
            "docker|compose|-p|shop|run|s",
            "docker|run|-u|node:node|--name|mongo|-p|27017:27017|s",
            "s|--key|/etc",
            &format!("uvx|--from|git+https://a.test/r@{commit}"),
            &format!("docker|mcp/a@sha256:{commit}"),
        ] {
            assert!(!holds_one(line), "{line}");
        }
    }

    #[test]
    fn the_position_is_that_of_the_argument() {
        for (line, at) in [("s|-uroot|-potter9", 2), ("redis-cli|-n|1|-a|otter", 4), ("sh|-c|s --token otter|x", 2)] {
            assert_eq!(find_in_command(&line.split('|').map(String::from).collect::<Vec<_>>()), Some(at), "{line}");
        }
    }
}
