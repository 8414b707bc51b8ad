//! Which provider and model a run talks to, and with which key.

use url::Url;

use super::{
    ConfigError, Settings,
    value::{self, Expected},
    variables::Layer,
};
use crate::model::Secret;

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    OpenAi,
}

impl Kind {
    pub fn parse(text: &str) -> Result<Self, Expected> {
        match text.trim().to_lowercase().as_str() {
            "openai" => Ok(Self::OpenAi),
            _ => Err("openai".into()),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Target {
    pub kind: Kind,
    pub endpoint: Url,
    pub model: String,
    pub key: Option<Secret>,
}

impl Target {
    /// Identifies who may be sent the native items of an answer from this target.
    pub fn maker(&self) -> String {
        format!("{:?} {} {}", self.kind, self.origin(), self.model)
    }

    pub fn origin(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }
}

impl Settings {
    pub fn target(&self, model_flag: Option<&str>) -> Result<Target, ConfigError> {
        let from_variable = self.variables.get("AI_MODEL").map(|setting| (setting.layer(), setting.value.as_str()));
        let from_file = self.file.model.as_deref().map(|model| (Layer::ConfigFile, model.trim()));
        let choices: Vec<_> =
            [model_flag.map(|model| (Layer::Flag, model)), from_variable, from_file].into_iter().flatten().collect();
        let split = |choice: &'_ str| {
            choice.split_once('/').and_then(|(name, model)| Some((self.file.providers.get(name)?, model.to_owned())))
        };
        let named = choices.iter().find_map(|(layer, choice)| Some((*layer, split(choice)?.0)));

        let direct =
            self.variables.get("AI_ENDPOINT").filter(|setting| named.is_none_or(|(layer, _)| setting.layer() > layer));
        let (kind, endpoint, key) = if let Some(setting) = direct {
            let key = self.variables.get("AI_AUTH_TOKEN").filter(|key| key.layer() >= setting.layer());
            (self.variables.parse("AI_PROVIDER", Kind::parse)?, setting.parse("AI_ENDPOINT", value::endpoint)?, key)
        } else {
            let only = self.file.providers.values().next().filter(|_| self.file.providers.len() == 1);
            let provider = named.map(|(_, provider)| provider).or(only);
            let provider = provider.ok_or_else(|| ConfigError::NoProvider(self.home.config()))?;
            let key = provider
                .api_key_env
                .as_ref()
                .map(|name| self.variables.get(name).ok_or_else(|| ConfigError::NoKey(name.clone())));
            (provider.kind, provider.endpoint.clone(), key.transpose()?)
        };
        let model = choices.first().map(|(_, choice)| split(choice).map_or((*choice).into(), |(_, model)| model));
        Ok(Target {
            kind: kind.unwrap_or(Kind::OpenAi),
            model: model.ok_or_else(|| ConfigError::NoModel(endpoint.origin().ascii_serialization()))?,
            key: key.map(|setting| Secret::new(&setting.value)),
            endpoint,
        })
    }
}
