//! Creating, changing and removing jobs. `schedule` runs them.

mod author;
mod error;
pub mod for_model;
mod snapshot;

use ash_shared::home::Home;
pub use author::Author;
pub use error::JobError;
use jiff::{Timestamp, tz::TimeZone};
use tokio::{sync::Notify, task::block_in_place};

use crate::{
    config::{Caller, Settings, Target, address_variables},
    domain::{self, Controls, Effects, Job, JobState, Timing, Work, find_zone},
    mask::Masker,
    store::{JobLimits, Store},
};

const LIMITS: JobLimits = JobLimits { in_all: 20_000, by_models: 50 };
const TOO_MANY: JobError =
    JobError::Limit("there are too many jobs (20000 in all, 50 made by a model). Remove some with: ash jobs rm");
const MAX_PROMPT_BYTES: usize = 64 << 10;

pub enum When {
    Cron(String),
    Every(String),
    At(String),
}

/// `None` leaves a part as it is, or for a new job at its default.
#[derive(Default)]
pub struct Changes {
    pub when: Option<When>,
    pub tz: Option<String>,
    pub skip_missed: Option<bool>,
    pub prompt: Option<String>,
    pub grants: Option<Effects>,
    pub controls: Controls,
    /// Empty removes the condition.
    pub notify_if: Option<String>,
    /// Empty removes it.
    pub check: Option<String>,
    /// The job takes on the settings that reach it.
    pub target: Option<Target>,
}

pub struct Stored {
    pub job: Job,
    pub notices: Vec<String>,
}

impl When {
    fn timing(&self, zone: &TimeZone) -> Result<Timing, JobError> {
        let mut timing = match self {
            Self::Cron(expression) => Timing::cron(expression)?,
            Self::Every(duration) => Timing::every(duration, Timestamp::now())?,
            Self::At(time) => Timing::at(time, Timestamp::now(), zone)?,
        };
        // The next run is stored in milliseconds. A finer slot would come after its stored self, and count twice.
        if let Timing::Every { anchor: time, .. } | Timing::At { time, .. } = &mut timing {
            *time = Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(*time);
        }
        Ok(timing)
    }
}

/// The zone that was asked for, else the caller's, with the name to store.
pub fn zone_name(asked: Option<&str>, caller: &Caller) -> Result<(TimeZone, String), JobError> {
    let zone = asked.map_or_else(|| Ok(caller.zone()), find_zone)?;
    let unnamed =
        asked.or(Some(caller.time_zone.as_str()).filter(|name| find_zone(name).is_ok())).unwrap_or(Job::MACHINE_ZONE);
    let name = zone.iana_name().unwrap_or(unnamed).into();
    Ok((zone, name))
}

fn check_prompt(prompt: &str) -> Result<(), JobError> {
    match prompt.trim().len() {
        0 => {
            Err(JobError::Invalid("a job needs a prompt, as in: ash jobs add --cron '0 9 * * 1-5' is the disk filling"))
        }
        1..=MAX_PROMPT_BYTES => Ok(()),
        _ => Err(JobError::Limit("a job's prompt holds at most 64 KiB")),
    }
}

/// A job stores no secret, and a command with a mask in it would not be the user's.
fn validate_check(command: Option<&str>, work: &Work, settings: &Settings) -> Result<(), JobError> {
    let Some(command) = command.filter(|command| !command.trim().is_empty()) else { return Ok(()) };
    let masker = Masker::knowing(settings.known_keys());
    let masked = if work.no_redact { masker.keys(command.into()) } else { masker.stored(command) };
    if work.no_tools {
        Err(JobError::Invalid("a job with --no-tools changes nothing, so it cannot have a check"))
    } else if command.len() > MAX_PROMPT_BYTES {
        Err(JobError::Limit("a job's check holds at most 64 KiB"))
    } else if masked.count > 0 {
        Err(JobError::Invalid("the check holds a secret, which a job does not store. Put the command in a script"))
    } else {
        Ok(())
    }
}

/// Returns a new job's timing, its zone, and the name to store for that.
fn validate(settings: &Settings, work: &Work, changes: &Changes) -> Result<(Timing, TimeZone, String), JobError> {
    let (zone, tz) = zone_name(changes.tz.as_deref(), &settings.caller)?;
    let timing =
        changes.when.as_ref().ok_or(JobError::Invalid("a job needs --cron, --every or --at"))?.timing(&zone)?;
    if work.prompt_file.is_none() || !work.prompt.is_empty() {
        check_prompt(&work.prompt)?;
    }
    validate_check(work.check.as_deref(), work, settings)?;
    if !work.cwd.is_dir() {
        return Err(JobError::NoFolder(work.cwd.clone()));
    }
    if let Some(path) = work.attachments.iter().find(|path| !path.is_file()) {
        return Err(JobError::NotAFile(path.clone()));
    }
    Ok((timing, zone, tz))
}

