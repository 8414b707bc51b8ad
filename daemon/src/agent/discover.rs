//! Finds a provider when none is configured: a key in the environment, else a running local server.

use std::time::Duration;

use futures_util::future::join_all;

use super::{Failure, Services};
use crate::{
    config::{Choice, ConfigError, PRESETS, Settings, Target},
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
pub async fn candidates(services: &Services, settings: &Settings) -> Result<Vec<Candidate>, Failure> {
    let mut found = with_keys(settings, None)?;
    found.extend(running(services, settings, None).await?);
    Ok(found)
}

pub async fn first(services: &Services, settings: &Settings, model: Option<&str>) -> Result<Candidate, Failure> {
    let mut found = with_keys(settings, model)?;
    if found.is_empty() {
        found = running(services, settings, model).await?;
    }
    Ok(found.into_iter().next().ok_or(ConfigError::NoProvider)?)
}

fn with_keys(settings: &Settings, model: Option<&str>) -> Result<Vec<Candidate>, ConfigError> {
    let usable = PRESETS.iter().filter(|_| settings.file.network.allow_external).filter_map(|preset| {
        Some((
            preset.endpoint.parse().ok()?,
            preset.key_variables.iter().find(|name| settings.variables.get(name).is_some())?,
        ))
    });
    usable
        .map(|(endpoint, name)| {
            Ok(Candidate { choice: settings.choose_found(endpoint, model)?, reason: format!("{name} is set") })
        })
        .collect()
}

async fn running(services: &Services, settings: &Settings, model: Option<&str>) -> Result<Vec<Candidate>, ConfigError> {
    let endpoints =
        settings.local_servers()?.into_iter().filter(|endpoint| policy::is_local(endpoint, settings.tools.strict));
    let choices = endpoints.map(|endpoint| settings.choose_found(endpoint, model)).collect::<Result<Vec<_>, _>>()?;
    let probes = choices.into_iter().map(|mut choice| async move {
        let listed = first_model(services, settings, &choice.target).await.ok()??;
        if choice.target.model.is_empty() {
            choice.target.model = listed;
        }
        Some(Candidate { reason: format!("it is running at {}", choice.target.origin()), choice })
    });
    Ok(join_all(probes).await.into_iter().flatten().collect())
}

pub async fn first_model(
    services: &Services,
    settings: &Settings,
    target: &Target,
) -> Result<Option<String>, ProviderError> {
    let listed = tokio::time::timeout(PROBE_TIMEOUT, provider::models(&services.http, settings, target)).await;
    let listed = listed.map_err(|_| ProviderError::Silent(PROBE_TIMEOUT))??;
    Ok(listed.into_iter().map(|model| model.id).find(|id| !id.contains("embed")))
}
