//! Runs a claimed slot, delivers its answer and records how it ended.

use std::{fs::File, io::Read, sync::Arc};

use ash_shared::MAX_STDIN_BYTES;
use jiff::Timestamp;
use tokio::task::block_in_place;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::Scheduler;
use crate::{
    context::{Continuation, Input},
    domain::{Job, RunStatus},
    failure::Failure,
    jobs::JobError,
    limit::Priority,
    mask::Masker,
    runs::Ended,
    store::{Claim, LogRow, StoreError},
    turn::{Asker, Check, Keeping, Options, RunRequest},
};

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
                    scheduler.deliver(&job, &unstarted(RunStatus::Skipped, "its time was missed")).await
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
        let mut recorded = Ok(());
        for Claim { job, row } in self.store.running_jobs().await? {
            if let Some(row) = row.filter(|row| rows.contains(row)) {
                let ended = unstarted(RunStatus::Interrupted, "the daemon died during this run. It is not run again");
                recorded = recorded.and(self.conclude(&job, row, ended).await);
            }
        }
        recorded
    }

    async fn run(&self, job: &Job) -> Ended {
        let _room = self.room.acquire().await;
        // It may have been removed or changed while it waited for room.
        match self.jobs.get(&job.id).await.map_err(Unstarted::from).and_then(|job| self.request(&job)) {
            Ok(request) => self.runs.run_job(request, job.id.clone()).await,
            Err(error) => unstarted(RunStatus::Failed, &error.to_string()),
        }
    }

    fn request(&self, job: &Job) -> Result<RunRequest, Unstarted> {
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
        let options = Options {
            // The caller's pin decides. Naming one here keeps the prompt file's from being considered.
            model: work.env.get("AI_MODEL").cloned(),
            controls: work.controls,
            tools: !work.no_tools,
            grants: work.grants,
            check: work.check.map(|command| Check { command, failed_with: None }),
            wants_yes_or_no: false,
            redact: !work.no_redact,
            priority: Priority::Background,
            keeping: if work.no_save { Keeping::Discard } else { Keeping::Save },
        };
        let input = Input {
            prompt: work.prompt_file,
            words: work.prompt,
            stdin: Vec::new(),
            files: block_in_place(|| work.attachments.into_iter().map(read).collect::<Result<_, Unstarted>>())?,
            schema: work.schema.map(String::into_bytes),
            system: work.system,
            task,
            is_retry: false,
        };
        Ok(RunRequest {
            caller: self.jobs.caller(job),
            asker: Asker::Job { id: job.id.clone(), inherited: work.inherited },
            input,
            conversation: work.conversation.map_or(Continuation::Fresh, Continuation::Named),
            options,
        })
    }

    /// The answer is delivered first: a crash in between then repeats a notice, and loses nothing.
    async fn conclude(&self, job: &Job, row: i64, mut ended: Ended) -> Result<(), StoreError> {
        // A copy, to foresee what recording the run will do to the job as it is by now.
        if let Ok(mut counted) = self.jobs.get(&job.id).await
            && counted.count_run(ended.status)
        {
            let why = counted.paused.unwrap_or_default();
            ended.notes.push(format!("the job is paused, as {why}. To go on: ash jobs resume {}", job.id));
        }
        let said = ended.answer.trim_matches(|c: char| !c.is_alphanumeric());
        let all_clear = job.work.notify_if.is_some() && said.eq_ignore_ascii_case(ALL_CLEAR);
        // In doubt, such as after a refused call, the user hears of it.
        let quiet = all_clear && ended.status == RunStatus::Ok && !ended.hampered;
        let delivered = if quiet { Ok(()) } else { self.deliver(job, &ended).await };
        let detail = match &delivered {
            Ok(()) | Err(StoreError::Postponed(_)) => ended.failure.unwrap_or_default(),
            Err(error) => format!("not delivered: {error}"),
        };
        let status = if quiet { RunStatus::Quiet } else { ended.status };
        let end = LogRow { conversation: ended.conversation, ..LogRow::new(Timestamp::now(), 0, status, &detail) };
        self.store.finish_job_run(job.id.clone(), ended.run, row, end).await.and(delivered)
    }

    async fn deliver(&self, job: &Job, ended: &Ended) -> Result<(), StoreError> {
        let file = job.work.prompt_file.as_ref().map(|call| format!("-p {} ", call.name)).unwrap_or_default();
        let prompt = file + &Masker::default().unless(job.work.no_redact).stored(&job.work.prompt).text;
        self.inbox.file(ended.item(Some(&job.id), prompt.trim()), Some(self.jobs.caller(job))).await?.await;
        Ok(())
    }
}

fn unstarted(status: RunStatus, why: &str) -> Ended {
    Ended { status, failure: Some(why.into()), ..Ended::default() }
}
