//! Settles which provider, model and key a request uses.

pub mod discover;
mod keys;
mod profile;
mod relayed;
pub mod substitute;

use std::{path::PathBuf, sync::Arc};

use ash_shared::private;
pub use profile::Profile;
use tokio::task::block_in_place;

use crate::{
    config::{Choice, ConfigError, Limits, Settings, Target},
    domain::Secret,
    failure::Failure,
    local,
    local::Lease,
    net::Http,
    policy::{self, EgressRefusal},
};

pub struct Chosen {
    pub target: Target,
    pub limits: Limits,
    /// Whether a local server passes its requests on to another host, as far as a limit needs that known.
    pub is_relayed: bool,
    /// Whether it was found rather than configured, and a notice says so.
    announced: bool,
    /// A GGUF file for the daemon to serve. The target can be reached only after [`Targets::start`].
    pub model_file: Option<PathBuf>,
    /// Keeps its server running.
    lease: Option<Lease>,
}

pub struct Targets {
    http: Arc<Http>,
    keys: keys::KeyCache,
    local: local::Servers,
}

impl Targets {
    pub fn new(http: Arc<Http>) -> Self {
        Self { http, keys: Default::default(), local: Default::default() }
    }

    /// After a provider has refused it, since it may have been replaced.
    pub fn forget_key(&self, key: &Secret) {
        self.keys.forget(key);
    }

    /// Starts no model.
    pub async fn choose(
        &self,
        settings: &Settings,
        model: Option<&str>,
        notices: &mut Vec<String>,
    ) -> Result<Chosen, Failure> {
        let chosen = self.choose_provider(settings, model, notices).await?;
        self.choose_model(chosen, settings, notices).await
    }

    /// For a dry run. It runs no `api_key_command`, so the target may have a blank in place of its key.
    pub async fn choose_to_preview(
        &self,
        settings: &Settings,
        model: Option<&str>,
        notices: &mut Vec<String>,
    ) -> Result<Chosen, Failure> {
        let (mut chosen, key_command) = self.find_provider(settings, model, notices).await?;
        if key_command.is_some() {
            chosen.target.key = Some(Secret::new("***"));
        }
        self.choose_model(chosen, settings, notices).await
    }

    async fn choose_model(
        &self,
        mut chosen: Chosen,
        settings: &Settings,
        notices: &mut Vec<String>,
    ) -> Result<Chosen, Failure> {
        let unnamed = chosen.name_of_file().filter(|_| chosen.target.model.is_empty());
        let target = &mut chosen.target;
        if let Some(name) = unnamed {
            target.model = name;
        } else if target.model.is_empty() {
            // A hosted provider's first model is arbitrary, and may be costly.
            let listed = if policy::is_local(&target.endpoint, false) {
                discover::first_model(&self.http, settings, target)
                    .await
                    .map_err(|error| Failure::provider(&error, target, false))?
            } else {
                None
            };
            target.model = listed.ok_or_else(|| ConfigError::NoModel(target.name.clone()))?;
        } else if let Some(substitute) = substitute::remembered(target) {
            notices.push(substitute::notice(target, &substitute));
            *target = substitute;
        }
        let is_offline = !settings.file.network.allow_external;
        let matters = is_offline || settings.file.limits.cost_per_day.or(chosen.limits.cost_per_day).is_some();
        chosen.is_relayed = relayed::is_named_so(&target.model)
            || (matters && relayed::is_listed_so(&self.http, settings, target).await?);
        if chosen.is_relayed && is_offline {
            return Err(EgressRefusal::Relayed(target.model.clone()).into());
        }
        Ok(chosen)
    }

    /// As [`Self::choose`], but the model may be left empty.
    pub async fn choose_provider(
        &self,
        settings: &Settings,
        model: Option<&str>,
        notices: &mut Vec<String>,
    ) -> Result<Chosen, Failure> {
        let (mut chosen, key_command) = self.find_provider(settings, model, notices).await?;
        if let Some(argv) = key_command {
            chosen.target.key = Some(self.keys.get(argv, settings).await?);
        }
        Ok(chosen)
    }

    /// With the command that gives its key, if it has one.
    async fn find_provider(
        &self,
        settings: &Settings,
        model: Option<&str>,
        notices: &mut Vec<String>,
    ) -> Result<(Chosen, Option<Vec<String>>), Failure> {
        let (choice, announced) = match settings.choose(model)? {
            Some(choice) => (choice, false),
            None => {
                let found = discover::first(&self.http, settings, model).await?;
                let announcement = block_in_place(|| announcement(settings, &found));
                (found.choice, announcement.map(|notice| notices.push(notice)).is_some())
            }
        };
        let Choice { target, key_command, missing_key, model_file, limits } = choice;
        policy::check_egress(&target.endpoint, settings)?;
        if let Some(error) = missing_key.filter(|_| !policy::is_local(&target.endpoint, settings.tools.strict)) {
            return Err(error.into());
        }
        Ok((Chosen { target, limits, is_relayed: false, announced, model_file, lease: None }, key_command))
    }

    /// Returns once the model is loaded, if it is one that the daemon serves.
    pub async fn start(&self, chosen: &mut Chosen, settings: &Settings) -> Result<(), Failure> {
        let Some(file) = &chosen.model_file else { return Ok(()) };
        chosen.hold(Some(self.local.lease(&self.http, settings, file).await?));
        Ok(())
    }

    /// For a caller that only looks. The target gets a socket only if its model is loaded already.
    pub fn inspect(&self, chosen: &mut Chosen, settings: &Settings) -> Result<(), Failure> {
        let Some(file) = &chosen.model_file else { return Ok(()) };
        chosen.hold(self.local.inspect(settings, file)?);
        Ok(())
    }
}

const ANNOUNCED: &str = "run/announced";

impl Chosen {
    fn hold(&mut self, lease: Option<Lease>) {
        self.target.socket = lease.as_ref().map(|lease| lease.socket().into());
        self.lease = lease;
    }

    /// What `llama-server` would list the model as.
    pub fn name_of_file(&self) -> Option<String> {
        Some(self.model_file.as_ref()?.file_name()?.to_string_lossy().into())
    }

    /// Once a real question has carried the notice, it is not repeated.
    pub fn remember_announcement(&self, settings: &Settings) {
        if self.announced {
            let _ = private::replace(&settings.home.join(ANNOUNCED), self.target.origin().as_bytes());
        }
    }
}

fn announcement(settings: &Settings, found: &discover::Candidate) -> Option<String> {
    let target = &found.choice.target;
    let said = std::fs::read(settings.home.join(ANNOUNCED)).is_ok_and(|origin| origin == target.origin().as_bytes());
    (!said)
        .then(|| format!("using {}/{}, as {}. To choose another: ash setup", target.name, target.model, found.reason))
}
