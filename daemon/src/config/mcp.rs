//! `[mcp.NAME]`, and adding or removing one.

use std::collections::BTreeMap;

use ash_shared::home::Home;
use serde::{Deserialize, Deserializer, de::Error};
use toml_edit::{Item, value as item};
use url::Url;

use super::{
    ConfigError, edit,
    file::{self, DeclaredEffects},
    token_shape, value,
};
use crate::domain::{Effect, Effects};

const NAME_RULE: &str = "an MCP server's name is 1 to 32 letters, digits, '-' or '_'";

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub struct McpServer {
    /// Empty if it has a URL.
    pub command: Vec<String>,
    pub url: Option<Url>,
    /// The variable that holds the token for that URL.
    pub bearer_env: Option<String>,
    pub effects: Option<Effects>,
    pub env: Vec<String>,
    pub read: Vec<String>,
    pub sandbox: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    command: Vec<String>,
    url: Option<String>,
    bearer_env: Option<String>,
    effects: Option<DeclaredEffects>,
    env: Vec<String>,
    #[serde(deserialize_with = "file::folders")]
    read: Vec<String>,
    sandbox: Option<bool>,
}

impl TryFrom<Written> for McpServer {
    type Error = &'static str;

    fn try_from(
        Written { command, url, bearer_env, effects, env, read, sandbox }: Written,
    ) -> Result<Self, Self::Error> {
        let url = url.as_deref().map(value::endpoint).transpose();
        let url = url.map_err(|_| "an MCP server's url must be http or https, with no user name or password")?;
        let server = Self {
            command,
            url,
            bearer_env: bearer_env.map(|name| name.trim().into()),
            effects: effects.map(|declared| declared.0),
            env,
            read,
            sandbox: sandbox != Some(false),
        };
        server.check().map(|()| server)
    }
}

impl McpServer {
    pub fn check_name(name: &str) -> Result<(), &'static str> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        (is_plain && (1..=32).contains(&name.len())).then_some(()).ok_or(NAME_RULE)
    }

    pub fn check(&self) -> Result<(), &'static str> {
        if self.command.is_empty() == self.url.is_none() {
            Err("an MCP server needs a command or a url, and not both")
        } else if self.url.is_some() && !(self.env.is_empty() && self.read.is_empty() && self.sandbox) {
            Err("env, read and sandbox apply only to an MCP server with a command")
        } else if !self.env.iter().all(|name| file::is_variable_name(name)) {
            Err("env takes the names of variables, not their values")
        } else if self.url.is_none() && self.bearer_env.is_some() {
            Err("bearer_env applies only to an MCP server with a url")
        } else if self
            .bearer_env
            .as_ref()
            .is_some_and(|name| !file::is_variable_name(name) || token_shape::is_token(name))
        {
            Err("bearer_env takes the name of a variable, not the token")
        } else {
            Ok(())
        }
    }
}

pub(super) fn servers<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, McpServer>, D::Error> {
    let servers = BTreeMap::<String, McpServer>::deserialize(deserializer)?;
    servers.keys().try_for_each(|name| McpServer::check_name(name)).map_err(D::Error::custom)?;
    Ok(servers)
}

pub fn add_mcp_server(home: &Home, name: &str, server: &McpServer) -> Result<(), ConfigError> {
    edit::rewrite(home, |root| {
        let table = edit::child(root, "mcp").and_then(|all| edit::child(all, name));
        let table = table.ok_or("each MCP server must be a table")?;
        let list = |words: &[String]| item(words.iter().collect::<toml_edit::Array>());
        let filled = |words: &[String]| (!words.is_empty()).then(|| list(words));
        let keys: [(_, Option<Item>); 7] = [
            ("command", filled(&server.command)),
            ("url", server.url.as_ref().map(|url| item(url.as_str()))),
            ("bearer_env", server.bearer_env.as_ref().map(item)),
            ("effects", server.effects.as_ref().map(|effects| list(&Effect::names(effects)))),
            ("env", filled(&server.env)),
            ("read", filled(&server.read)),
            ("sandbox", (!server.sandbox).then(|| item(false))),
        ];
        for (key, value) in keys {
            value.and_then(|value| table.insert(key, value));
        }
        Ok(())
    })
}

/// Whether there was one. It need not be valid, so a broken table can be removed.
pub fn remove_mcp_server(home: &Home, name: &str) -> Result<bool, ConfigError> {
    let mut found = false;
    edit::rewrite(home, |root| {
        let removed = root.get_mut("mcp").and_then(Item::as_table_like_mut).and_then(|all| all.remove(name));
        found = removed.is_some();
        Ok(())
    })?;
    Ok(found)
}
