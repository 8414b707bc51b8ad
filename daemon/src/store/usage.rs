//! Tokens and their cost: a row for each call to a provider.

use jiff::{Timestamp, ToSpan, tz::TimeZone};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{
    Store, StoreError,
    column::{count, integer},
};
use crate::domain::{Cost, Money, Usage};

/// A provider could report anything, and a sum must not overflow.
const MAX_TOKENS_PER_CALL: u64 = 1 << 40;
const MAX_COST_PER_CALL: u64 = 1 << 44;
const SUMS: &str = "sum(input_tokens) AS input, sum(output_tokens) AS output, sum(cached_tokens) AS cached, \
                    sum(cache_written_tokens) AS cache_written, sum(reasoning_tokens) AS reasoning, \
                    sum(cost) AS cost, coalesce(sum(calls) FILTER (WHERE cost IS NULL), 0) AS unpriced";

pub struct ProviderCall {
    pub provider: String,
    pub model: String,
    pub job: Option<String>,
    pub usage: Usage,
    /// Whether the provider reported nothing, or only a part, so that `usage` is a guess.
    pub estimated: bool,
    /// What the daily budget counts.
    pub charge: Money,
}

pub struct Spent {
    pub tokens: u64,
    pub cost: Money,
}

/// The calls of one day that share a provider, model and job.
pub struct Spending {
    pub day: String,
    pub provider: String,
    pub model: String,
    /// Empty for typed questions.
    pub job: String,
    pub calls: u64,
    /// Its cost is that of the calls that have one.
    pub usage: Usage,
    pub unpriced_calls: u64,
}

/// In the machine's zone: the budget is shared, so no caller's `TZ` may move it.
fn day(time: Timestamp, days_before: u16) -> String {
    time.to_zoned_datetime(TimeZone::system()).date().saturating_sub(i64::from(days_before).days()).to_string()
}

impl Store {
    /// In all, and with one provider.
    pub async fn spent_today(&self, provider: String) -> Result<[Spent; 2], StoreError> {
        self.call(move |db| {
            let mut statement = db.prepare_cached(
                "SELECT coalesce(sum(input_tokens + output_tokens), 0) AS every,
                        coalesce(sum(input_tokens + output_tokens) FILTER (WHERE provider = ?2), 0) AS own,
                        coalesce(sum(charge), 0) AS every_charge,
                        coalesce(sum(charge) FILTER (WHERE provider = ?2), 0) AS own_charge
                 FROM provider_calls WHERE day = ?1",
            )?;
            let today = day(Timestamp::now(), 0);
            statement.query_row([today, provider], |row| {
                let spent = |tokens, cost| {
                    count(row, tokens).and_then(|tokens| Ok(Spent { tokens, cost: Money(count(row, cost)?) }))
                };
                Ok([spent("every", "every_charge")?, spent("own", "own_charge")?])
            })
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
                let (calls, unpriced_calls) = (count(row, "calls")?, count(row, "unpriced")?);
                Ok(Spending { day, provider, model, job, calls, usage: sums(row)?, unpriced_calls })
            })?;
            rows.collect()
        })
        .await
    }
}

pub(super) fn add(db: &Connection, time: Timestamp, run: &str, call: &ProviderCall) -> rusqlite::Result<()> {
    let ProviderCall { provider, model, job, usage, estimated, charge } = call;
    let [input, output, cached, written, reasoning] =
        [usage.input, usage.output, usage.cached, usage.cache_written, usage.reasoning]
            .map(|count| integer(count.min(MAX_TOKENS_PER_CALL)));
    let mut insert = db.prepare_cached(
        "INSERT INTO provider_calls VALUES (?1, coalesce((SELECT max(number) FROM provider_calls WHERE day = ?1), 0) + 1,
         ?2, ?3, ?4, coalesce(?5, ''), 1, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)",
    )?;
    let day = day(time, 0);
    let [cost, charge] =
        [usage.cost.known(), Some(*charge)].map(|it| it.map(|it| integer(it.0.min(MAX_COST_PER_CALL))));
    insert.execute(params![
        day, run, provider, model, job, estimated, input, output, cached, written, reasoning, cost, charge
    ])?;
    Ok(())
}

/// What providers have reported for a run. A sub-agent's id is its parent's, a dot, and more.
pub(super) fn reported_for(db: &Connection, run: &str, started: Timestamp) -> rusqlite::Result<Usage> {
    let sql = format!(
        "SELECT {SUMS} FROM provider_calls WHERE day >= ?1 AND (run = ?2 OR run GLOB ?2 || '.*') AND NOT estimated
         HAVING count(*) > 0"
    );
    let reported = db.query_row(&sql, (day(started, 0), run), sums).optional()?.unwrap_or_default();
    // A call may have been under way.
    Ok(Usage { cost: Cost::Unknown, ..reported })
}

fn sums(row: &Row) -> rusqlite::Result<Usage> {
    Ok(Usage {
        input: count(row, "input")?,
        output: count(row, "output")?,
        cached: count(row, "cached")?,
        cache_written: count(row, "cache_written")?,
        reasoning: count(row, "reasoning")?,
        cost: row.get::<_, Option<i64>>("cost")?.map_or(Cost::Unknown, |cost| Cost::Known(Money(cost.unsigned_abs()))),
    })
}
