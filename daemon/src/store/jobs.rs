//! Jobs and the log of their slots.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{
    Durability, Store, StoreError,
    column::{from_json, limit, status, time, to_json},
};
use crate::domain::{Job, RunStatus, Timing, Work};

/// Due jobs claimed in one commit.
const BATCH: u32 = 256;
const LOG_ROWS_PER_JOB: u32 = 1000;

pub struct LogRow {
    pub due: Timestamp,
    /// How many slots it stands for; zero for a run started by hand.
    pub slots: u32,
    pub status: RunStatus,
    pub detail: String,
    pub conversation: Option<String>,
}

impl LogRow {
    pub fn new(due: Timestamp, slots: u32, status: RunStatus, detail: &str) -> Self {
        Self { due, slots, status, detail: detail.into(), conversation: None }
    }
}

/// A job that was due, with the log row of the run that it is now owed, if any.
pub struct Claim {
    pub job: Job,
    pub row: Option<i64>,
}

/// On the jobs that are still to run.
#[derive(Clone, Copy)]
pub struct JobLimits {
    pub in_all: u32,
    pub by_models: u32,
}

impl Store {
    pub async fn has_room_for_job(&self, by_a_model: bool, limits: JobLimits) -> Result<bool, StoreError> {
        self.call(move |db| has_room(db, by_a_model, limits)).await
    }

    /// `false` if there is no room for it.
    pub async fn add_job(&self, job: Job, limits: JobLimits) -> Result<bool, StoreError> {
        self.call(move |db| {
            if !has_room(db, job.work.inherited.is_some(), limits)? {
                return Ok(false);
            }
            let next_run = job.next_run.map(Timestamp::as_millisecond);
            db.execute(
                "INSERT INTO jobs VALUES (?1, ?2, ?3, ?4)",
                params![job.id, Timestamp::now().as_millisecond(), next_run, to_json(&job)?],
            )?;
            Ok(true)
        })
        .await
    }

    pub async fn jobs(&self) -> Result<Vec<Job>, StoreError> {
        self.call(|db| db.prepare("SELECT * FROM jobs ORDER BY created, rowid")?.query_map([], job)?.collect()).await
    }

    pub async fn job(&self, id: String) -> Result<Option<Job>, StoreError> {
        self.call(move |db| find(db, &id)).await
    }

    /// Reads, changes and writes in one step, so that a claim in between cannot be undone.
    pub async fn change_job(
        &self,
        id: String,
        change: impl FnOnce(&mut Job) + Send + 'static,
    ) -> Result<Option<Job>, StoreError> {
        self.call(move |db| {
            let transaction = db.transaction()?;
            let changed = change_in(&transaction, &id, change)?;
            transaction.commit().map(|()| changed)
        })
        .await
    }

    pub async fn remove_job(&self, id: String) -> Result<Option<Job>, StoreError> {
        self.call(move |db| db.query_row("DELETE FROM jobs WHERE id = ?1 RETURNING *", [id], job).optional()).await
    }

    pub async fn next_due(&self) -> Result<Option<Timestamp>, StoreError> {
        const SOONEST: &str = "SELECT next_run FROM jobs WHERE next_run IS NOT NULL ORDER BY next_run LIMIT 1";
        self.call(|db| db.prepare_cached(SOONEST)?.query_row([], |row| time(row, "next_run")).optional()).await
    }

    /// `advance` is told whether the job is running, moves it past `now`, and returns a row for every slot passed.
    pub async fn claim_due(
        &self,
        now: Timestamp,
        advance: fn(&mut Job, Timestamp, bool) -> Vec<LogRow>,
    ) -> Result<Vec<Claim>, StoreError> {
        // A run whose end is postponed would count as still going.
        self.catch_up().await?;
        self.call(move |db| {
            let transaction = db.transaction()?;
            let due: Vec<_> = transaction
                .prepare_cached("SELECT * FROM jobs WHERE next_run <= ?1 ORDER BY next_run LIMIT ?2")?
                .query_map(params![now.as_millisecond(), BATCH], job)?
                .collect::<Result<_, _>>()?;
            let mut claims = Vec::new();
            for mut job in due {
                let (running, mut row) = (is_running(&transaction, &job.id)?, None);
                for entry in advance(&mut job, now, running) {
                    let id = log(&transaction, &job.id, &entry)?;
                    row = row.or((entry.status == RunStatus::Running).then_some(id));
                }
                update(&transaction, &job)?;
                claims.push(Claim { job, row });
            }
            transaction.commit().map(|()| claims)
        })
        .await
    }

    /// A run outside the schedule. It gets no row if the job is running.
    pub async fn claim_now(&self, id: String) -> Result<Option<Claim>, StoreError> {
        self.catch_up().await?;
        self.call(move |db| {
            let Some(job) = find(db, &id)? else { return Ok(None) };
            let entry = LogRow::new(Timestamp::now(), 0, RunStatus::Running, "");
            Ok(Some(Claim { job, row: (!is_running(db, &id)?).then(|| log(db, &id, &entry)).transpose()? }))
        })
        .await
    }

