//! `config.toml`. An unknown key is an error, so that a misspelt limit is never ignored.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use super::{Kind, error::ConfigError, user_file::UserFile, value};
use crate::model::{Effect, Effects};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    pub model: Option<String>,
    pub providers: BTreeMap<String, Provider>,
    pub limits: Limits,
    pub commands: BTreeMap<String, Command>,
    pub sandbox: Sandbox,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    pub effects: Option<DeclaredEffects>,
    pub expressions: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct DeclaredEffects(pub Effects);

impl TryFrom<Vec<String>> for DeclaredEffects {
    type Error = String;

    fn try_from(names: Vec<String>) -> Result<Self, String> {
        let effects = names.iter().map(|name| Effect::grantable(name)).collect::<Option<_>>();
        effects.map(Self).ok_or_else(|| format!("each effect must be {}", Effect::GRANTABLE))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sandbox {
    #[serde(rename = "mode", deserialize_with = "is_off")]
    pub off: bool,
    pub max_abi: Option<u32>,
    #[serde(deserialize_with = "folders")]
    pub read: Vec<String>,
    pub visible: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    #[serde(default, deserialize_with = "kind")]
    pub kind: Option<Kind>,
    #[serde(deserialize_with = "endpoint")]
    pub endpoint: Url,
    #[serde(default, deserialize_with = "variable_name")]
    pub api_key_env: Option<String>,
    #[serde(default, rename = "api_key", deserialize_with = "literal_key")]
    _literal_key: (),
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub max_input_bytes: usize,
    pub max_answer_chars: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_input_bytes: 256 << 10, max_answer_chars: 1_000_000 }
    }
}

pub fn parse(file: &UserFile) -> Result<ConfigFile, ConfigError> {
    // serde quotes a string of the wrong type, and it might be a key.
    static QUOTED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#"(?s)string ".*""#).ok());
    toml::from_str(&file.text).map_err(|error| ConfigError::Syntax {
        place: file.place_of(error.span().map_or(0, |span| span.start)),
        problem: QUOTED
            .as_ref()
            .map_or("invalid".into(), |quoted| quoted.replace(error.message(), "string").replace(", `api_key`", "")),
    })
}

fn kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Kind>, D::Error> {
    value::from_toml(deserializer, Kind::parse).map(Some)
}

fn endpoint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    value::from_toml(deserializer, value::endpoint)
}

fn variable_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    value::from_toml(deserializer, |name| {
        let name = name.trim();
        let plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        plain.then(|| Some(name.into())).ok_or("the upper-case name of a variable, not the key itself".into())
    })
}

fn is_off<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    value::from_toml(deserializer, |mode| match mode.trim().to_lowercase().as_str() {
        "on" => Ok(false),
        "off" => Ok(true),
        _ => Err("on or off".into()),
    })
}

/// A relative folder would mean something else in each project.
fn folders<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let folders = Vec::<String>::deserialize(deserializer)?;
    let anchored = folders.iter().all(|folder| folder.starts_with('/') || folder == "~" || folder.starts_with("~/"));
    if anchored { Ok(folders) } else { Err(D::Error::custom("each folder must start with / or ~/")) }
}

fn literal_key<'de, D: Deserializer<'de>>(_: D) -> Result<(), D::Error> {
    Err(D::Error::custom("a key does not belong in this file. Put it in a variable, and name that with api_key_env"))
}
