//! Works out from flags, variables and `config.toml` where a run goes.

use std::path::PathBuf;

use url::Url;

use super::{
    ConfigError, Kind, Limits, Pin, Preset, Settings, Target, address,
    layer::{Layer, Setting},
    provider_table::{Auth, ProviderTable},
    value,
};

/// A target as far as settings alone can tell. Its model is empty if nothing names one.
pub struct Choice {
    pub target: Target,
    pub key_command: Option<Vec<String>>,
    /// Why a host that is not local cannot be used as it is.
    pub missing_key: Option<ConfigError>,
    /// A GGUF file for the daemon to serve.
    pub model_file: Option<PathBuf>,
    pub limits: Limits,
}

pub(super) struct Located<'a> {
    pub table: Option<(&'a str, &'a ProviderTable)>,
    pub preset: Option<&'static Preset>,
    pub kind: Option<Kind>,
    pub endpoint: Url,
    pub model: Option<&'a str>,
}

impl Settings {
    /// `None` if nothing names a provider.
    pub fn choose(&self, model_flag: Option<&str>) -> Result<Option<Choice>, ConfigError> {
        let place = match &self.caller.pin {
            Some(pin) => Some(self.pinned_place(pin)?),
            None => self.place(Layer::Environment, model_flag)?,
        };
        place.map(|place| self.complete(&place, true)).transpose()
    }