    /// Records how a run ended, after all else that it has written. The job may have been removed meanwhile.
    pub async fn finish_job_run(&self, id: String, run: String, row: i64, end: LogRow) -> Result<(), StoreError> {
        let finished = self.keep(run, Durability::Synced, move |db| {
            db.prepare_cached(
                "UPDATE job_runs SET status = ?3, detail = ?4, conversation = ?5 WHERE id = ?1 AND job = ?2",
            )?
            .execute(params![row, id, end.status.to_string(), end.detail, end.conversation])?;
            db.prepare_cached(
                "DELETE FROM job_runs
                 WHERE id IN (SELECT id FROM job_runs WHERE job = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?2)",
            )?
            .execute(params![id, LOG_ROWS_PER_JOB])?;
            change_in(db, &id, |job| _ = job.count_run(end.status))
        });
        finished.await.map(drop).map_err(|unwritten| unwritten.error)
    }

    /// The runs that are claimed and have not ended.
    pub async fn running_jobs(&self) -> Result<Vec<Claim>, StoreError> {
        const RUNNING: &str =
            "SELECT jobs.*, job_runs.id AS run FROM job_runs JOIN jobs ON jobs.id = job WHERE status = 'running'";
        self.call(|db| {
            db.prepare(RUNNING)?.query_map([], |row| Ok(Claim { job: job(row)?, row: row.get("run")? }))?.collect()
        })
        .await
    }

    /// The newest rows, oldest first.
    pub async fn job_log(&self, id: String, most: u32) -> Result<Vec<LogRow>, StoreError> {
        self.call(move |db| {
            let mut statement = db.prepare(
                "SELECT * FROM (SELECT * FROM job_runs WHERE job = ?1 ORDER BY id DESC LIMIT ?2) ORDER BY id",
            )?;
            let rows = statement.query_map(params![id, limit(most)], |row| {
                let (status, detail, conversation) = (status(row)?, row.get("detail")?, row.get("conversation")?);
                Ok(LogRow { due: time(row, "due")?, slots: row.get("slots")?, status, detail, conversation })
            })?;
            rows.collect()
        })
        .await
    }
}

fn has_room(db: &Connection, by_a_model: bool, limits: JobLimits) -> rusqlite::Result<bool> {
    const LIVE: &str = "json_valid(plan) AND (next_run IS NOT NULL OR plan ->> 'paused' IS NOT NULL)";
    let count = |filter| {
        db.query_row(&format!("SELECT count(*) FROM jobs WHERE {LIVE} {filter}"), [], |row| row.get::<_, u32>(0))
    };
    Ok(count("")? < limits.in_all
        && (!by_a_model || count("AND plan ->> '$.work.inherited' IS NOT NULL")? < limits.by_models))
}

fn find(db: &Connection, id: &str) -> rusqlite::Result<Option<Job>> {
    db.prepare_cached("SELECT * FROM jobs WHERE id = ?1")?.query_row([id], job).optional()
}

fn change_in(db: &Connection, id: &str, change: impl FnOnce(&mut Job)) -> rusqlite::Result<Option<Job>> {
    let Some(mut job) = find(db, id)? else { return Ok(None) };
    change(&mut job);
    update(db, &job).map(|()| Some(job))
}

fn update(db: &Connection, job: &Job) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached("UPDATE jobs SET next_run = ?2, plan = ?3 WHERE id = ?1")?;
    statement.execute(params![job.id, job.next_run.map(Timestamp::as_millisecond), to_json(job)?]).map(drop)
}

fn is_running(db: &Connection, id: &str) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM job_runs WHERE job = ?1 AND status = 'running'")?.exists([id])
}

fn log(db: &Connection, id: &str, row: &LogRow) -> rusqlite::Result<i64> {
    let mut statement =
        db.prepare_cached("INSERT INTO job_runs (job, due, slots, status, detail) VALUES (?1, ?2, ?3, ?4, ?5)")?;
    statement.insert(params![id, row.due.as_millisecond(), row.slots, row.status.to_string(), row.detail])
}

fn job(row: &Row) -> rusqlite::Result<Job> {
    let next_run = row.get::<_, Option<i64>>("next_run")?.map(|_| time(row, "next_run")).transpose()?;
    from_json(row, "plan").map(|job| Job { next_run, ..job }).or_else(|_| row.get("id").map(damaged))
}

/// Stands for a job whose plan cannot be read, so that it is listed and can be removed, and stops no other.
fn damaged(id: String) -> Job {
    Job {
        paused: Some(format!("its stored plan is damaged. Remove it: ash jobs rm {id}")),
        id,
        timing: Timing::At { source: String::new(), time: Timestamp::UNIX_EPOCH },
        tz: Job::MACHINE_ZONE.into(),
        skip_missed: true,
        next_run: None,
        failures: 0,
        work: Work::default(),
    }
}
