//! What it takes to open a path that a shell call names. The strictest rule that fits it wins.

use std::path::{Path, PathBuf};

use super::{Refusal, Rights, Scope};
use crate::{
    domain::{Consent, Effect, Lifetime},
    paths::{is_kernel, places, secrets::is_named_as_secret},
};

/// A path to be read and changed. It need not exist.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opening {
    pub path: PathBuf,
    /// [`Effect::ReadHidden`] or [`Effect::ReadOutside`].
    pub effect: Effect,
}

impl Opening {
    /// `None` for one that is as open as it can be.
    pub(super) fn of(written: &Path, scope: &Scope) -> Result<Option<Self>, Refusal> {
        let name = written.to_string_lossy();
        let whole = scope.cwd.join(scope.settings.caller.expand_home(written));
        let (mut steps, Some(path)) = scope.disk.follow(&whole) else { return Ok(None) };
        // Skills in `ASH_HOME` can only be read. To open any other is to be able to change it.
        let is_read_only_skill = scope.skill_around(&path).is_some() && scope.is_secret_path(&path);
        if is_kernel(&path) || scope.is_own(&path) || is_read_only_skill {
            return Ok(None);
        }
        // A link in a hidden folder is hidden, wherever it leads.
        steps.retain(|step| scope.disk.has_link(step));
        steps.push(path.clone());
        let is_folder = scope.disk.has_folder(&path);
        if steps.iter().any(|step| scope.is_secret_as(step, is_folder))
            || is_named_as_secret(&name, is_folder)
            || places::is_store(&path, &scope.secrets.homes, &scope.settings.caller)
        {
            return Err(Refusal::Secret(name.into()));
        }
        let effect =
            if steps.iter().any(|step| scope.is_hidden(step)) { Effect::ReadHidden } else { Effect::ReadOutside };
        Ok(Some(Self { path, effect }))
    }

    /// Those that the user has agreed to. None is a secret, even if it has become one since.
    pub(super) fn agreed(scope: &Scope, rights: &Rights) -> Vec<Self> {
        let typed = rights.opened_by_typing(&scope.secrets).map(|path| (path, Effect::ReadOutside));
        let opened = rights.consents.iter().filter_map(|consent| consent.opens(scope.consent_folder()));
        let stands = |(path, effect): &(&PathBuf, Effect)| {
            let is_closed = scope.is_secret_path(path) || (*effect != Effect::ReadHidden && scope.is_hidden(path));
            !is_closed && !is_kernel(path) && scope.disk.anchored(path).as_ref() == Some(path)
        };
        typed.chain(opened).filter(stands).map(|(path, effect)| Self { path: path.clone(), effect }).collect()
    }

    /// The scope in which the hidden ones among these are open.
    pub(super) fn apply<'a>(openings: &[Self], scope: &Scope<'a>) -> Scope<'a> {
        let hidden = openings.iter().filter(|opening| opening.effect == Effect::ReadHidden);
        scope.with_opened(hidden.map(|opening| opening.path.clone()).collect())
    }

    pub(super) fn covers(&self, other: &Self) -> bool {
        other.path.starts_with(&self.path) && (self.effect == Effect::ReadHidden || other.effect == self.effect)
    }

    pub fn consent(&self, project: &Path, lasts: Lifetime) -> Consent {
        Consent::opened(self.path.clone(), self.effect, project.into(), lasts)
    }
}
