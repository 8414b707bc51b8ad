//! `config.toml`. An unknown key is an error, so that a misspelt limit is never ignored.

use std::{collections::BTreeMap, num::NonZeroU64, sync::LazyLock};

use ash_shared::home::Home;
use regex::Regex;
use serde::{Deserialize, Deserializer, de::Error};

use super::{
    ChangeLimits, Limits, McpServer, Retention,
    error::ConfigError,
    fetch::Fetch,
    model_table::ModelTable,
    network::Network,
    provider_table::ProviderTable,
    user_file::{Reader, Sensitivity, UserFile},
    value::{self, DeclaredEffects, is_variable_name},
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub model: Option<String>,
    pub providers: BTreeMap<String, ProviderTable>,
    pub models: BTreeMap<String, ModelTable>,
    pub network: Network,
    pub fetch: Fetch,
    pub limits: Limits,
    pub commands: BTreeMap<String, Command>,
    #[serde(deserialize_with = "super::mcp::servers")]
    pub mcp: BTreeMap<String, McpServer>,
    pub sandbox: Sandbox,
    pub changes: ChangeLimits,
    pub prompts: Prompts,
    pub notify: Notify,
    pub retention: Retention,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notify {
    pub desktop: bool,
    pub command: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub effects: Option<DeclaredEffects>,
    pub expressions: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    #[serde(rename = "mode", deserialize_with = "is_off")]
    pub off: bool,
    pub max_abi: Option<u32>,
    #[serde(deserialize_with = "value::folders")]
    pub read: Vec<String>,
    pub visible: Vec<String>,
    #[serde(deserialize_with = "variable_names")]
    pub env: Vec<String>,
    #[serde(deserialize_with = "view_choice")]
    pub view: ViewChoice,
    pub max_copy_bytes: Option<NonZeroU64>,
    pub max_processes: Option<NonZeroU64>,
    pub max_memory: Option<NonZeroU64>,
}

impl Sandbox {
    pub fn max_copy_bytes(&self) -> u64 {
        self.max_copy_bytes.map_or(4 << 30, NonZeroU64::get)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ViewChoice {
    /// An overlay, or else a copy.
    #[default]
    Best,
    Copy,
    None,
}

fn view_choice<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ViewChoice, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Boolean(true) => Ok(ViewChoice::Best),
        toml::Value::Boolean(false) => Ok(ViewChoice::None),
        toml::Value::String(word) if word.trim().eq_ignore_ascii_case("copy") => Ok(ViewChoice::Copy),
        _ => Err(D::Error::custom("must be true, false or \"copy\"")),
    }
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prompts {
    pub shell: bool,
    pub erb: bool,
    /// Whether those two beat a file's own.
    pub locked: bool,
    pub max_include_depth: usize,
}

impl Default for Prompts {
    fn default() -> Self {
        Self { shell: true, erb: true, locked: false, max_include_depth: 10 }
    }
}

impl ChangeLimits {
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        Ok(load(home)?.changes)
    }
}

impl Retention {
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        Ok(load(home)?.retention)
    }
}

/// It needs no caller: what all share must not depend on one shell's variables.
fn load(home: &Home) -> Result<ConfigFile, ConfigError> {
    let file = Reader::new(home).read("config.toml", Sensitivity::Policy)?;
    Ok(file.as_ref().map(parse).transpose()?.unwrap_or_default())
}

pub fn parse(file: &UserFile) -> Result<ConfigFile, ConfigError> {
    // serde quotes a string of the wrong type, and it might be a key.
    static QUOTED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(?s)string ".*""#).ok());
    toml::from_str(&file.text).map_err(|error: toml::de::Error| {
        let at = error.span().map_or(0, |span| span.start);
        let line_so_far = file.text.get(..at).and_then(|before| before.lines().last()).unwrap_or_default();
        let problem = match &*QUOTED {
            _ if line_so_far.trim_start().starts_with("[models.") && !line_so_far.contains(['"', '\'', ']']) => {
                "a model's name needs quotes if it has a dot, a slash or a colon, as in [models.\"gpt-5.4\"]".into()
            }
            Some(quoted) => quoted.replace(error.message(), "string").replace(", `api_key`", ""),
            None => "invalid".into(),
        };
        ConfigError::Syntax { place: file.place_of(at), problem }
    })
}

fn is_off<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    value::from_toml(deserializer, |mode| match mode.trim().to_lowercase().as_str() {
        "on" => Ok(false),
        "off" => Ok(true),
        _ => Err("on or off".into()),
    })
}

fn variable_names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let names: Vec<String> = Vec::<String>::deserialize(deserializer)?.iter().map(|name| name.trim().into()).collect();
    let are_names = names.iter().all(|name| is_variable_name(name));
    if are_names { Ok(names) } else { Err(D::Error::custom("env takes the names of variables, not their values")) }
}
