//! `ash.v1.Jobs`.

use ash_proto::v1::{self as proto, job_settings, jobs_server::Jobs};
use jiff::Timestamp;
use tokio::task::block_in_place;
use tonic::{Request, Response, Status};

use super::{Api, Reply, Rows, convert, rows};
use crate::{
    config::{Settings, Target},
    context::{Prompted, Schema},
    domain,
    domain::{Job, Timing, Work},
    failure::Failure,
    jobs::{Changes, JobError, Stored, When, zone_name},
};

const MAX_COMING: u32 = 1000;

#[tonic::async_trait]
impl Jobs for Api {
    type ListStream = Rows<proto::Job>;
    type LogStream = Rows<proto::JobRun>;

    async fn add(&self, request: Request<proto::AddJobRequest>) -> Reply<proto::StoredJob> {
        let proto::AddJobRequest { question, settings: changes } = request.into_inner();
        let start = question.ok_or_else(|| Status::invalid_argument("question is missing"))?;
        let (settings, mut notices) = (self.settings_to_change(start.caller)?, Vec::new());
        let (mut model, prompt_file) = (convert::given(start.model), start.prompt.map(convert::prompt));
        if let Some(call) = &prompt_file {
            let prompted = Prompted::open(call.clone(), &settings, &self.services.store).await?;
            model = model.or_else(|| prompted.model(&mut notices));
        }
        let target = self.target_for_job(&settings, model.as_deref(), &mut notices).await?;
        let cwd = settings.caller.cwd.clone();
        let work = Work {
            prompt: start.words,
            prompt_file,
            system: start.system,
            controls: convert::controls(start.controls)?,
            schema: start
                .schema
                .map(|bytes| Schema::parse(&bytes).map(|schema| schema.value.to_string()))
                .transpose()?,
            attachments: start.attachments.iter().map(|file| cwd.join(&file.name)).collect(),
            conversation: match start.conversation {
                Some(proto::start::Conversation::Named(name)) => convert::given(name),
                _ => None,
            },
            check: convert::given(start.check),
            no_tools: start.no_tools,
            no_save: start.no_save,
            no_redact: start.no_redact,
            grants: convert::grants(&start.grants)?,
            cwd,
            umask: settings.caller.umask(),
            ..Work::default()
        };
        let mut added = self.services.jobs.add(&settings, &target, work, changes.unwrap_or_default().into()).await?;
        added.notices.extend(notices);
        Ok(stored(added))
    }

    async fn edit(&self, request: Request<proto::EditJobRequest>) -> Reply<proto::StoredJob> {
        let proto::EditJobRequest {
            caller,
            id,
            settings: changes,
            prompt,
            model,
            grants,
            replace_grants,
            controls,
            check,
        } = request.into_inner();
        let (settings, grants) =
            (self.settings_to_change(caller)?, replace_grants.then(|| convert::grants(&grants)).transpose()?);
        let (mut target, mut notices) = (None, Vec::new());
        if let Some(model) = model {
            target = Some(self.target_for_job(&settings, Some(&model), &mut notices).await?);
        }
        let changes = Changes {
            prompt,
            target,
            grants,
            check,
            controls: convert::controls(controls)?,
            ..changes.unwrap_or_default().into()
        };
        let mut edited = self.services.jobs.edit(&id, &settings, changes).await?;
        edited.notices.extend(notices);
        Ok(stored(edited))
    }

    async fn list(&self, _: Request<proto::ListJobsRequest>) -> Reply<Self::ListStream> {
        let jobs = self.services.jobs.list().await?;
        rows(block_in_place(|| Vec::from_iter(jobs.into_iter().map(job))).into_iter())
    }

    async fn show(&self, request: Request<proto::JobRef>) -> Reply<proto::Job> {
        Ok(Response::new(job(self.services.jobs.get(&request.get_ref().id).await?)))
    }

    async fn pause(&self, request: Request<proto::JobRef>) -> Reply<proto::Job> {
        let id = self.job_to_change(request)?;
        Ok(Response::new(job(self.services.jobs.pause(&id).await?)))
    }

    async fn resume(&self, request: Request<proto::JobRef>) -> Reply<proto::Job> {
        let id = self.job_to_change(request)?;
        Ok(Response::new(job(self.services.jobs.resume(&id).await?)))
    }

    async fn run(&self, request: Request<proto::JobRef>) -> Reply<proto::Job> {
        let id = self.job_to_change(request)?;
        Ok(Response::new(job(self.scheduler.run_now(&id).await?)))
    }

    async fn remove(&self, request: Request<proto::JobRef>) -> Reply<proto::Job> {
        let id = self.job_to_change(request)?;
        Ok(Response::new(job(self.services.jobs.remove(&id).await?)))
    }

