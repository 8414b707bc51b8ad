//! The scheduling tools and `run_sub_agent`, as the model sees them.

use serde::Deserialize;

use super::{
    CallError, Outcome, Parsed,
    definition::{Tool, one_of, string},
};
use crate::{
    domain::{Job, JobState},
    jobs::{Author, JobError, Jobs, for_model},
    policy::{Intent, JobAction, JobChange, NewJob},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Future {
    prompt: String,
    when: String,
    cwd: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recurring {
    prompt: String,
    cron: String,
    cwd: Option<String>,
    purpose: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manage {
    action: String,
    id: Option<String>,
    cron: Option<String>,
    prompt: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Delegate {
    prompt: String,
}

pub fn scheduling() -> [Tool; 3] {
    let actions = one_of("action", &["list", "cancel", "modify", "explain"]);
    [
        Tool::new(
            "schedule_future_prompt",
            "Run a prompt later, for the user's inbox. when: 'in 20 minutes', 'tomorrow 9am' or '2027-03-01 17:30'.",
            [string("prompt"), string("when"), string("cwd?")],
            |Future { prompt, when, cwd }| create(prompt, None, Some(when), cwd, None),
        ),
        Tool::new(
            "schedule_recurring_prompt",
            "Run a prompt on a five-field cron schedule.",
            [string("prompt"), string("cron"), string("cwd?"), string("purpose?")],
            |Recurring { prompt, cron, cwd, purpose }| create(prompt, Some(cron), None, cwd, purpose),
        ),
        Tool::new(
            "manage_recurring_jobs",
            "Manage scheduled prompts.",
            [actions, string("id?"), string("cron?"), string("prompt?")],
            manage,
        ),
    ]
}

pub fn delegation() -> Tool {
    let description = "Give a helper a self-contained, read-only task. Several can run at once.";
    Tool::new("run_sub_agent", description, [string("prompt")], |Delegate { prompt }| {
        Ok(Parsed { summary: format!("sub-agent: {prompt}"), intent: Intent::Delegate(prompt) })
    })
}

fn given(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// Each part that is given, for the user who must approve it.
fn parts(parts: &[(&str, &Option<String>)]) -> String {
    parts.iter().filter_map(|(name, value)| Some(format!(" {name}={:?}", value.as_ref()?))).collect()
}

fn create(
    prompt: String,
    cron: Option<String>,
    when: Option<String>,
    cwd: Option<String>,
    purpose: Option<String>,
) -> Result<Parsed, CallError> {
    let (cwd, purpose) = (given(cwd), given(purpose));
    let summary = format!(
        "schedule {prompt:?}{}",
        parts(&[("cron", &cron), ("when", &when), ("cwd", &cwd), ("purpose", &purpose)])
    );
    Ok(Parsed {
        summary,
        intent: Intent::Job(JobAction::Create(NewJob { prompt, cron, when, cwd: cwd.map(Into::into), purpose })),
    })
}

fn manage(Manage { action, id, cron, prompt }: Manage) -> Result<Parsed, CallError> {
    let (id, cron, prompt) = (given(id), given(cron), given(prompt));
    let summary = format!("{action} jobs{}", parts(&[("id", &id), ("cron", &cron), ("prompt", &prompt)]));
    let action = match (action.as_str(), id) {
        ("list", _) => JobAction::List,
        ("cancel", Some(id)) => JobAction::Cancel(id),
        ("explain", Some(id)) => JobAction::Explain(id),
        ("modify", Some(id)) if cron.is_some() || prompt.is_some() => JobAction::Modify(JobChange { id, cron, prompt }),
        _ => {
            return Err(CallError::Invalid(
                "action is list, or cancel or explain with an id, or modify with an id and a cron or prompt",
            ));
        }
    };
    Ok(Parsed { summary, intent: Intent::Job(action) })
}

pub async fn run(action: JobAction, jobs: &Jobs, author: &Author<'_>) -> Result<Outcome, JobError> {
    // After a change, the user is told what was stored.
    let echo = |said: String| Outcome::new(&said, false).with_note(said);
    Ok(match action {
        JobAction::List => {
            let all = jobs.list().await?;
            let live: Vec<_> = all.iter().filter(|job| job.state() != JobState::Done).map(explain).collect();
            let text = if live.is_empty() { "There are no jobs.".into() } else { live.join("\n") };
            Outcome::capped(text.as_bytes(), author.settings.tools.output_max)
        }
        JobAction::Explain(id) => Outcome::ok(explain(&jobs.get(&id).await?)),
        JobAction::Cancel(id) => echo(format!("removed job {}", jobs.remove(&id).await?.id)),
        JobAction::Create(new) => echo(for_model::create(jobs, new, author).await?),
        JobAction::Modify(change) => echo(for_model::modify(jobs, change, author).await?),
    })
}

fn explain(job: &Job) -> String {
    let purpose = job.work.purpose.as_ref().map(|purpose| format!("; purpose: {purpose:?}")).unwrap_or_default();
    format!("{}; in {}; prompt: {:?}{purpose}", job.describe(), job.work.cwd.display(), job.work.prompt)
}