pub struct Jobs {
    store: Store,
    /// Rung when a job's next run may have moved.
    changed: Notify,
    held: snapshot::HeldSecrets,
}

impl Jobs {
    pub fn new(store: Store) -> Self {
        Self { store, changed: Notify::new(), held: Default::default() }
    }

    /// Returns once a job's next run may have moved.
    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Who asks when this job runs.
    pub fn caller(&self, job: &Job) -> Caller {
        self.held.caller(job)
    }

    pub async fn list(&self) -> Result<Vec<Job>, JobError> {
        Ok(self.store.jobs().await?)
    }

    /// Fails as [`Self::add`] would.
    async fn check_new(&self, settings: &Settings, work: &Work, changes: &Changes) -> Result<(), JobError> {
        block_in_place(|| validate(settings, work, changes))?;
        if self.store.has_room_for_job(work.inherited.is_some(), LIMITS).await? { Ok(()) } else { Err(TOO_MANY) }
    }

    pub async fn add(
        &self,
        settings: &Settings,
        target: &Target,
        mut work: Work,
        changes: Changes,
    ) -> Result<Stored, JobError> {
        let (timing, zone, tz) = block_in_place(|| validate(settings, &work, &changes))?;
        let (env, secrets) = snapshot::environment(settings, target);
        (work.env, work.notify_if) = (env, changes.notify_if.filter(|condition| !condition.trim().is_empty()));
        snapshot::note_provider(&mut work, target);
        let mut notices = snapshot::mask(&mut work, &Masker::knowing(settings.known_keys()));
        // From a moment ago, so that a time that has only just passed still runs.
        let since = if timing.is_once() { Timestamp::UNIX_EPOCH } else { Timestamp::now() };
        let (id, next_run, skip_missed) =
            (domain::run_id(), timing.next_after(since, &zone), changes.skip_missed.unwrap_or(false));
        let job = Job { id, timing, tz, skip_missed, next_run, paused: None, failures: 0, work };

        notices.extend(self.key_warning(&settings.home, &job, &secrets));
        if !block_in_place(|| ash_shared::service::is_installed(&settings.home)) {
            notices.push(
                "after a reboot, jobs wait until ash is next used. To have them run anyway: ash install --service"
                    .into(),
            );
        }
        self.held.set(&job.id, secrets);
        let added = self.store.add_job(job.clone(), LIMITS).await;
        if !matches!(added, Ok(true)) {
            self.held.set(&job.id, Vec::new());
            added?;
            return Err(TOO_MANY);
        }
        self.changed.notify_one();
        Ok(Stored { job, notices })
    }

    /// Call this before the job's secrets are held, so that it sees what a new daemon would.
    fn key_warning(&self, home: &Home, job: &Job, secrets: &[(String, domain::Secret)]) -> Option<String> {
        let names: Vec<_> = secrets.iter().map(|(name, _)| name.as_str()).collect();
        let choice = || Settings::load(home, self.held.caller(job)).ok()?.choose(None).ok()?;
        let lasts = || block_in_place(choice).is_some_and(|choice| choice.missing_key.is_none());
        (!names.is_empty() && !lasts()).then(|| {
            let is_token = names.iter().any(|name| name.ends_with("AI_AUTH_TOKEN"));
            let is_its_address = |address: &&str| {
                let vendor = address.split('_').next().unwrap_or(address);
                job.work.env.contains_key(*address) && names.iter().any(|name| name.starts_with(vendor))
            };
            let address = is_token.then_some("AI_ENDPOINT").or_else(|| address_variables().find(is_its_address));
            let beside = address.map(|address| format!(", with {address},")).unwrap_or_default();
            format!(
                "{} is only in this shell, so the job holds it in memory until the daemon stops. To make it last, put \
                 it{beside} in .ash_env",
                names.join(", ")
            )
        })
    }

    pub async fn get(&self, id: &str) -> Result<Job, JobError> {
        self.store.job(id.into()).await?.ok_or_else(|| JobError::unknown(id))
    }

