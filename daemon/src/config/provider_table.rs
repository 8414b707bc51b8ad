//! A `[providers.NAME]` table of `config.toml`.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use super::{
    Kind, Limits, ModelSettings, Preset,
    value::{self, Expected},
};
use crate::domain::Controls;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Auth {
    Bearer,
    None,
}

impl Auth {
    pub fn parse(text: &str) -> Result<Self, Expected> {
        match text.trim().to_lowercase().as_str() {
            "bearer" => Ok(Self::Bearer),
            "none" => Ok(Self::None),
            _ => Err("bearer or none".into()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderTable {
    #[serde(deserialize_with = "kind")]
    pub kind: Option<Kind>,
    #[serde(deserialize_with = "preset")]
    pub preset: Option<&'static Preset>,
    #[serde(deserialize_with = "endpoint")]
    pub endpoint: Option<Url>,
    #[serde(deserialize_with = "variable_name")]
    pub api_key_env: Option<String>,
    pub api_key_command: Option<Vec<String>>,
    #[serde(deserialize_with = "auth")]
    pub auth: Option<Auth>,
    pub model_file: Option<String>,
    max_tokens: Option<u64>,
    context_window: Option<u64>,
    pub api_version: Option<String>,
    calls_per_minute: Option<u32>,
    max_concurrent: Option<u32>,
    #[serde(deserialize_with = "value::toml_duration")]
    max_wait: Option<Duration>,
    tokens_per_day: Option<u64>,
    #[serde(deserialize_with = "value::toml_dollars")]
    cost_per_day: Option<f64>,
    max_input_bytes: Option<usize>,
    max_answer_chars: Option<usize>,
    #[serde(rename = "api_key", deserialize_with = "literal_key")]
    _literal_key: (),
}

impl ProviderTable {
    pub fn limits(&self) -> Limits {
        Limits {
            calls_per_minute: self.calls_per_minute,
            max_concurrent: self.max_concurrent,
            max_wait: self.max_wait,
            tokens_per_day: self.tokens_per_day,
            cost_per_day: self.cost_per_day,
            max_input_bytes: self.max_input_bytes,
            max_answer_chars: self.max_answer_chars,
        }
    }

    pub fn model_defaults(&self) -> ModelSettings {
        let controls = Controls { max_tokens: self.max_tokens, ..Controls::default() };
        ModelSettings { controls, context_window: self.context_window, ..ModelSettings::default() }
    }
}

fn kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Kind>, D::Error> {
    value::from_toml(deserializer, Kind::parse).map(Some)
}

fn preset<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<&'static Preset>, D::Error> {
    let names = || super::PRESETS.iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ");
    value::from_toml(deserializer, |name| Preset::named(name).ok_or_else(|| Expected(format!("one of {}", names()))))
        .map(Some)
}

fn endpoint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    value::from_toml(deserializer, value::endpoint).map(Some)
}

fn auth<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Auth>, D::Error> {
    value::from_toml(deserializer, Auth::parse).map(Some)
}

fn variable_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    value::from_toml(deserializer, |name| {
        let name = name.trim();
        let plain = !name.is_empty() && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
        plain.then(|| Some(name.into())).ok_or("the upper-case name of a variable, not the key itself".into())
    })
}

fn literal_key<'de, D: Deserializer<'de>>(_: D) -> Result<(), D::Error> {
    Err(D::Error::custom("a key does not belong in this file. Put it in a variable, and name that with api_key_env"))
}
