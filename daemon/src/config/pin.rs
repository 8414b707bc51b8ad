//! A job goes to the provider, model and key that it was made with, or nowhere.

use super::ConfigError;

/// The provider and model are in the job's stored environment: `AI_MODEL` as `PROVIDER/MODEL` for one in `config.toml`,
/// else `AI_ENDPOINT`, `AI_PROVIDER` and a plain `AI_MODEL`.
#[derive(Clone, Debug)]
pub struct Pin {
    pub job: String,
    /// The variable that held its key, if one did.
    pub key_variable: Option<String>,
    /// Its provider's table in `config.toml`.
    pub table: Option<String>,
    /// Where the keys that are held for it were meant to go.
    pub origin: String,
}

impl Pin {
    /// `address` is the variable that must stand beside the key.
    pub(super) fn key_is_gone(&self, variable: &str, address: Option<&'static str>) -> ConfigError {
        ConfigError::JobKeyGone { job: self.job.clone(), variable: variable.into(), address }
    }
}
