//! Jobs that a model makes or changes. They carry its conversation's taint, and never a grant.

use std::time::Duration;

use jiff::Timestamp;
use tokio::task::block_in_place;

use super::{Author, Changes, JobError, Jobs, Stored, When, check_prompt, snapshot};
use crate::{
    domain::{Job, JobState, Timing, Work},
    mask::Masker,
    paths,
    policy::{JobAction, JobChange, NewJob},
};

const SHORTEST_GAP: Duration = Duration::from_secs(15 * 60);

/// Fails as the action itself would, and changes nothing. So the user is not asked about what would then be refused.
pub async fn check(jobs: &Jobs, action: &JobAction, author: &Author<'_>) -> Result<(), JobError> {
    match action {
        JobAction::Create(new) => {
            let (work, changes) = plan(new.clone(), author)?;
            jobs.check_new(author.settings, &work, &changes).await
        }
        JobAction::Modify(change) => check_change(jobs, change, author).await.map(drop),
        JobAction::Cancel(id) | JobAction::Explain(id) => jobs.get(id).await.map(drop),
        JobAction::List => Ok(()),
    }
}

/// Returns what was stored, in words.
pub async fn create(jobs: &Jobs, new: NewJob, author: &Author<'_>) -> Result<String, JobError> {
    let (work, changes) = plan(new, author)?;
    let Stored { job, notices } = jobs.add(author.settings, author.target, work, changes).await?;
    Ok([vec![job.describe()], notices].concat().join("; "))
}

fn plan(new: NewJob, author: &Author<'_>) -> Result<(Work, Changes), JobError> {
    let NewJob { prompt, cron, when, cwd, purpose } = new;
    cron.as_deref().map(|cron| check_gap(&Timing::cron(cron)?)).transpose()?;
    let when = cron.map(When::Cron).or(when.map(When::At));
    let cwd = cwd.unwrap_or_else(|| author.settings.caller.cwd.clone());
    let umask = author.settings.caller.umask();
    let inherited = Some(author.inherited.clone());
    let work = Work { prompt, purpose, cwd, umask, inherited, ..Work::default() };
    Ok((work, Changes { when, ..Changes::default() }))
}

/// Returns the job as it is, and its new timing.
async fn check_change(jobs: &Jobs, change: &JobChange, author: &Author<'_>) -> Result<(Job, Option<Timing>), JobError> {
    let JobChange { id, cron, prompt } = change;
    let timing = cron.as_deref().map(Timing::cron).transpose()?;
    prompt.as_deref().map(check_prompt).transpose()?;
    let old = jobs.get(id).await?;
    let here = &author.settings.caller.cwd;
    let is_elsewhere = !old.work.cwd.starts_with(block_in_place(|| paths::git_root(here)).unwrap_or(here));
    if old.state() == JobState::Done {
        return Err(JobError::Invalid("that job has ended; schedule a new one"));
    }
    // The user approves a change to a job, and is not shown where it runs.
    if prompt.is_some() && author.inherited.tainted && is_elsewhere {
        return Err(JobError::Invalid(
            "that job runs in another project; the user can change its prompt with: ash jobs edit",
        ));
    }
    check_gap(timing.as_ref().unwrap_or(&old.timing))?;
    Ok((old, timing))
}

/// Returns what was stored, in words.
pub async fn modify(jobs: &Jobs, change: JobChange, author: &Author<'_>) -> Result<String, JobError> {
    let (old, timing) = check_change(jobs, &change, author).await?;
    let JobChange { id, prompt, .. } = change;
    let (mut inherited, had_grants) = (author.inherited.clone(), !old.work.grants.is_empty());
    let (strict, masker) = (author.settings.tools.strict, Masker::knowing(author.settings.known_keys()));
    let job = jobs.change(&id, move |job| {
        if let Some(timing) = timing {
            job.next_run = timing.next_after(Timestamp::now(), &job.zone()).filter(|_| job.paused.is_none());
            job.timing = timing;
        }
        let work = &mut job.work;
        inherited.tainted |= work.inherited.as_ref().is_some_and(|earlier| earlier.tainted);
        (work.prompt, work.inherited) = (prompt.unwrap_or(work.prompt.clone()), Some(inherited));
        work.env.extend(strict.then(|| ("ASH_STRICT".into(), "1".into())));
        work.grants.clear();
        snapshot::mask(work, &masker);
    });
    Ok(job.await?.describe() + if had_grants { "; its grants were dropped" } else { "" })
}

fn check_gap(timing: &Timing) -> Result<(), JobError> {
    if timing.shortest_gap().is_some_and(|gap| gap < SHORTEST_GAP) {
        return Err(JobError::Limit(
            "a model may schedule at most every 15 minutes; the user can do more with: ash jobs add",
        ));
    }
    Ok(())
}
