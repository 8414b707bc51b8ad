//! The effects of the scheduling tools.

use std::path::PathBuf;

use super::{Refusal, Rights, Scope, verdict::Needs};
use crate::{domain::Effect, paths};

#[derive(Debug)]
pub enum JobAction {
    Create(NewJob),
    Modify(JobChange),
    Cancel(String),
    Explain(String),
    List,
}

/// With either `cron` or `when`.
#[derive(Clone, Debug)]
pub struct NewJob {
    pub prompt: String,
    pub cron: Option<String>,
    pub when: Option<String>,
    pub cwd: Option<PathBuf>,
    pub purpose: Option<String>,
}

#[derive(Debug)]
pub struct JobChange {
    pub id: String,
    pub cron: Option<String>,
    pub prompt: Option<String>,
}

impl JobAction {
    pub fn changes_jobs(&self) -> bool {
        !matches!(self, Self::Explain(_) | Self::List)
    }
}

pub(super) fn action(
    mut action: JobAction,
    scope: &Scope,
    rights: &Rights,
    needs: &mut Needs,
) -> Result<JobAction, Refusal> {
    const SUBJECT: &str = "the scheduling tools";
    needs.add(SUBJECT, action.changes_jobs().then_some(Effect::Persist));
    if let JobAction::Create(NewJob { cwd: Some(cwd), .. }) = &mut action {
        let written = cwd.to_string_lossy().into_owned();
        *cwd = scope
            .cwd
            .join(scope.settings.caller.expand_home(&written))
            .canonicalize()
            .map_err(|_| Refusal::NoFolder(written.clone()))?;
        Refusal::if_hidden(&written, cwd, &scope.secrets).map_or(Ok(()), Err)?;
        // The job's project will be the repository around that folder.
        let project = paths::git_root(cwd).unwrap_or(cwd);
        if !scope.is_project(project) && !scope.typed(rights).any(|typed| project.starts_with(typed)) {
            needs.add(SUBJECT, [Effect::ReadOutside]);
            needs.outside.push(project.into());
        }
    }
    Ok(action)
}
