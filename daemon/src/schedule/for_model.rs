//! The scheduling tools. A model's job carries its conversation's taint, and never a grant.

use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;

use super::{Changes, JobError, Scheduler, Stored, When, manage::check_prompt, snapshot};
use crate::{
    agent::{Author, Scheduling},
    domain::{Job, Timing, Work},
    mask::Masker,
    policy::JobAction,
    tool::Outcome,
};

const SHORTEST_GAP: Duration = Duration::from_secs(15 * 60);

impl Scheduling for Scheduler {
    fn perform<'a>(&'a self, action: JobAction, author: Author<'a>) -> BoxFuture<'a, Outcome> {
        Box::pin(async move { self.act(action, &author).await.unwrap_or_else(Outcome::failed) })
    }
}

impl Scheduler {
    async fn act(&self, action: JobAction, author: &Author<'_>) -> Result<Outcome, JobError> {
        // After a change, the user is told what was stored.
        let echo = |said: String| Ok(Outcome::new(&said, false).with_note(said));
        match action {
            JobAction::List => {
                let jobs = self.services.store.jobs().await?;
                let live: Vec<_> = jobs.iter().filter(|job| job.state() != "done").map(explain).collect();
                let text = if live.is_empty() { "There are no jobs.".into() } else { live.join("\n") };
                Ok(Outcome::capped(text.as_bytes(), author.settings.tools.output_max))
            }
            JobAction::Explain(id) => Ok(Outcome::ok(explain(&self.get(&id).await?))),
            JobAction::Cancel(id) => echo(format!("removed job {}", self.remove(&id).await?.id)),
            JobAction::Create { prompt, cron, when, cwd, purpose } => {
                cron.as_deref().map(modest).transpose()?;
                let when = cron.map(When::Cron).or(when.map(When::At));
                let cwd = cwd.unwrap_or_else(|| author.settings.caller.cwd.clone());
                let work = Work { prompt, purpose, cwd, inherited: Some(author.inherited.clone()), ..Work::default() };
                let Stored { job, notices } =
                    self.add(author.settings, author.target, work, Changes { when, ..Changes::default() }).await?;
                echo([vec![job.describe()], notices].concat().join("; "))
            }
            JobAction::Modify { id, cron, prompt } => {
                let timing = cron.as_deref().map(Timing::cron).transpose()?;
                prompt.as_deref().map(check_prompt).transpose()?;
                let old = self.get(&id).await?;
                let here = &author.settings.caller.cwd;
                let is_elsewhere = !old.work.cwd.starts_with(crate::policy::git_root(here).unwrap_or(here));
                if old.state() == "done" {
                    return Err(JobError::Invalid("that job has ended; schedule a new one"));
                }
                // The user approves a change to a job, and is not shown where it runs.
                if prompt.is_some() && author.inherited.tainted && is_elsewhere {
                    return Err(JobError::Invalid(
                        "that job runs in another project; the user can change its prompt with: ash jobs edit",
                    ));
                }
                check_gap(timing.as_ref().unwrap_or(&old.timing))?;
                let (mut inherited, had_grants) = (author.inherited.clone(), !old.work.grants.is_empty());
                let (strict, masker) = (author.settings.tools.strict, Masker::knowing(author.settings.known_keys()));
                let job = self.change(&id, move |job| {
                    if let Some(timing) = timing {
                        job.next_run =
                            timing.next_after(Timestamp::now(), &job.zone()).filter(|_| job.paused.is_none());
                        job.timing = timing;
                    }
                    let work = &mut job.work;
                    inherited.tainted |= work.inherited.as_ref().is_some_and(|earlier| earlier.tainted);
                    (work.prompt, work.inherited) = (prompt.unwrap_or(work.prompt.clone()), Some(inherited));
                    work.env.extend(strict.then(|| ("ASH_STRICT".into(), "1".into())));
                    work.grants.clear();
                    snapshot::mask(work, &masker);
                });
                echo(job.await?.describe() + if had_grants { "; its grants were dropped" } else { "" })
            }
        }
    }
}

fn modest(cron: &str) -> Result<Timing, JobError> {
    let timing = Timing::cron(cron)?;
    check_gap(&timing).map(|()| timing)
}

fn check_gap(timing: &Timing) -> Result<(), JobError> {
    if timing.shortest_gap().is_some_and(|gap| gap < SHORTEST_GAP) {
        return Err(JobError::Limit(
            "a model may schedule at most every 15 minutes; the user can do more with: ash jobs add",
        ));
    }
    Ok(())
}

fn explain(job: &Job) -> String {
    let purpose = job.work.purpose.as_ref().map(|purpose| format!("; purpose: {purpose:?}")).unwrap_or_default();
    format!("{}; in {}; prompt: {:?}{purpose}", job.describe(), job.work.cwd.display(), job.work.prompt)
}
