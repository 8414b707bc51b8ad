//! Reads the `mcpServers` JSON of other assistants. No value of a variable or a header is ever taken over.

use std::{collections::BTreeMap, path::Path};

use ash_shared::terminal_text::{reveal_line, shorten};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{McpServer, file::is_variable_name, mcp::looks_like_a_token, value};
use crate::domain::decode;

const MAX_SERVERS: usize = 200;
const SECRET_WORDS: [&str; 7] = ["key", "token", "secret", "password", "auth", "bearer", "credential"];

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is not valid JSON, which has no comments or trailing commas: {0}")]
    Syntax(serde_json::Error),
    #[error("it has no servers under \"mcpServers\" or \"servers\"")]
    NoServers,
    #[error("it has over {MAX_SERVERS} servers")]
    TooMany,
}

pub struct Imported {
    pub name: String,
    /// The error says why it cannot be carried over.
    pub server: Result<McpServer, String>,
    /// What was left behind, and what to do about it.
    pub remarks: Vec<String>,
}

#[derive(Deserialize)]
struct Written {
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    #[serde(default, rename = "type", alias = "transport")]
    kind: String,
    #[serde(default)]
    disabled: bool,
    #[serde(default)]
    env: Map<String, Value>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// `env_file` is where the user can put the values.
pub fn read(bytes: &[u8], env_file: &Path) -> Result<Vec<Imported>, ImportError> {
    let document: Value = serde_json::from_str(&decode(bytes).0).map_err(ImportError::Syntax)?;
    let servers =
        ["mcpServers", "servers"].into_iter().find_map(|key| document[key].as_object().filter(|it| !it.is_empty()));
    let servers = servers.ok_or(ImportError::NoServers)?;
    if servers.len() > MAX_SERVERS {
        return Err(ImportError::TooMany);
    }
    let import = |(given, written): (&String, &Value)| {
        let name: String =
            given.trim().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-").chars().take(32).collect();
        let mut remarks = Vec::from_iter((name != *given).then(|| format!("it was named '{}'", shown(given))));
        // serde's own message would quote a value.
        let written = Written::deserialize(written)
            .map_err(|_| "its command, args, url, env or headers have the wrong type".into());
        let server = written.and_then(|written| convert(&name, written, env_file, &mut remarks));
        Imported { name, server, remarks }
    };
    Ok(servers.iter().map(import).collect())
}

fn convert(name: &str, written: Written, env_file: &Path, remarks: &mut Vec<String>) -> Result<McpServer, String> {
    let Written { command, args, url, kind, disabled, env, headers, others } = written;
    McpServer::check_name(name)?;
    if disabled {
        return Err("it is disabled".into());
    }
    if kind.trim().eq_ignore_ascii_case("sse") {
        return Err("it uses the older SSE transport. Add its streamable HTTP address, which often ends in /mcp".into());
    }
    let command = command.into_iter().chain(args).map(|word| expand(&word)).collect::<Result<Vec<_>, _>>()?;
    let url = url.map(|url| {
        value::endpoint(&expand(&url)?).map_err(|_| "its url is not http or https, or has a login".to_owned())
    });
    let url = url.transpose()?;
    if has_a_secret_argument(&command) {
        return Err("its command seems to hold a token. Add it with ash mcp add, and pass the token with --env".into());
    }
    if url.as_ref().is_some_and(|url| looks_like_a_token(url.path()) || url.query_pairs().any(is_secret_pair)) {
        return Err(
            "its url seems to hold a token. Add it with ash mcp add, and pass the token with --bearer-env".into()
        );
    }
    let (passed, unused): (Vec<_>, Vec<_>) = env
        .keys()
        .cloned()
        .partition(|name| url.is_none() && is_variable_name(name) && !["PATH", "HOME"].contains(&&**name));
    let (bearer, other_headers): (Vec<_>, Vec<_>) = headers.into_iter().partition(|(header, value)| {
        url.is_some()
            && header.eq_ignore_ascii_case("authorization")
            && value.trim().to_lowercase().starts_with("bearer ")
    });
    let bearer_env = bearer.first().map(|(_, value)| {
        let named =
            value.split_once('$').map(|(_, rest)| rest.trim().trim_matches(['{', '}']).trim_start_matches("env:"));
        let named =
            named.filter(|it| value.trim()["bearer ".len()..].trim_start().starts_with('$') && is_variable_name(it));
        named.map_or_else(|| format!("{}_TOKEN", name.to_uppercase().replace('-', "_")), String::from)
    });
    let needed: Vec<_> = passed.iter().chain(&bearer_env).cloned().collect();
    if !needed.is_empty() {
        remarks.push(format!(
            "no value was copied, so set {} in your environment or in {}",
            needed.join(", "),
            env_file.display()
        ));
    }
    let left = other_headers.iter().map(|(header, _)| format!("the header {}", shown(header)));
    let left = left
        .chain(unused.iter().map(|name| format!("the variable {}", shown(name))))
        .chain(others.keys().map(|key| shown(key)));
    remarks.extend(
        Some(left.collect::<Vec<_>>())
            .filter(|left| !left.is_empty())
            .map(|left| format!("left out: {}", left.join(", "))),
    );
    if command.first().is_some_and(|program| ["docker", "podman"].iter().any(|it| Path::new(program).ends_with(it))) {
        remarks
            .push(format!("a container cannot be started from the sandbox, so set sandbox = false under [mcp.{name}]"));
    }
    let folders = command
        .iter()
        .skip(1)
        .filter(|word| word.starts_with("~/") || (word.starts_with('/') && !Path::new(word).is_file()));
    let folders: Vec<_> = folders.map(|folder| format!("{:?}", shown(folder))).collect();
    if !folders.is_empty() {
        remarks.push(format!(
            "it can read only the project. To open more, set read = [{}] under [mcp.{name}]",
            folders.join(", ")
        ));
    }
    let server = McpServer { command, url, bearer_env, effects: None, env: passed, read: Vec::new(), sandbox: true };
    Ok(server.check().map(|()| server)?)
}

fn expand(word: &str) -> Result<String, String> {
    let homes = ["${HOME}/", "${userHome}/", "${env:HOME}/"];
    match homes.into_iter().find_map(|home| word.strip_prefix(home)) {
        _ if word == "${workspaceFolder}" => Ok(".".into()),
        Some(rest) if !rest.contains("${") => Ok(format!("~/{rest}")),
        _ if word.contains("${") => Err("its command or url has a ${…}, which ash does not expand".into()),
        _ => Ok(word.into()),
    }
}

fn has_a_secret_argument(command: &[String]) -> bool {
    let follows_a_flag =
        |pair: &[String]| pair[0].starts_with('-') && is_secret_name(&pair[0]) && !pair[1].starts_with(['-', '/', '~']);
    let is_secret = |word: &String| {
        let mut pairs = word.split(['?', '&', ',', ';']).filter_map(|part| part.split_once(['=', ':']));
        let has_login = word.split_once("://").is_some_and(|(scheme, rest)| {
            !scheme.ends_with("ssh") && rest.split('/').next().is_some_and(|host| host.contains('@'))
        });
        has_login
            || pairs.any(|(name, value)| is_secret_name(name) && !value.is_empty())
            || (looks_like_a_token(word) && !Path::new(word).exists())
    };
    command.windows(2).any(follows_a_flag) || command.iter().any(is_secret)
}

fn is_secret_pair((name, value): (impl AsRef<str>, impl AsRef<str>)) -> bool {
    is_secret_name(name.as_ref()) || looks_like_a_token(value.as_ref())
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

fn shown(text: &str) -> String {
    shorten(&reveal_line(text), 80)
}
