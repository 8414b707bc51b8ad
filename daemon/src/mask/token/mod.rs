//! Secrets that are known by their own form: a vendor's prefix, a header or a command that holds one, a login in a URL.

mod command;
mod sentence;

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{pattern, value};

/// `LS0tLS1CRUdJTiB` begins a private key that was put through base64 again, as Kubernetes keeps them.
static PREFIXED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u)
          (?:AKIA|ASIA)[A-Z0-9]{16}\b | gh[pousr]_[A-Za-z0-9]{36,} | github_pat_[A-Za-z0-9_]{40,} | glpat-[A-Za-z0-9_-]{20,}
        | sk-(?:ant|proj|svcacct|admin|or)-[A-Za-z0-9_-]{20,} | sk-[A-Za-z0-9]{32,} | [sr]k_(?:live|test)_[A-Za-z0-9]{20,}
        | xox[abeprs]-[A-Za-z0-9-]{20,} | AIza[A-Za-z0-9_-]{35} | ya29\.[A-Za-z0-9_-]{30,} | (?:hf|npm|gsk)_[A-Za-z0-9]{30,}
        | xai-[A-Za-z0-9]{40,} | pypi-AgE[A-Za-z0-9_-]{40,}
        | hv[sb]\.[A-Za-z0-9_-]{24,} | AGE-SECRET-KEY-1[A-Z0-9]{50,}
        | LS0tLS1CRUdJTiB(?:SU0EgUFJJVkFURS|QUklWQVRF|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVE|FTkNSWVBURUQgUFJJVkFURS)[A-Za-z0-9+/]+=*",
    )
});
/// Apart, since it may read far before it fails, and would do so again after each token that lies on its way.
static JWT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}"));
/// Each has one group, which is the secret.
static IDIOMS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
          (?i-u:authorization\\?["']?[:=]\x20*\\?["']?(?:bearer|basic|token))\x20+([A-Za-z0-9/+=._~-]{16,})
        | jdbc:oracle:[a-z]+:[A-Za-z0-9_]+/([!-?A-~]{4,})@
        | echo\x20(?:-n\x20)?["']?(?:[a-z0-9_-]+:)?([!-~&&[^"'|]]{4,})["']?\x20?\|\x20?
          (?:sudo\x20-S|(?:sudo\x20)?(?:chpasswd|passwd\x20--stdin|docker\x20login))
        | (?:PASSWORD|IDENTIFIED\x20BY|with\x20password)\x20'([^'\n]{4,})'
        | machine\x20\S+\s+login\x20\S+\s+password\x20(\S{4,})
        | "auth":\x20?"([A-Za-z0-9+/]{16,}=*)""#,
    )
});
/// A variable whose name only hints at a secret, such as `STRIPE_KEY` or `GITHUB_TOKEN_RO`.
static HINTED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:(?:PASSWORD|SECRET|TOKEN)(?:_[A-Z0-9]{1,20}){1,2}|_KEY)(?:=|: )["']?([A-Za-z0-9+/=:_.-]{12,})"#)
});
/// What stands between `://` and the last `@` before the path. The host and port of a URL with no login do not match
/// unless an address follows them closely, which [`login`] looks out for.
static LOGIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#":(?://|\\/\\/)([^\s/"`<>@:]*(?::[^\s/@]+)?(?:@[^\s/"'`<>\\@,;|?]*){0,3})@"#));
static GO_ADDRESS: LazyLock<Regex> = LazyLock::new(|| pattern(r"@(?:tcp|unix)\("));

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let prefixed =
        PREFIXED.find_iter(text).chain(JWT.find_iter(text)).filter(|found| starts_a_word(&text[..found.start()]));
    let idioms = IDIOMS.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next()).filter(|found| {
        let secret = found.as_str();
        !value::is_template(secret) && (secret.contains(|c: char| c.is_ascii_digit()) || !value::is_reference(secret))
    });
    let hinted = HINTED.captures_iter(text).filter_map(|found| found.get(1)).filter(|found| {
        let name = text[..found.start()].trim_end_matches(['"', '\'', '=', ':', ' ']).trim_end_matches("_KEY");
        let is_public = ["PUBLIC", "PUB", "GPG", "CACHE", "_ID"].iter().any(|end| name.ends_with(end));
        !is_public && value::is_generated(found.as_str()) && !value::is_reference(found.as_str())
    });
    let logins = LOGIN.captures_iter(text).filter_map(|found| {
        // An image's tag and digest.
        let found = found.get(1).filter(|found| !text[found.end()..].starts_with("@sha256:"))?;
        login(found.as_str()).map(|secret| found.start() + secret.start..found.start() + secret.end)
    });
    let matches = prefixed.chain(idioms).chain(hinted).map(|found| found.range());
    matches.chain(logins).chain(go_logins(text)).chain(command::find(text)).chain(sentence::find(text))
}

/// As in `user:password@tcp(host)/database`, which has no scheme.
fn go_logins(text: &str) -> impl Iterator<Item = Range<usize>> {
    const MAX_LOGIN: usize = 256;
    GO_ADDRESS.find_iter(text).filter_map(|address| {
        let before = &text[text.ceil_char_boundary(address.start().saturating_sub(MAX_LOGIN))..address.start()];
        let word = before.rsplit(|c: char| c.is_whitespace() || "\"'`\0".contains(c)).next()?;
        let (_, password) = word.rsplit("://").next()?.split_once(':')?;
        is_password(password).then_some(address.start() - password.len()..address.start())
    })
}

fn is_password(in_login: &str) -> bool {
    !["", "pass", "password"].contains(&in_login) && !value::is_template(in_login)
}

/// In a JSON string or a URL, the letter before may only be the end of an escape.
fn starts_a_word(before: &str) -> bool {
    !before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        || ["\\n", "\\t", "%20", "%3D", "%3A"].iter().any(|escape| before.ends_with(escape))
}

/// The secret part of `user:password`, or of a user name alone.
fn login(login: &str) -> Option<Range<usize>> {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = (2..=5).contains(&(password.len() - after_port.len()))
        && (after_port.starts_with(['"', '\'', '`', '<', '>', '\\', ',', ';', '|', ')', ']'])
            || after_port.starts_with('?') && after_port.contains('='));
    let spans_fields = ["\",", "\":", "',", "':"].iter().any(|joint| password.contains(joint));
    // CORP\bob is a user, and acme.example\nbob is not.
    let is_host = user.split_once('\\').is_some_and(|(domain, _)| domain.contains('.'));
    if is_port || spans_fields || is_host || user.contains(['\'', ',', ';', '|', '?', '#', '(', ')', '[', ']']) {
        return None;
    }
    // A long password is the secret, and the name before it is only an id. GitHub's x-oauth-basic is a filler.
    let user_is_token = !user.contains('@') && value::is_generated(user) && !value::is_generated(password);
    match (user_is_token, is_password(password)) {
        (true, true) => Some(0..login.len()),
        (true, false) => Some(0..user.len()),
        (false, true) => Some(user.len() + 1..login.len()),
        (false, false) => None,
    }
}
