//! Jobs and the log of their slots.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Store, StoreError, from_json, limit, time, to_json};
use crate::domain::Job;

/// Due jobs claimed in one commit.
const BATCH: u32 = 256;
const LOG_ROWS_PER_JOB: u32 = 1000;

pub struct LogRow {
    pub due: Timestamp,
    /// How many slots it stands for; zero for a run started by hand.
    pub slots: u32,
    pub status: String,
    pub detail: String,
    pub conversation: Option<String>,
}

impl LogRow {
    pub const RUNNING: &str = "running";

    pub fn new(due: Timestamp, slots: u32, status: &str, detail: &str) -> Self {
        Self { due, slots, status: status.into(), detail: detail.into(), conversation: None }
    }
}

/// A job that was due, with the log row of the run that it is now owed, if any.
pub struct Claim {
    pub job: Job,
    pub row: Option<i64>,
}

impl Store {
    /// `false` if there are `most` jobs still to run already, or `most_by_models` that a model wrote.
    pub async fn add_job(&self, job: Job, most: u32, most_by_models: u32) -> Result<bool, StoreError> {
        self.call(move |db| {
            let count = |filter: &str| {
                db.query_row(&format!("SELECT count(*) FROM jobs WHERE {filter}"), [], |row| row.get::<_, u32>(0))
            };
            const LIVE: &str = "(next_run IS NOT NULL OR plan ->> 'paused' IS NOT NULL)";
            let by_models = || count(&format!("{LIVE} AND plan ->> '$.work.inherited' IS NOT NULL"));
            if count(LIVE)? >= most || (job.work.inherited.is_some() && by_models()? >= most_by_models) {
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
                    row = row.or((entry.status == LogRow::RUNNING).then_some(id));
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
        self.call(move |db| {
            let Some(job) = find(db, &id)? else { return Ok(None) };
            let entry = LogRow::new(Timestamp::now(), 0, LogRow::RUNNING, "");
            Ok(Some(Claim { job, row: (!is_running(db, &id)?).then(|| log(db, &id, &entry)).transpose()? }))
        })
        .await
    }

    /// Records how a run ended. The job may have been removed meanwhile.
    pub async fn finish_job_run(
        &self,
        id: String,
        row: i64,
        end: LogRow,
        change: impl FnOnce(&mut Job) + Send + 'static,
    ) -> Result<(), StoreError> {
        self.call(move |db| {
            let transaction = db.transaction()?;
            transaction
                .prepare_cached(
                    "UPDATE job_runs SET status = ?3, detail = ?4, conversation = ?5 WHERE id = ?1 AND job = ?2",
                )?
                .execute(params![row, id, end.status, end.detail, end.conversation])?;
            transaction
                .prepare_cached(
                    "DELETE FROM job_runs WHERE id IN (SELECT id FROM job_runs WHERE job = ?1 ORDER BY id DESC LIMIT \
                     -1 OFFSET ?2)",
                )?
                .execute(params![id, LOG_ROWS_PER_JOB])?;
            change_in(&transaction, &id, change)?;
            transaction.commit()
        })
        .await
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
                let (status, detail, conversation) = (row.get("status")?, row.get("detail")?, row.get("conversation")?);
                Ok(LogRow { due: time(row, "due")?, slots: row.get("slots")?, status, detail, conversation })
            })?;
            rows.collect()
        })
        .await
    }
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
    statement.insert(params![id, row.due.as_millisecond(), row.slots, row.status, row.detail])
}

fn job(row: &Row) -> rusqlite::Result<Job> {
    let next_run = row.get::<_, Option<i64>>("next_run")?.map(|_| time(row, "next_run")).transpose()?;
    Ok(Job { next_run, ..from_json(row, "plan")? })
}
