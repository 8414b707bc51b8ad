//! What `ash doctor` asks of the database.

use rusqlite::ffi;

use super::{Store, StoreError, steps};
use crate::domain::Step;

/// Steps read in one go. Questions are served in between.
const BATCH: u32 = 200;

impl Store {
    /// Reads every page, so that damage is found before a question meets it.
    pub async fn check_pages(&self) -> Result<(), StoreError> {
        self.call(|db| match db.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0))?.as_str() {
            "ok" => Ok(()),
            _ => Err(rusqlite::Error::SqliteFailure(
                ffi::Error::new(ffi::SQLITE_CORRUPT),
                Some("it is malformed".into()),
            )),
        })
        .await
    }

    /// Makes a commit that changes nothing.
    pub async fn check_writing(&self) -> Result<(), StoreError> {
        self.call(|db| {
            let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            db.pragma_update(None, "user_version", version)
        })
        .await
    }

    /// The ids of those with a step that cannot be read, or a turn that begins with no question.
    pub async fn damaged_conversations(&self) -> Result<Vec<String>, StoreError> {
        let (mut damaged, mut after) = (Vec::new(), i64::MIN);
        loop {
            let batch = self.call(move |db| {
                let mut statement = db.prepare_cached("SELECT * FROM steps WHERE id > ?1 ORDER BY id LIMIT ?2")?;
                let rows = statement.query_map((after, BATCH), |row| {
                    let is_damaged = match steps::decode(row)? {
                        Step::Damaged { .. } => true,
                        Step::Question { .. } => false,
                        _ => row.get_ref("id")? == row.get_ref("turn")?,
                    };
                    Ok((row.get("id")?, is_damaged.then(|| row.get("conversation")).transpose()?))
                })?;
                rows.collect::<Result<Vec<(i64, Option<String>)>, _>>()
            });
            let batch = batch.await?;
            let Some((last, _)) = batch.last() else {
                damaged.sort();
                damaged.dedup();
                return Ok(damaged);
            };
            after = *last;
            damaged.extend(batch.into_iter().filter_map(|(_, conversation)| conversation));
        }
    }
}