    /// The usual rules would read the same names differently once a provider is added or removed.
    fn pinned_place(&self, pin: &Pin) -> Result<Located<'_>, ConfigError> {
        let in_table = |name: &str, model, endpoint| match self.file.providers.contains_key(name) {
            true => self.named(Layer::Environment, name, Some(model), endpoint),
            false => Err(ConfigError::JobProviderGone { job: pin.job.clone(), provider: name.into() }),
        };
        let model = self.caller.var("AI_MODEL").unwrap_or_default();
        let Some(endpoint) = self.variables.get("AI_ENDPOINT").filter(|it| it.layer() == Layer::Environment) else {
            let (name, model) = model.split_once('/').unwrap_or((model, ""));
            return in_table(name, model, None);
        };
        let endpoint = endpoint.parse("AI_ENDPOINT", value::endpoint)?;
        let kind = self.variables.parse("AI_PROVIDER", Kind::parse)?;
        if let Some(name) = &pin.table {
            return Ok(Located { kind, ..in_table(name, model, Some(endpoint))? });
        }
        // The same provider may have been given a table since, such as [providers.anthropic].
        let configured = kind
            .and_then(|kind| self.named(Layer::Environment, kind.name(), None, None).ok())
            .filter(|place| place.table.is_some() && place.endpoint.origin() == endpoint.origin());
        let (table, preset) = configured.map_or((None, Preset::at(&endpoint)), |place| (place.table, place.preset));
        Ok(Located { table, preset, kind, endpoint, model: Some(model) })
    }

    /// Whether its name alone leads to it through `config.toml`, with no help from `AI_ENDPOINT`.
    pub fn is_configured(&self, target: &Target) -> bool {
        let place = self.named(Layer::Environment, &target.name, None, None).ok().filter(|place| place.table.is_some());
        place.and_then(|place| self.format(&place).ok()).is_some_and(|(_, endpoint)| endpoint == target.endpoint)
    }

    /// For a provider that was found rather than named.
    pub fn choose_found(&self, endpoint: Url, model_flag: Option<&str>) -> Result<Choice, ConfigError> {
        let model = self.models(Layer::Environment, model_flag).first().map(|(_, model)| *model);
        self.complete(&Located { table: None, preset: Preset::at(&endpoint), kind: None, endpoint, model }, false)
    }

    /// The same, for a preset.
    pub fn choose_preset(&self, preset: &Preset, model_flag: Option<&str>) -> Result<Choice, ConfigError> {
        let model = self.models(Layer::Environment, model_flag).first().map(|(_, model)| *model);
        self.complete(&self.named(Layer::Environment, preset.name, model, None)?, false)
    }

    /// Each `[PROVIDER/]MODEL` that is given, strongest first.
    fn models<'a>(&'a self, top: Layer, flag: Option<&'a str>) -> Vec<(Layer, &'a str)> {
        let variables = self.variables.all("AI_MODEL").map(|setting| (setting.layer(), setting.value.as_str()));
        let stored = self.file.model.as_deref().map(|model| (Layer::ConfigFile, model.trim()));
        let given = variables.chain(stored).filter(|(layer, _)| *layer <= top);
        flag.map(|model| (Layer::Flag, model)).into_iter().chain(given).filter(|(_, model)| !model.is_empty()).collect()
    }

    /// Where a run would go if there were no layers above `top`.
    pub(super) fn place<'a>(&'a self, top: Layer, flag: Option<&'a str>) -> Result<Option<Located<'a>>, ConfigError> {
        let (endpoint, provider) =
            (self.variables.get_up_to(top, "AI_ENDPOINT"), self.variables.get_up_to(top, "AI_PROVIDER"));
        let split = |&(layer, choice): &(Layer, &'a str)| {
            let (name, model) = choice.split_once('/')?;
            // To a server that the user has pointed at, "openai/gpt-oss" is a model's name and not a way to leave it.
            let pointed = layer > Layer::ConfigFile
                && (endpoint.is_some() || provider.is_some_and(|given| given.layer() >= layer && given.value != name));
            // Nor, with a provider chosen, does "-m openai/gpt-oss" mean OpenAI to someone who has no key for it.
            let keyless = |preset: &Preset| {
                !preset.key_variables.is_empty()
                    && preset.key_variables.iter().all(|key| self.variables.get(key).is_none())
            };
            let stays = layer > Layer::ConfigFile
                && self.file.model.as_ref().is_some_and(|chosen| !chosen.starts_with(name))
                && Preset::named(name).is_some_and(keyless);
            let is_provider = self.file.providers.contains_key(name) || (!pointed && !stays && is_well_known(name));
            is_provider.then_some((layer, name, model))
        };
        let models = self.models(top, flag);
        let model = models
            .first()
            .map(|first| split(first).map_or(first.1, |(_, _, model)| model))
            .filter(|model| !model.is_empty());
        let pointer = endpoint.or(provider).map(Setting::layer);
        if let Some((_, name, _)) = models.iter().find_map(split).filter(|(layer, ..)| {
            pointer.is_none_or(|pointer| *layer > pointer || (*layer == pointer && endpoint.is_none()))
        }) {
            return self.named(top, name, model, None).map(Some);
        }
        let endpoint = endpoint.map(|setting| setting.parse("AI_ENDPOINT", value::endpoint)).transpose()?;
        match (provider, endpoint) {
            (Some(setting), endpoint) => {
                let known = self.file.providers.contains_key(&setting.value) || is_well_known(&setting.value);
                let kind = if known {
                    Kind::parse(&setting.value).ok()
                } else {
                    Some(setting.parse("AI_PROVIDER", Kind::parse)?)
                };
                let mut place = self.named(top, &setting.value, model, endpoint)?;
                place.kind = if place.table.is_some() { place.kind } else { kind.or(place.kind) };
                Ok(Some(place))
            }
            (None, Some(endpoint)) => {
                Ok(Some(Located { table: None, preset: Preset::at(&endpoint), kind: None, endpoint, model }))
            }
            (None, None) => match Vec::from_iter(self.file.providers.keys())[..] {
                [] => Ok(None),
                [only] => self.named(top, only, model, None).map(Some),
                _ => Err(ConfigError::WhichProvider(self.home.config())),
            },
        }
    }

    pub(super) fn named<'a>(
        &'a self,
        top: Layer,
        name: &str,
        model: Option<&'a str>,
        endpoint: Option<Url>,
    ) -> Result<Located<'a>, ConfigError> {
        let table = self.file.providers.get_key_value(name).map(|(name, table)| (name.as_str(), table));
        let own = table.and_then(|(_, table)| table.endpoint.clone());
        // With an endpoint of its own, "openai" or "anthropic" names a format and not that company's dialect.
        let by_name =
            Preset::named(name).filter(|_| (endpoint.is_none() && own.is_none()) || Kind::parse(name).is_err());
        let preset = table.and_then(|(_, table)| table.preset).or(by_name);
        let kind =
            table.and_then(|(_, table)| table.kind).or_else(|| Kind::parse(name).ok().filter(|_| preset.is_none()));
        let own_key = table.and_then(|(_, table)| table.api_key_env.as_deref());
        let is_second_account = |preset: &Preset| {
            by_name.is_none() && !preset.is_local() && own_key.is_some_and(|name| !preset.key_variables.contains(&name))
        };
        let usual = match (kind, preset) {
            _ if endpoint.is_some() || own.is_some() => None,
            _ if table.is_some_and(|(_, table)| table.model_file.is_some()) => "http://localhost/v1".parse().ok(),
            (Some(Kind::Bedrock), _) => self
                .aws_region()
                .and_then(|region| format!("https://bedrock-runtime.{region}.amazonaws.com").parse().ok()),
            (Some(Kind::Azure), _) => self.address_in(address::AZURE, top)?,
            // The vendor's address variable belongs with the vendor's key variable, and not with a second account's.
            (_, Some(preset)) if is_second_account(preset) => preset.endpoint.parse().ok(),
            (_, preset) => preset.map(|preset| self.address_of(preset, top)).transpose()?,
        };
        // Nearly every gateway speaks Chat Completions, and only some speak Responses.
        let is_gateway = preset.is_some_and(|preset| preset.kind == Kind::Responses)
            && usual.as_ref().is_some_and(|usual| Preset::at(usual).is_none_or(|at| at.kind != Kind::Responses));
        let kind = kind.or(is_gateway.then_some(Kind::OpenAi));
        let endpoint = endpoint.or(own).or(usual).ok_or_else(|| ConfigError::NoEndpoint(name.into()))?;
        Ok(Located { table, preset: preset.or_else(|| Preset::at(&endpoint)), kind, endpoint, model })
    }

    fn complete(&self, place: &Located, named: bool) -> Result<Choice, ConfigError> {
        let table = place.table.map(|(_, table)| table);
        let (kind, endpoint) = self.format(place)?;
        let auth = self.variables.parse("AI_AUTH_TYPE", Auth::parse)?.or(table.and_then(|table| table.auth));
        let model_file = table
            .and_then(|table| table.model_file.as_deref())
            .map(|path| self.home.root().join(self.caller.expand_home(path)));
        let host = &endpoint[url::Position::BeforeHost..url::Position::AfterPort];
        let mut choice = Choice {
            target: Target {
                name: place
                    .table
                    .map(|(name, _)| name)
                    .or(place.preset.map(|preset| preset.name))
                    .unwrap_or(host)
                    .into(),
                preset: place.preset.map(|preset| preset.name).or(model_file.as_ref().map(|_| "llama.cpp")),
                kind,
                model: place.model.or(place.preset.and_then(|preset| preset.model)).unwrap_or_default().into(),
                has_default_model: place.model.is_none() && place.preset.is_some_and(|preset| preset.model.is_some()),
                has_table: table.is_some(),
                key: None,
                key_variable: None,
                bearer: auth == Some(Auth::Bearer),
                aws: None,
                model_defaults: table.map(ProviderTable::model_defaults).unwrap_or_default(),
                api_version: table.and_then(|table| table.api_version.clone()),
                socket: None,
                key_advice: "No key was sent, as auth is none".into(),
                endpoint,
            },
            key_command: None,
            missing_key: None,
            limits: self.file.limits.overridden_by(table.map(ProviderTable::limits).unwrap_or_default()),
            model_file,
        };
        if auth != Some(Auth::None) && choice.model_file.is_none() {
            self.find_key(place, named, &mut choice)?;
        }
        Ok(choice)
    }

    fn format(&self, place: &Located) -> Result<(Kind, Url), ConfigError> {
        let (mut endpoint, host) = (place.endpoint.clone(), place.endpoint.host_str().unwrap_or_default());
        let path = place.endpoint.path().trim_end_matches('/');
        let kind = place.kind.unwrap_or(match place.preset {
            Some(preset) if preset.kind == Kind::Gemini && path.ends_with("/openai") => Kind::OpenAi,
            Some(preset) => preset.kind,
            None if is_azure(host) => Kind::Azure,
            None if host.starts_with("bedrock-runtime") && host.ends_with(".amazonaws.com") => Kind::Bedrock,
            None => Kind::OpenAi,
        });
        if kind != Kind::Ollama {
            return Ok((kind, endpoint));
        }
        endpoint.set_path(path.strip_suffix("/v1").unwrap_or(path));
        let compatible = self.variables.parse("ASH_ALWAYS_OPENAI_API", value::boolean)?.unwrap_or(false);
        Ok((if compatible { Kind::OpenAi } else { kind }, endpoint))
    }

    pub(super) fn aws_region(&self) -> Option<&str> {
        let region = &self.variables.get("AWS_REGION").or(self.variables.get("AWS_DEFAULT_REGION"))?.value;
        region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-').then_some(region)
    }
}

fn is_well_known(name: &str) -> bool {
    Preset::named(name).is_some() || Kind::parse(name).is_ok()
}

pub(super) fn is_azure(host: &str) -> bool {
    host.ends_with(".openai.azure.com")
}
