//! Tokens by day, provider, model and job.

use jiff::{ToSpan, ZonedDateTime};
use rusqlite::{Connection, params};

use super::{Store, StoreError, count, integer};
use crate::domain::Usage;

/// A provider could report anything, and a sum must not overflow.
const MAX_TOKENS_PER_ENTRY: u64 = 1 << 40;

#[derive(Clone, Debug, Default)]
pub struct Spending {
    pub provider: String,
    pub model: String,
    pub job: String,
    pub calls: u64,
    pub usage: Usage,
}

/// In the machine's zone: the budget is shared, so no caller's `TZ` may move it.
fn day(days_ago: u16) -> String {
    ZonedDateTime::now().date().saturating_sub(i64::from(days_ago).days()).to_string()
}

impl Store {
    pub async fn spend(&self, spending: Spending) -> Result<(), StoreError> {
        self.call(move |db| add(db, &spending)).await
    }

    /// Today's tokens: in all, and with one provider.
    pub async fn spent_today(&self, provider: String) -> Result<(u64, u64), StoreError> {
        self.call(move |db| {
            let mut statement = db.prepare_cached(
                "SELECT coalesce(sum(input_tokens + output_tokens), 0) AS every,
                        coalesce(sum(input_tokens + output_tokens) FILTER (WHERE provider = ?2), 0) AS own
                 FROM usage WHERE day = ?1",
            )?;
            statement.query_row([day(0), provider], |row| Ok((count(row, "every")?, count(row, "own")?)))
        })
        .await
    }

    /// Each row of the last `days` days with its day, oldest first.
    pub async fn spending(&self, days: u16) -> Result<Vec<(String, Spending)>, StoreError> {
        self.call(move |db| {
            let mut statement = db.prepare("SELECT * FROM usage WHERE day > ?1 ORDER BY day, provider, model, job")?;
            let rows = statement.query_map([day(days)], |row| {
                let (provider, model, job) = (row.get("provider")?, row.get("model")?, row.get("job")?);
                Ok((
                    row.get("day")?,
                    Spending { provider, model, job, calls: count(row, "calls")?, usage: tokens(row)? },
                ))
            })?;
            rows.collect()
        })
        .await
    }
}

pub(super) fn add(db: &Connection, Spending { provider, model, job, calls, usage }: &Spending) -> rusqlite::Result<()> {
    if *calls > 0 {
        let [calls, input, output, cached] =
            [*calls, usage.input, usage.output, usage.cached].map(|count| integer(count.min(MAX_TOKENS_PER_ENTRY)));
        db.prepare_cached(
            "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET calls = calls + ?5,
             input_tokens = input_tokens + ?6, output_tokens = output_tokens + ?7, cached_tokens = cached_tokens + ?8",
        )?
        .execute(params![day(0), provider, model, job, calls, input, output, cached])?;
    }
    Ok(())
}

pub(super) fn tokens(row: &rusqlite::Row) -> rusqlite::Result<Usage> {
    Ok(Usage {
        input: count(row, "input_tokens")?,
        output: count(row, "output_tokens")?,
        cached: count(row, "cached_tokens")?,
    })
}