    async fn log(&self, request: Request<proto::JobLogRequest>) -> Reply<Self::LogStream> {
        let job = self.services.jobs.get(&request.get_ref().id).await?;
        let log = self.services.store.job_log(job.id.clone(), request.get_ref().limit).await?;
        rows(log.into_iter().map(move |row| proto::JobRun {
            due: job.local(row.due),
            slots: row.slots,
            manual: row.slots == 0,
            status: row.status.to_string(),
            detail: row.detail,
            conversation: row.conversation,
        }))
    }

    async fn next(&self, request: Request<proto::NextTimesRequest>) -> Reply<proto::Times> {
        block_in_place(|| {
            let proto::NextTimesRequest { caller, cron, tz, after, count } = request.into_inner();
            if count > MAX_COMING {
                return Err(Status::invalid_argument(format!("--count is at most {MAX_COMING}")));
            }
            let (zone, _) = zone_name(tz.as_deref(), &convert::caller(caller)?)?;
            let (timing, now) = (Timing::cron(&cron).map_err(JobError::from)?, Timestamp::now());
            let after =
                after.map_or(Ok(now), |text| domain::parse_moment(&text, now, &zone)).map_err(JobError::from)?;
            let coming = std::iter::successors(timing.next_after(after, &zone), |&time| timing.next_after(time, &zone));
            let times = coming
                .take(count as usize)
                .map(|time| format!("{:.0}", time.display_with_offset(zone.to_offset(time))));
            Ok(Response::new(proto::Times { times: times.collect() }))
        })
    }
}

impl Api {
    async fn target_for_job(
        &self,
        settings: &Settings,
        model: Option<&str>,
        notices: &mut Vec<String>,
    ) -> Result<Target, Failure> {
        let mut chosen = self.services.targets.choose(settings, model, notices).await?;
        self.services.targets.inspect(&mut chosen, settings)?;
        Ok(chosen.target)
    }

    fn job_to_change(&self, request: Request<proto::JobRef>) -> Result<String, Status> {
        let proto::JobRef { id, caller } = request.into_inner();
        self.allow_change(caller).map(|()| id)
    }
}

impl From<proto::JobSettings> for Changes {
    fn from(settings: proto::JobSettings) -> Self {
        let when = settings.when.map(|when| match when {
            job_settings::When::Cron(text) => When::Cron(text),
            job_settings::When::Every(text) => When::Every(text),
            job_settings::When::At(text) => When::At(text),
        });
        Self {
            when,
            tz: settings.tz,
            skip_missed: settings.skip_missed,
            notify_if: settings.notify_if,
            ..Self::default()
        }
    }
}

impl From<JobError> for Status {
    fn from(error: JobError) -> Self {
        let message = ash_shared::terminal_text::shorten(&error.to_string(), 1500);
        match error {
            JobError::Store(error) => error.into(),
            JobError::Config(error) => error.into(),
            JobError::Unknown(_) => Self::not_found(message),
            JobError::Limit(_) => Self::resource_exhausted(message),
            JobError::Timing(_) | JobError::NoFolder(_) | JobError::NotAFile(_) | JobError::Invalid(_) => {
                Self::invalid_argument(message)
            }
        }
    }
}

fn stored(Stored { job: stored, notices }: Stored) -> Response<proto::StoredJob> {
    Response::new(proto::StoredJob { job: Some(job(stored)), notices })
}

fn job(job: Job) -> proto::Job {
    proto::Job {
        schedule: if job.timing.is_once() {
            format!(
                "once, at {}",
                job.timing
                    .next_after(Timestamp::UNIX_EPOCH, &job.zone())
                    .map(|time| job.local(time))
                    .unwrap_or_default()
            )
        } else {
            job.timing.describe()
        },
        expression: job.timing.source(),
        next_run: job.next_run.map(|time| job.local(time)),
        state: job.state().to_string(),
        missed: if job.skip_missed { "skip" } else { "run-once" }.into(),
        cwd: job.work.cwd.to_string_lossy().into(),
        model: job.work.env.get("AI_MODEL").cloned().unwrap_or_default(),
        grants: domain::Effect::names(&job.work.grants),
        tainted: job.work.inherited.is_some_and(|inherited| inherited.tainted),
        controls: Some(job.work.controls.into()),
        id: job.id,
        tz: job.tz,
        note: job.paused,
        prompt: job.work.prompt,
        prompt_file: job.work.prompt_file.map(|call| call.name),
        purpose: job.work.purpose,
        notify_if: job.work.notify_if,
        check: job.work.check,
    }
}
