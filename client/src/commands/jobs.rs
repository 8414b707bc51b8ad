//! `ash jobs`.

use ash_proto::v1::{
    AddJobRequest, EditJobRequest, Job, JobLogRequest, JobRef, JobSettings, ListJobsRequest, NextTimesRequest, Start,
    StoredJob, job_settings::When, jobs_client::JobsClient, start::Conversation,
};
use ash_shared::terminal_text::{reveal, shorten};
use clap::{ArgGroup, Args, Subcommand};

use super::ask;
use crate::{
    caller, connect,
    error::Error,
    flags::{self, ControlFlags, EFFECTS, Format, RunFlags},
    output,
    render::listing::{self, Order, local_time},
};

#[derive(Debug, Subcommand)]
pub enum Jobs {
    /// Schedule a prompt, and print the job's id
    #[command(group = ArgGroup::new("schedule").args(["cron", "every", "at"]).required(true))]
    Add {
        #[command(flatten)]
        schedule: Schedule,
        #[command(flatten)]
        run: RunFlags,
        /// Continue this conversation with each run, rather than start afresh
        #[arg(short = 's', long, value_name = "NAME")]
        conversation: Option<String>,
        /// The prompt
        #[arg(trailing_var_arg = true)]
        words: Vec<String>,
    },
    /// List jobs
    List(Format),
    /// Show one job
    Show {
        /// Its id
        id: String,
        #[command(flatten)]
        format: Format,
    },
    /// Change a job's schedule, prompt, model, model settings, grants or check
    Edit {
        /// Its id
        id: String,
        #[command(flatten)]
        schedule: Schedule,
        /// Another model
        #[arg(short, long, value_name = "[PROVIDER/]MODEL")]
        model: Option<String>,
        #[command(flatten)]
        controls: ControlFlags,
        /// Replace its grants
        #[arg(long, value_name = "EFFECT", value_delimiter = ',', ignore_case = true, value_parser = EFFECTS)]
        grant: Vec<String>,
        /// Drop its grants
        #[arg(long, conflicts_with = "grant")]
        no_grants: bool,
        /// Replace its check
        #[arg(long, value_name = "COMMAND", value_parser = flags::command)]
        check: Option<String>,
        /// Drop its check
        #[arg(long, conflicts_with = "check")]
        no_check: bool,
        /// A new prompt
        #[arg(trailing_var_arg = true)]
        words: Vec<String>,
    },
    /// Stop running a job, but keep it
    Pause(Id),
    /// Run a paused job again, from the next time that it is due
    Resume(Id),
    /// Run a job now, in the background
    Run(Id),
    /// Delete jobs and their logs
    Rm {
        /// Their ids
        #[arg(required = true)]
        ids: Vec<String>,
    },
    /// List each time that a job was due, and what came of it
    Log {
        /// Its id
        id: String,
        /// List at most this many rows [default: 20 on a terminal, else all]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
        #[command(flatten)]
        format: Format,
    },
    /// Print the coming times of a cron expression
    Next {
        /// Five fields, or @daily and the like
        #[arg(long, value_name = "EXPR")]
        cron: String,
        /// The time zone [default: yours]
        #[arg(long, value_name = "ZONE")]
        tz: Option<String>,
        /// Start from this time [default: now]
        #[arg(long, value_name = "TIME")]
        after: Option<String>,
        /// How many
        #[arg(long, value_name = "N", default_value_t = 5)]
        count: u32,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(Debug, Args)]
pub struct Id {
    /// The job's id
    id: String,
}

#[derive(Debug, Args)]
pub struct Schedule {
    /// Five cron fields, such as '0 9 * * 1-5', or @daily and the like
    #[arg(long, value_name = "EXPR", conflicts_with_all = ["every", "at"])]
    cron: Option<String>,
    /// A duration, such as 90m
    #[arg(long, value_name = "DURATION", conflicts_with = "at")]
    every: Option<String>,
    /// One time: 17:30, 'tomorrow 9am', 'in 20 minutes', '2027-03-01 09:00'
    #[arg(long, value_name = "WHEN")]
    at: Option<String>,
    /// The time zone [default: yours]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// What becomes of runs that fall due while the machine is off [default: run-once]
    #[arg(long, ignore_case = true, value_parser = ["run-once", "skip"])]
    missed: Option<String>,
    /// Stay quiet unless this holds
    #[arg(long, value_name = "CONDITION")]
    notify_if: Option<String>,
}

impl From<Schedule> for JobSettings {
    fn from(Schedule { cron, every, at, tz, missed, notify_if }: Schedule) -> Self {
        let when = cron.map(When::Cron).or(every.map(When::Every)).or(at.map(When::At));
        Self { when, tz, skip_missed: missed.map(|missed| missed.eq_ignore_ascii_case("skip")), notify_if }
    }
}

pub async fn execute(command: Jobs) -> Result<(), Error> {
    let mut client = JobsClient::new(connect::daemon().await?);
    match command {
        Jobs::Add { schedule, run, conversation, words } => {
            let mut question = Start {
                words: words.join(" "),
                conversation: conversation.map(Conversation::Named),
                ..ask::start(&run)?
            };
            question.attachments.iter_mut().for_each(|file| file.content.clear());
            let stored =
                client.add(AddJobRequest { question: Some(question), settings: Some(schedule.into()) }).await?;
            output::line(&announce(stored.into_inner()).id)?;
        }
        Jobs::Edit { id, schedule, model, controls, grant, no_grants, check, no_check, words } => {
            let (caller, settings, prompt) = (
                Some(caller::describe()?),
                Some(schedule.into()),
                Some(words.join(" ")).filter(|words| !words.is_empty()),
            );
            let controls = Some((&controls).into());
            let replace_grants = no_grants || !grant.is_empty();
            announce(
                client
                    .edit(EditJobRequest {
                        caller,
                        id,
                        settings,
                        prompt,
                        model,
                        grants: grant,
                        replace_grants,
                        controls,
                        check: if no_check { Some(String::new()) } else { check },
                    })
                    .await?
                    .into_inner(),
            );
        }
        Jobs::List(format) => {
            let jobs = listing::collect(client.list(ListJobsRequest {}).await?).await?;
            listing::print(&jobs, format, "there are no jobs", ["ID", "NEXT RUN", "SCHEDULE", "PROMPT"], |job| {
                [
                    job.id.clone(),
                    job.next_run.as_deref().map_or(job.state.clone(), local_time),
                    job.schedule.clone(),
                    shorten(
                        &(job.prompt_file.as_ref().map(|name| format!("-p {name} ")).unwrap_or_default() + &job.prompt),
                        60,
                    ),
                ]
            })?;
        }
        Jobs::Show { id, format } => show(&client.show(job(id)).await?.into_inner(), format)?,
        Jobs::Pause(Id { id }) => output::notice(&summary(client.pause(job(id)).await?.get_ref())),
        Jobs::Resume(Id { id }) => output::notice(&summary(client.resume(job(id)).await?.get_ref())),
        Jobs::Run(Id { id }) => output::notice(&format!(
            "job {} has started; its answer goes to: ash inbox",
            client.run(job(id)).await?.get_ref().id
        )),
        Jobs::Rm { ids } => {
            for id in ids {
                output::notice(&format!("removed job {}", client.remove(job(id)).await?.get_ref().id));
            }
        }
        Jobs::Log { id, limit, format } => {
            let rows = listing::limited(limit, format, Order::NewestLast, async |limit| {
                client.log(JobLogRequest { id, limit }).await
            })
            .await?;
            listing::print(
                &rows,
                format,
                "it has not been due yet",
                ["DUE", "STATUS", "SLOTS", "CONVERSATION", "DETAIL"],
                |row| {
                    let slots = if row.manual { "by hand".into() } else { row.slots.to_string() };
                    [local_time(&row.due), row.status.clone(), slots, row.conversation().into(), row.detail.clone()]
                },
            )?;
        }
        Jobs::Next { cron, tz, after, count, format } => {
            let times = client
                .next(NextTimesRequest { caller: Some(caller::describe()?), cron, tz, after, count })
                .await?
                .into_inner()
                .times;
            if format.json { output::json(&times) } else { times.iter().try_for_each(|time| output::line(time)) }?;
        }
    }
    Ok(())
}

fn announce(StoredJob { job, notices }: StoredJob) -> Job {
    let job = job.unwrap_or_default();
    [summary(&job)].iter().chain(&notices).for_each(|notice| output::notice(notice));
    job
}

fn summary(job: &Job) -> String {
    let next = job.next_run.as_ref().map_or(job.state.clone(), |time| format!("next run {time}"));
    format!("job {}: {} ({}); {next}", job.id, job.schedule, job.tz)
}

fn show(job: &Job, format: Format) -> Result<(), Error> {
    if format.json {
        return output::json(job);
    }
    let (grants, tainted) = (job.grants.join(", "), if job.tainted { "yes" } else { "" });
    let controls = job.controls.clone().unwrap_or_default();
    let temperature = controls.temperature.map(|it| it.to_string()).unwrap_or_default();
    let max_tokens = controls.max_tokens.map(|it| it.to_string()).unwrap_or_default();
    let fields = [
        ("paused", job.note()),
        ("prompt", &job.prompt),
        ("prompt file", job.prompt_file()),
        ("purpose", job.purpose()),
        ("notify if", job.notify_if()),
        ("folder", &job.cwd),
        ("model", &job.model),
        ("effort", controls.effort()),
        ("temperature", &temperature),
        ("max tokens", &max_tokens),
        ("missed", &job.missed),
        ("grants", &grants),
        ("check", job.check()),
        ("tainted", tainted),
    ];
    let lines = fields
        .iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| format!("\n{name}: {}", reveal(value)));
    output::line(&(summary(job) + &lines.collect::<String>()))
}

fn job(id: String) -> JobRef {
    JobRef { id, caller: Some(caller::variables()) }
}
