//! Finds a provider when none is configured: a key in the environment, else a running local server.

use std::time::Duration;

use futures_util::future::join_all;
use url::Url;

use crate::{
    config::{Choice, ConfigError, PRESETS, Settings, Target},
    failure::Failure,
    net::Http,
    policy,
    provider::{self, ProviderError},
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Candidate {
    pub choice: Choice,
    /// How it was found, such as "OPENAI_API_KEY is set".
    pub reason: String,
}

/// All that can be found, best first.
pub async fn candidates(http: &Http, settings: &Settings) -> Result<Vec<Candidate>, Failure> {
    let mut found = with_keys(settings, None)?;
    found.extend(running(http, settings, None).await?);
    Ok(found)
}

pub async fn first(http: &Http, settings: &Settings, model: Option<&str>) -> Result<Candidate, Failure> {
    let mut found = with_keys(settings, model)?;
    if found.is_empty() {
        found = running(http, settings, model).await?;
    }
    Ok(found.into_iter().next().ok_or(ConfigError::NoProvider)?)
}

/// Where a question would go, as far as that is known without running or contacting anything.
pub fn likely_endpoint(settings: &Settings, model: Option<&str>) -> Result<Option<Url>, ConfigError> {
    let choice = match settings.choose(model)? {
        Some(choice) => Some(choice),
        None => with_keys(settings, model)?.into_iter().next().map(|found| found.choice),
    };
    let is_usable = |choice: &Choice| {
        choice.missing_key.is_none() || policy::is_local(&choice.target.endpoint, settings.tools.strict)
    };
    Ok(choice.filter(is_usable).map(|choice| choice.target.endpoint))
}

fn with_keys(settings: &Settings, model: Option<&str>) -> Result<Vec<Candidate>, ConfigError> {
    let mut found = Vec::new();
    for preset in PRESETS {
        let Some(name) = preset.key_variables.iter().find(|name| settings.variables.get(name).is_some()) else {
            continue;
        };
        let choice = settings.choose_preset(preset, model)?;
        let moved = preset.address_variable().filter(|name| settings.variables.get(name).is_some());
        let reason = moved.map_or(format!("{name} is set"), |moved| format!("{name} and {moved} are set"));
        if settings.file.network.allow_external || policy::is_local(&choice.target.endpoint, settings.tools.strict) {
            found.push(Candidate { choice, reason });
        }
    }
    Ok(found)
}

async fn running(http: &Http, settings: &Settings, model: Option<&str>) -> Result<Vec<Candidate>, ConfigError> {
    let presets = PRESETS.iter().filter(|preset| preset.is_local());
    let choices: Result<Vec<_>, _> = match settings.local_servers()? {
        Some(listed) => listed.into_iter().map(|endpoint| settings.choose_found(endpoint, model)).collect(),
        None => presets.map(|preset| settings.choose_preset(preset, model)).collect(),
    };
    let mut choices = choices?;
    choices.retain(|choice| policy::is_local(&choice.target.endpoint, settings.tools.strict));
    let probes = choices.into_iter().map(|mut choice| async move {
        let listed = first_model(http, settings, &choice.target).await.ok()??;
        if choice.target.model.is_empty() {
            choice.target.model = listed;
        }
        Some(Candidate { reason: format!("it is running at {}", choice.target.origin()), choice })
    });
    Ok(join_all(probes).await.into_iter().flatten().collect())
}

pub async fn first_model(http: &Http, settings: &Settings, target: &Target) -> Result<Option<String>, ProviderError> {
    let listed = tokio::time::timeout(PROBE_TIMEOUT, provider::models(http, settings, target)).await;
    let listed = listed.map_err(|_| ProviderError::Silent(PROBE_TIMEOUT))??;
    Ok(listed
        .into_iter()
        .filter(|model| !model.is_remote && !super::relayed::is_named_so(&model.id))
        .map(|model| model.id)
        .find(|id| !id.contains("embed")))
}
