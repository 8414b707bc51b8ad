//! Models that a local Ollama passes on to another host.

use crate::{
    config::{Settings, Target},
    failure::Failure,
    net::Http,
    provider,
};

/// As Ollama names its cloud models. A gateway in front of it keeps the name.
pub fn is_named_so(model: &str) -> bool {
    model.to_lowercase().rsplit_once(':').is_some_and(|(_, tag)| tag == "cloud" || tag.ends_with("-cloud"))
}

/// A copy of a cloud model may have any name, and only the listing tells.
pub async fn is_listed_so(http: &Http, settings: &Settings, target: &Target) -> Result<bool, Failure> {
    if !settings.is_ollama(target) {
        return Ok(false);
    }
    let listed =
        provider::models(http, settings, target).await.map_err(|error| Failure::provider(&error, target, false))?;
    // Ollama fills in a name's registry, namespace and tag, so only what is left can be compared.
    let plain = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase().replace(":latest", "");
    Ok(listed.iter().any(|model| model.is_remote && plain(&model.id) == plain(&target.model)))
}