    /// The user's edit.
    pub async fn edit(&self, id: &str, settings: &Settings, changes: Changes) -> Result<Stored, JobError> {
        let Changes { when, tz, skip_missed, prompt, grants, controls, notify_if, check, target } = changes;
        if controls == Controls::default()
            && matches!(
                (&when, &tz, skip_missed, &prompt, &grants, &notify_if, &check, &target),
                (None, None, None, None, None, None, None, None)
            )
        {
            return Err(JobError::Invalid("name something to change, as in: ash jobs edit ID --every 2h"));
        }
        let (old, mut notices) = (self.get(id).await?, Vec::new());
        let (zone, tz) = block_in_place(|| match tz {
            Some(tz) => zone_name(Some(&tz), &settings.caller).map(|(zone, tz)| (zone, Some(tz))),
            None => Ok((old.zone(), None)),
        })?;
        let timing = when.map(|when| when.timing(&zone)).transpose()?;
        prompt.as_deref().map(check_prompt).transpose()?;
        validate_check(check.as_deref(), &old.work, settings)?;
        // A job that has ended holds no place, and a new time gives it one.
        if old.state() == JobState::Done && timing.is_some() && !self.store.has_room_for_job(false, LIMITS).await? {
            return Err(TOO_MANY);
        }
        if old.work.inherited.is_some() && prompt.is_none() && grants.as_ref().is_some_and(|grants| !grants.is_empty())
        {
            notices.push(format!("these grants go to a prompt that a model wrote: {:?}", old.work.prompt));
        }
        let mut pinned = None;
        if let Some(target) = target {
            let (env, secrets) = snapshot::environment(settings, &target);
            let mut moved = old.clone();
            snapshot::pin_provider(&mut moved.work, &env, &target);
            self.held.set(id, Vec::new());
            notices.extend(self.key_warning(&settings.home, &moved, &secrets));
            self.held.set(id, secrets);
            pinned = Some((env, target));
        }
        let mut new =
            Work { prompt: prompt.unwrap_or_default(), notify_if, no_redact: old.work.no_redact, ..Work::default() };
        notices.extend(snapshot::mask(&mut new, &Masker::knowing(settings.known_keys())));
        let job = self.change(id, move |job| {
            let tz = tz.unwrap_or(job.tz.clone());
            let moved = timing.is_some() || (job.tz != tz && !job.timing.is_once());
            (job.timing, job.tz) = (timing.unwrap_or(job.timing.clone()), tz);
            if moved && job.paused.is_none() {
                job.next_run = job.timing.next_after(Timestamp::now(), &job.zone());
            }
            job.skip_missed = skip_missed.unwrap_or(job.skip_missed);
            let work = &mut job.work;
            if !new.prompt.is_empty() {
                (work.prompt, work.purpose, work.inherited) = (new.prompt, None, None);
            }
            pinned.inspect(|(env, target)| snapshot::pin_provider(work, env, target));
            work.controls = controls.or(work.controls);
            work.grants = grants.unwrap_or(work.grants.clone());
            work.check = check.or(work.check.take()).filter(|command| !command.trim().is_empty());
            work.notify_if = new.notify_if.or(work.notify_if.take()).filter(|condition| !condition.trim().is_empty());
        });
        Ok(Stored { job: job.await?, notices })
    }

    pub async fn pause(&self, id: &str) -> Result<Job, JobError> {
        self.change(id, |job| job.paused = job.next_run.take().map(|_| "by the user".into()).or(job.paused.take()))
            .await
    }

    /// Slots that passed during the pause are not made up, but a job of one slot still gets it.
    pub async fn resume(&self, id: &str) -> Result<Job, JobError> {
        self.change(id, |job| {
            if job.paused.take().is_some() {
                let since = if job.timing.is_once() { Timestamp::UNIX_EPOCH } else { Timestamp::now() };
                (job.next_run, job.failures) = (job.timing.next_after(since, &job.zone()), 0);
            }
        })
        .await
    }

    pub async fn remove(&self, id: &str) -> Result<Job, JobError> {
        let job = self.store.remove_job(id.into()).await?.ok_or_else(|| JobError::unknown(id))?;
        self.held.set(id, Vec::new());
        self.changed.notify_one();
        Ok(job)
    }

    async fn change(&self, id: &str, change: impl FnOnce(&mut Job) + Send + 'static) -> Result<Job, JobError> {
        let job = self.store.change_job(id.into(), change).await?.ok_or_else(|| JobError::unknown(id))?;
        self.changed.notify_one();
        Ok(job)
    }
}
