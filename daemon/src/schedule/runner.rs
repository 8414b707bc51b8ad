//! Runs a claimed slot, delivers its answer and records how it ended.

use std::{fs::File, io::Read, sync::Arc};

use ash_shared::MAX_STDIN_BYTES;
use jiff::Timestamp;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Scheduler;
use crate::{
    context::{Continuation, Input},
    domain::Job,
    failure::Failure,
    jobs::JobError,
    limit::Priority,
    mask::Masker,
    runs::Ended,
    store::{Claim, LogRow, StoreError},
    turn::{Lineage, Request},
};

const MAX_FAILURES: u32 = 5;
const ALL_CLEAR: &str = "ALL CLEAR";

/// Why a job's run did not begin.
#[derive(Debug, thiserror::Error)]
enum Unstarted {
    #[error(transparent)]
    Job(#[from] JobError),
    #[error(transparent)]
    Input(#[from] Failure),
}

impl Scheduler {
    pub(super) fn launch(self: &Arc<Self>, Claim { job, row }: Claim, admission: TaskTrackerToken) {
        let scheduler = self.clone();
        tokio::spawn(async move {
            let recorded = match row {
                Some(row) => scheduler.conclude(&job, row, scheduler.run(&job).await).await,
                // Its only slot was skipped, and the user is waiting for it.
                None if job.timing.is_once() => {
                    scheduler.deliver(&job, &unstarted("skipped", "its time was missed")).await
                }
                None => Ok(()),
            };
            if let Err(error) = recorded {
                log!(error, "jobs.not_recorded", job = job.id, %error);
            }
            drop(admission);
        });
    }

    /// Records as interrupted those of these rows of the log that never ended.
    pub async fn report_lost(&self, rows: &[i64]) -> Result<(), StoreError> {
        for Claim { job, row } in self.store.running_jobs().await? {
            if let Some(row) = row.filter(|row| rows.contains(row)) {
                let ended = unstarted("interrupted", "the daemon died during this run. It is not run again");
                self.conclude(&job, row, ended).await?;
            }
        }
        Ok(())
    }

    async fn run(&self, job: &Job) -> Ended {
        let _room = self.room.acquire().await;
        // It may have been removed or changed while it waited for room.
        match self.jobs.get(&job.id).await.map_err(Unstarted::from).and_then(|job| self.request(&job)) {
            Ok(request) => self.runs.run_job(request, job.id.clone()).await,
            Err(error) => unstarted("failed", &error.to_string()),
        }
    }

    fn request(&self, job: &Job) -> Result<Request, Unstarted> {
        let work = job.work.clone();
        let read = |path: std::path::PathBuf| {
            let mut content = Vec::new();
            let file = path.is_file().then(|| File::open(&path).ok()).flatten();
            file.and_then(|file| file.take(MAX_STDIN_BYTES as u64 + 1).read_to_end(&mut content).ok())
                .ok_or_else(|| JobError::NotAFile(path.clone()))?;
            if content.len() > MAX_STDIN_BYTES {
                return Err(Failure::TooLarge { what: path.display().to_string(), limit: MAX_STDIN_BYTES }.into());
            }
            Ok((path.to_string_lossy().into(), content))
        };
        let mut task =
            vec!["This is a scheduled run, with nobody there to reply. Your answer goes to the user's inbox.".into()];
        if let Some(condition) = work.notify_if {
            let otherwise = format!("If it does not hold, reply with exactly: {ALL_CLEAR}");
            task.extend(["They want to hear only if this holds:".into(), condition, otherwise]);
        }
        Ok(Request {
            // As a flag, or the prompt file's model would beat the one that the job was made with.
            model: work.prompt_file.as_ref().and(work.env.get("AI_MODEL").cloned()),
            input: Input {
                prompt: work.prompt_file,
                words: work.prompt,
                stdin: Vec::new(),
                files: work.attachments.into_iter().map(read).collect::<Result<_, Unstarted>>()?,
                schema: work.schema.map(String::into_bytes),
                system: work.system,
                task,
            },
            redact: !work.no_redact,
            priority: Priority::Background,
            conversation: work.conversation.map_or(Continuation::Fresh, Continuation::Named),
            tools: !work.no_tools,
            grants: work.grants,
            save: !work.no_save,
            lineage: Lineage { job: Some(job.id.clone()), inherited: work.inherited },
            ..Request::new(self.jobs.caller(job))
        })
    }

    /// The answer is delivered first: a crash in between then repeats a notice, and loses nothing.
    async fn conclude(&self, job: &Job, row: i64, mut ended: Ended) -> Result<(), StoreError> {
        let failed = !matches!(ended.status, "ok" | "interrupted");
        let failures = if failed {
            job.failures + 1
        } else if ended.status == "ok" {
            0
        } else {
            job.failures
        };
        let pause =
            (failures >= MAX_FAILURES && !job.timing.is_once()).then(|| format!("it failed {failures} times in a row"));
        ended.notes.extend(
            pause.iter().map(|why| format!("the job is paused, as {why}. To go on: ash jobs resume {}", job.id)),
        );
        // In doubt, such as after a refused call, the user hears of it.
        let said = ended.answer.trim_matches(|c: char| !c.is_alphanumeric());
        let quiet = job.work.notify_if.is_some()
            && ended.status == "ok"
            && said.eq_ignore_ascii_case(ALL_CLEAR)
            && !ended.notes.iter().any(|note| note.contains("refused"));
        let delivered = if quiet { Ok(()) } else { self.deliver(job, &ended).await };
        let detail = delivered
            .as_ref()
            .err()
            .map(|error| format!("not delivered: {error}"))
            .or(ended.failure)
            .unwrap_or_default();
        let end = LogRow {
            conversation: ended.conversation,
            ..LogRow::new(Timestamp::now(), 0, if quiet { "quiet" } else { ended.status }, &detail)
        };
        let change = move |job: &mut Job| {
            job.failures = failures;
            if pause.is_some() {
                (job.paused, job.next_run) = (pause, None);
            }
        };
        self.store.finish_job_run(job.id.clone(), row, end, change).await.and(delivered)
    }

    async fn deliver(&self, job: &Job, ended: &Ended) -> Result<(), StoreError> {
        let file = job.work.prompt_file.as_ref().map(|call| format!("-p {} ", call.name)).unwrap_or_default();
        let prompt = file + &Masker::default().unless(job.work.no_redact).stored(&job.work.prompt).text;
        self.inbox.deliver(&self.jobs.caller(job), ended.item(Some(&job.id), prompt.trim())).await
    }
}

fn unstarted(status: &'static str, why: &str) -> Ended {
    Ended { status, failure: Some(why.into()), ..Ended::default() }
}
