//! A job goes to the provider, model and key that it was made with, or nowhere.

use super::{ConfigError, Kind, Preset, Settings, choice::Place, value, variables::Layer};

/// The provider and model are in the job's stored environment: `AI_MODEL` as `PROVIDER/MODEL` for one in `config.toml`,
/// else `AI_ENDPOINT`, `AI_PROVIDER` and a plain `AI_MODEL`.
#[derive(Clone, Debug)]
pub struct Pin {
    pub job: String,
    /// The variable that held its key, if one is known to have.
    pub key_variable: Option<String>,
    /// Its provider's table in `config.toml`.
    pub table: Option<String>,
    /// Where the keys that are held for it were meant to go.
    pub origin: Option<String>,
}

impl Pin {
    /// `address` is the variable that must stand beside the key.
    pub(super) fn key_is_gone(&self, variable: &str, address: Option<&'static str>) -> ConfigError {
        ConfigError::JobKeyGone { job: self.job.clone(), variable: variable.into(), address }
    }
}

impl Settings {
    /// The usual rules would read the same names differently once a provider is added or removed.
    pub(super) fn pinned_place(&self, pin: &Pin) -> Result<Place<'_>, ConfigError> {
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
            return Ok(Place { kind, ..in_table(name, model, Some(endpoint))? });
        }
        // The same provider may have been given a table since, such as [providers.anthropic].
        let configured = kind
            .and_then(|kind| self.named(Layer::Environment, kind.name(), None, None).ok())
            .filter(|place| place.table.is_some() && place.endpoint.origin() == endpoint.origin());
        let (table, preset) = configured.map_or((None, Preset::at(&endpoint)), |place| (place.table, place.preset));
        Ok(Place { table, preset, kind, endpoint, model: Some(model) })
    }
}
