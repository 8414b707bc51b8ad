//! A `[models.NAME]` table of `config.toml`.

use std::num::NonZeroU64;

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::{Map, Value};

use super::value;
use crate::domain::{Controls, Effort, Prices};

/// The members of a request that hold the conversation, the tools, or the way in which the reply is read.
const OWN_MEMBERS: [&str; 10] = [
    "model",
    "messages",
    "input",
    "contents",
    "system",
    "instructions",
    "systemInstruction",
    "tools",
    "toolConfig",
    "stream",
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelTable {
    #[serde(deserialize_with = "effort")]
    effort: Option<Effort>,
    #[serde(deserialize_with = "temperature")]
    temperature: Option<f64>,
    max_tokens: Option<NonZeroU64>,
    context_window: Option<NonZeroU64>,
    #[serde(deserialize_with = "value::toml_dollars")]
    input_price: Option<f64>,
    #[serde(deserialize_with = "value::toml_dollars")]
    output_price: Option<f64>,
    #[serde(deserialize_with = "value::toml_dollars")]
    cached_price: Option<f64>,
    #[serde(deserialize_with = "value::toml_dollars")]
    cache_write_price: Option<f64>,
    #[serde(deserialize_with = "extra")]
    extra: Map<String, Value>,
}

/// What the user has set for one model.
#[derive(Clone, Debug, Default)]
pub struct ModelSettings {
    pub controls: Controls,
    pub context_window: Option<u64>,
    pub prices: Prices,
    /// Added to the request's body.
    pub extra: Map<String, Value>,
}

impl ModelTable {
    pub(super) fn apply_to(&self, weaker: &mut ModelSettings) {
        let &Self { effort, temperature, input_price: input, output_price: output, .. } = self;
        let max_tokens = self.max_tokens.map(NonZeroU64::get);
        weaker.controls = Controls { effort, temperature, max_tokens }.or(weaker.controls);
        weaker.context_window = self.context_window.map(NonZeroU64::get).or(weaker.context_window);
        weaker.prices =
            Prices { input, output, cached: self.cached_price, cache_write: self.cache_write_price }.or(weaker.prices);
        weaker.extra.extend(self.extra.clone());
    }
}

fn effort<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Effort>, D::Error> {
    value::from_toml(deserializer, |name| name.trim().parse().map(Some).map_err(|_| Effort::NAMES.into()))
}

fn temperature<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let given = Some(f64::deserialize(deserializer)?).filter(|given| Controls::TEMPERATURES.contains(given));
    given.map(Some).ok_or_else(|| D::Error::custom("this must be from 0 to 2"))
}

fn extra<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Value>, D::Error> {
    let extra = Map::deserialize(deserializer)?;
    match OWN_MEMBERS.iter().find(|name| extra.contains_key(**name)) {
        Some(name) => Err(D::Error::custom(format!("extra cannot set {name}, which ash writes itself"))),
        None => Ok(extra),
    }
}
