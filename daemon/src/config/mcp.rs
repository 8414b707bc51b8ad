//! `[mcp.NAME]`: one MCP server.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use super::{
    token_shape,
    value::{self, DeclaredEffects},
};
use crate::domain::Effects;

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
    /// Where it starts, in place of its scratch folder. It can read that.
    pub cwd: Option<String>,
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
    #[serde(deserialize_with = "value::folders")]
    read: Vec<String>,
    cwd: Option<String>,
    sandbox: Option<bool>,
}

impl TryFrom<Written> for McpServer {
    type Error = &'static str;

    fn try_from(
        Written { command, url, bearer_env, effects, env, read, cwd, sandbox }: Written,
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
            cwd,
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
        } else if self.url.is_some()
            && !(self.env.is_empty() && self.read.is_empty() && self.cwd.is_none() && self.sandbox)
        {
            Err("env, read, cwd and sandbox apply only to an MCP server with a command")
        } else if self.cwd.as_ref().is_some_and(|cwd| !cwd.starts_with('/') && !cwd.starts_with("~/") && cwd != "~") {
            Err("an MCP server's cwd must begin with / or ~/")
        } else if !self.env.iter().all(|name| value::is_variable_name(name)) {
            Err("env takes the names of variables, not their values")
        } else if self.url.is_none() && self.bearer_env.is_some() {
            Err("bearer_env applies only to an MCP server with a url")
        } else if self
            .bearer_env
            .as_ref()
            .is_some_and(|name| !value::is_variable_name(name) || token_shape::is_token(name))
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
