//! Checks what `ash setup` was told, and fills in what it was not.

use super::{Kind, Preset, ProviderEdit, Settings, value};

/// For a server that was given an address and no name.
const UNNAMED: &str = "custom";
/// A shorter value may equal a name by chance.
const MIN_KEY_CHARS: usize = 12;

pub struct SetupChoice<'a> {
    pub provider: Option<&'a str>,
    pub endpoint: Option<&'a str>,
    pub model: Option<&'a str>,
    pub key_env: Option<&'a str>,
    pub kind: Option<&'a str>,
}

/// No message quotes a value, since it might be a key.
#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    #[error("{0} must be {1}")]
    Value(&'static str, String),
    #[error("that is the key itself, which is never saved. Name its variable instead: --key-env {0}")]
    Key(String),
    #[error("name a provider with --provider, or give its address with --endpoint")]
    NoProvider,
    #[error("that provider is not a known one, so give its address with --endpoint")]
    NoEndpoint,
    #[error("name a model with --model")]
    NoModel,
}

impl SetupChoice<'_> {
    pub fn to_edit(&self, settings: &Settings) -> Result<ProviderEdit, Mistake> {
        self.refuse_keys(settings)?;
        let wrong = |flag| move |value::Expected(expected)| Mistake::Value(flag, expected);
        self.kind.map(Kind::parse).transpose().map_err(wrong("--kind"))?;
        let endpoint = self.endpoint.map(value::endpoint).transpose().map_err(wrong("--endpoint"))?;
        if endpoint
            .iter()
            .flat_map(|url| url.query_pairs())
            .any(|(name, _)| settings.is_key_variable(&name.replace('-', "_")))
        {
            return Err(Mistake::Value("--endpoint", "free of keys. Name the key's variable with --key-env".into()));
        }

        let current = settings.file.model.as_deref().and_then(|model| model.trim().split_once('/'));
        let is_known = |name: &str| settings.file.providers.contains_key(name) || Preset::named(name).is_some();
        let prefixed = self.model.and_then(|model| model.split_once('/')).filter(|(name, _)| is_known(name));
        let (name, model) = match (self.provider, &endpoint, prefixed) {
            (Some(name), ..) => (name, self.model),
            (None, Some(endpoint), _) => (Preset::at(endpoint).map_or(UNNAMED, |preset| preset.name), self.model),
            (None, None, Some((name, model))) => (name, Some(model)),
            (None, None, None) => (current.ok_or(Mistake::NoProvider)?.0, self.model),
        };
        if !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c)) {
            return Err(Mistake::Value("--provider", "a name of letters, digits and dashes".into()));
        }
        let table = settings.file.providers.get(name);
        let preset = Preset::named(name).filter(|_| table.is_none());
        let name = preset.map_or(name, |preset| preset.name);
        if endpoint.is_none() && !is_known(name) && Kind::parse(name).is_err() {
            return Err(Mistake::NoEndpoint);
        }
        let kept = current.filter(|(current, _)| *current == name).map(|(_, model)| model);
        // A local server's preset names no model: the first that the server lists is used.
        let usual = Preset::named(name).map(|preset| preset.model.unwrap_or_default());
        let model = model.or(kept).or(usual).ok_or(Mistake::NoModel)?;

        let given = [("endpoint", self.endpoint), ("kind", self.kind), ("api_key_env", self.key_env)];
        let mut keys: Vec<_> = given.into_iter().filter_map(|(key, text)| Some((key, Some(text?.into())))).collect();
        keys.extend(endpoint.as_ref().map(|_| ("model_file", None)));
        let old = table.and_then(|table| table.endpoint.as_ref()).map(url::Url::origin);
        let has_key = table.is_some_and(|table| table.api_key_env.is_some() || table.api_key_command.is_some());
        if has_key && self.key_env.is_none() && endpoint.is_some_and(|new| Some(new.origin()) != old) {
            let expected = "given again, or another --provider named, as the saved key belongs to the old address";
            return Err(Mistake::Value("--key-env", expected.into()));
        }
        Ok(ProviderEdit { name: name.into(), model: model.into(), keys })
    }

    /// Catches `--key-env $KEY`, where `--key-env KEY` was meant.
    fn refuse_keys(&self, settings: &Settings) -> Result<(), Mistake> {
        let typed = [self.provider, self.endpoint, self.model, self.key_env];
        let is_typed = |key: &str| key.len() >= MIN_KEY_CHARS && typed.iter().flatten().any(|text| text.contains(key));
        if let Some((name, _)) =
            settings.caller.env.iter().find(|(name, key)| settings.is_key_variable(name) && is_typed(key))
        {
            return Err(Mistake::Key(name.clone()));
        }
        if self.key_env.is_some_and(|name| !name.chars().all(|c| matches!(c, 'A'..='Z' | '0'..='9' | '_'))) {
            return Err(Mistake::Value("--key-env", "the upper-case name of a variable, not the key itself".into()));
        }
        Ok(())
    }
}
