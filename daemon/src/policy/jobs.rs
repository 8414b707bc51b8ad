//! The effects of the scheduling tools.

use std::path::PathBuf;

use super::{Refusal, Rights, Scope, needs::Needs};
use crate::domain::Effect;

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
    if action.changes_jobs() {
        needs.add(SUBJECT, [Effect::Persist]);
    }
    if let JobAction::Create(NewJob { cwd: Some(cwd), .. }) = &mut action {
        let written = cwd.to_string_lossy().into_owned();
        let named = scope.cwd.join(scope.settings.caller.expand_home(&written));
        *cwd = scope.disk.resolve(&named).ok_or_else(|| Refusal::NoFolder(written.clone()))?;
        if let Some(refusal) = Refusal::if_hidden(&written, cwd, scope) {
            return Err(refusal);
        }
        // The job's project will be the repository around that folder.
        let project = scope.disk.git_root(cwd).unwrap_or(cwd);
        if !scope.is_project(project)
            && !rights.opened_by_typing(&scope.secrets).any(|typed| project.starts_with(typed))
        {
            needs.add(SUBJECT, [Effect::ReadOutside]);
            needs.outside.push(project.into());
        }
    }
    Ok(action)
}
