//! Variables in two layers: the caller's environment over `.ash_env`.

use std::collections::HashMap;

use super::{
    Caller, env_file,
    error::{ConfigError, Source},
    layer::{Layer, Setting},
    user_file::{Reader, Sensitivity},
    value::Expected,
};

pub struct Variables {
    environment: HashMap<String, Setting>,
    stored: HashMap<String, Setting>,
}

impl Variables {
    pub(super) fn load(caller: &Caller, reader: &mut Reader) -> Result<Self, ConfigError> {
        let stored = reader.read(".ash_env", Sensitivity::Private)?.as_ref().map(env_file::parse).transpose()?;
        let setting = |value: &str| Setting { value: value.trim().into(), place: Source::Environment };
        let environment = caller.env.iter().map(|(name, value)| (name.clone(), setting(value))).collect();
        Ok(Self { environment, stored: stored.unwrap_or_default() })
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.get_up_to(Layer::Environment, name)
    }

    /// The value as it would be without the layers above `top`.
    pub fn get_up_to(&self, top: Layer, name: &str) -> Option<&Setting> {
        self.all(name).find(|setting| setting.layer() <= top && !setting.value.is_empty())
    }

    /// Every value given for this name or its alias, empty ones too, strongest first.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &Setting> + use<'_> {
        let spellings = match name {
            "ASH_ALLOW" => [Some(name.into()), Some("ASH_TOOL_ALLOWLIST".into())],
            _ => [name.starts_with("AI_").then(|| format!("ASH_{name}")), Some(name.to_owned())],
        };
        let [first, second] = spellings.map(|spelling| {
            spelling.map(|name| (self.environment.get(&name), self.stored.get(&name))).unwrap_or_default()
        });
        [first.0, second.0, first.1, second.1].into_iter().flatten()
    }

    pub fn parse<T>(&self, name: &str, parser: impl Fn(&str) -> Result<T, Expected>) -> Result<Option<T>, ConfigError> {
        self.get(name).map(|setting| setting.parse(name, parser)).transpose()
    }
}
