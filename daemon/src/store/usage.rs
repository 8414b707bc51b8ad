//! Tokens: a row for each call to a provider.

use jiff::{Timestamp, ToSpan, tz::TimeZone};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{
    Store, StoreError,
    column::{count, integer},
};
use crate::domain::Usage;

/// A provider could report anything, and a sum must not overflow.
const MAX_TOKENS_PER_CALL: u64 = 1 << 40;
const SUMS: &str = "sum(input_tokens) AS input, sum(output_tokens) AS output, sum(cached_tokens) AS cached, \
                    sum(cache_written_tokens) AS cache_written, sum(reasoning_tokens) AS reasoning";

pub struct ProviderCall {
    pub provider: String,
    pub model: String,
    pub job: Option<String>,
    pub usage: Usage,
    /// Whether the provider reported nothing, so that `usage` is a guess.
    pub estimated: bool,
}

/// The calls of one day that share a provider, model and job.
pub struct Spending {
    pub day: String,
    pub provider: String,
    pub model: String,
    /// Empty for typed questions.
    pub job: String,
    pub calls: u64,
    pub usage: Usage,
}

/// In the machine's zone: the budget is shared, so no caller's `TZ` may move it.
fn day(time: Timestamp, days_before: u16) -> String {
    time.to_zoned_datetime(TimeZone::system()).date().saturating_sub(i64::from(days_before).days()).to_string()
}

impl Store {
    /// Today's tokens: in all, and with one provider.
    pub async fn spent_today(&self, provider: String) -> Result<(u64, u64), StoreError> {
        self.call(move |db| {
            let mut statement = db.prepare_cached(
                "SELECT coalesce(sum(input_tokens + output_tokens), 0) AS every,
                        coalesce(sum(input_tokens + output_tokens) FILTER (WHERE provider = ?2), 0) AS own
                 FROM provider_calls WHERE day = ?1",
            )?;
            let today = day(Timestamp::now(), 0);
            statement.query_row([today, provider], |row| Ok((count(row, "every")?, count(row, "own")?)))
        })
        .await
    }

    /// For the last `days` days, oldest first.
    pub async fn spending(&self, days: u16) -> Result<Vec<Spending>, StoreError> {
        self.call(move |db| {
            let mut statement = db.prepare(&format!(
                "SELECT day, provider, model, job, sum(calls) AS calls, {SUMS} FROM provider_calls WHERE day > ?1
                 GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"
            ))?;
            let rows = statement.query_map([day(Timestamp::now(), days)], |row| {
                let (day, provider, model, job) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
                Ok(Spending { day, provider, model, job, calls: count(row, "calls")?, usage: sums(row)? })
            })?;
            rows.collect()
        })
        .await
    }
}

pub(super) fn add(db: &Connection, time: Timestamp, run: &str, call: &ProviderCall) -> rusqlite::Result<()> {
    let ProviderCall { provider, model, job, usage, estimated } = call;
    let [input, output, cached, written, reasoning] =
        [usage.input, usage.output, usage.cached, usage.cache_written, usage.reasoning]
            .map(|count| integer(count.min(MAX_TOKENS_PER_CALL)));
    let mut insert = db.prepare_cached(
        "INSERT INTO provider_calls VALUES (?1, coalesce((SELECT max(number) FROM provider_calls WHERE day = ?1), 0) + 1,
         ?2, ?3, ?4, coalesce(?5, ''), 1, ?6, ?7, ?8, ?9, ?10, ?11)",
    )?;
    let day = day(time, 0);
    insert.execute(params![day, run, provider, model, job, estimated, input, output, cached, written, reasoning])?;
    Ok(())
}

/// What providers have reported for a run. A sub-agent's id is its parent's, a dot, and more.
pub(super) fn reported_for(db: &Connection, run: &str, started: Timestamp) -> rusqlite::Result<Usage> {
    let sql = format!(
        "SELECT {SUMS} FROM provider_calls WHERE day >= ?1 AND (run = ?2 OR run GLOB ?2 || '.*') AND NOT estimated
         HAVING count(*) > 0"
    );
    Ok(db.query_row(&sql, (day(started, 0), run), sums).optional()?.unwrap_or_default())
}

fn sums(row: &Row) -> rusqlite::Result<Usage> {
    Ok(Usage {
        input: count(row, "input")?,
        output: count(row, "output")?,
        cached: count(row, "cached")?,
        cache_written: count(row, "cache_written")?,
        reasoning: count(row, "reasoning")?,
    })
}
