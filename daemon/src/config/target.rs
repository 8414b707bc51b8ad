//! The provider and model that a run talks to.

use std::path::PathBuf;

use url::Url;

use super::{Kind, ModelSettings, Preset};
use crate::domain::Secret;

#[derive(Clone, Debug)]
pub struct Target {
    /// Its name in `config.toml`, else its preset's, else its host.
    pub name: String,
    /// The well-known host whose dialect it speaks.
    pub preset: Option<&'static str>,
    pub kind: Kind,
    pub endpoint: Url,
    pub model: String,
    /// Whether that is the preset's default, and no choice of the user's.
    pub has_default_model: bool,
    pub key: Option<Secret>,
    /// Whether `name` is that of a table in `config.toml`.
    pub has_table: bool,
    /// The variable that the key, or the AWS secret, came from.
    pub key_variable: Option<String>,
    /// Send the key as a bearer token, whatever the format's own header.
    pub bearer: bool,
    pub aws: Option<AwsCredentials>,
    /// What the provider's table sets for all of its models.
    pub model_defaults: ModelSettings,
    pub api_version: Option<String>,
    /// Reach the endpoint through this Unix socket.
    pub socket: Option<PathBuf>,
    /// What to do if the provider refuses the key, or its absence.
    pub key_advice: String,
}

#[derive(Clone, Debug)]
pub struct AwsCredentials {
    pub access_key_id: String,
    pub secret_key: Secret,
    pub session_token: Option<Secret>,
    pub region: String,
}

impl Target {
    /// Identifies who may be sent the native items of an answer from this target.
    pub fn maker(&self) -> String {
        format!("{:?} {} {}", self.kind, self.origin(), self.model)
    }

    /// Whether it is one of the servers that people run themselves.
    pub fn is_self_hosted(&self) -> bool {
        self.kind == Kind::Ollama || self.preset.and_then(Preset::named).is_some_and(Preset::is_local)
    }

    pub fn origin(&self) -> String {
        self.endpoint.origin().ascii_serialization()
    }
}
