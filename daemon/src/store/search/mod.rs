//! Searching questions and answers. It reads them, newest first, so there is no index to build, keep or leak text.

mod excerpt;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod query;

use std::collections::HashMap;

use jiff::Timestamp;
use query::Query;
use rusqlite::{Connection, OptionalExtension};
use tokio::task::block_in_place;

use super::{Store, StoreError, column::time};

/// What is read in one go. Questions are served in between.
const BATCH_STEPS: usize = 1000;
const BATCH_BYTES: usize = 512 << 10;

pub struct SearchHit {
    pub conversation: String,
    pub name: Option<String>,
    pub time: Timestamp,
    pub excerpt: String,
}

struct Said {
    step: i64,
    turn: i64,
    /// `None` for a tool's result, for a summary, and for a step with no text.
    text: Option<String>,
}

impl Store {
    /// Turns in which each of the words begins some word, newest first. Zero for `most` is all.
    pub async fn search(&self, words: &str, most: u32) -> Result<Vec<SearchHit>, StoreError> {
        let Some(query) = Query::parse(words) else { return Ok(Vec::new()) };
        let most = if most == 0 { usize::MAX } else { most as usize };
        // Turns that ran side by side have their steps mixed. Read backwards, a turn is whole at its question.
        let (mut hits, mut partly_read, mut before) = (Vec::new(), HashMap::<_, Vec<_>>::new(), i64::MAX);
        while hits.len() < most {
            let batch = self.call(move |db| read_before(db, before)).await?;
            let Some(oldest) = batch.last() else { break };
            before = oldest.step;
            let whole = batch.into_iter().filter_map(|Said { step, turn, text }| {
                partly_read.entry(turn).or_default().extend(text);
                let texts = (step == turn).then(|| partly_read.remove(&turn))??;
                Some((turn, Vec::from_iter(texts.into_iter().rev()).join("\n")))
            });
            let matching = whole.filter_map(|(turn, text)| Some((turn, excerpt::around(&text, &query)?)));
            let found: Vec<_> = block_in_place(|| matching.take(most - hits.len()).collect());
            if !found.is_empty() {
                hits.extend(self.call(|db| describe(db, found)).await?);
            }
        }
        Ok(hits)
    }
}

fn read_before(db: &Connection, step: i64) -> rusqlite::Result<Vec<Said>> {
    let mut statement = db.prepare_cached(
        "SELECT id, turn, iif(kind IN ('call_ended', 'summary'), NULL, nullif(text, ''))
         FROM steps WHERE id < ?1 ORDER BY id DESC",
    )?;
    let (mut rows, mut batch, mut bytes) = (statement.query([step])?, Vec::new(), 0);
    while batch.len() < BATCH_STEPS
        && bytes < BATCH_BYTES
        && let Some(row) = rows.next()?
    {
        let text = row.get_ref(2)?.as_bytes_or_null()?;
        bytes += text.map_or(0, <[u8]>::len);
        let text = text.map(|text| String::from_utf8_lossy(text).into());
        batch.push(Said { step: row.get(0)?, turn: row.get(1)?, text });
    }
    Ok(batch)
}

/// A turn that has been removed meanwhile is no hit.
fn describe(db: &Connection, found: Vec<(i64, String)>) -> rusqlite::Result<Vec<SearchHit>> {
    let mut statement = db.prepare_cached(
        "SELECT conversation, name, time FROM steps JOIN conversations c ON c.id = conversation WHERE steps.id = ?1",
    )?;
    let hit = |(turn, excerpt)| {
        let hit = statement.query_row([turn], |row| {
            Ok(SearchHit {
                conversation: row.get(0)?,
                name: row.get(1)?,
                time: time(row, "time").unwrap_or_default(),
                excerpt,
            })
        });
        hit.optional().transpose()
    };
    found.into_iter().filter_map(hit).collect()
}
