//! Removing old conversations and inbox items. Each call is one short commit, so questions are served in between.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::params;

use super::{InUse, Store, StoreError};

pub(super) const BATCH: u32 = 200;
/// Conversations differ so much in size that a count alone is no bound.
const BATCH_TIME: Duration = Duration::from_millis(2);

impl Store {
    pub fn mark_in_use(&self, conversation: &str) -> InUse {
        InUse::new(&self.in_use, conversation)
    }

    /// Removes a few of those last used before `cutoff`, with their steps. Returns their ids.
    pub async fn prune_conversations(&self, cutoff: Timestamp) -> Result<Vec<String>, StoreError> {
        let in_use = self.in_use.clone();
        self.call(move |db| {
            let (transaction, began) = (db.transaction()?, Instant::now());
            let expired: Vec<String> = transaction
                .prepare("SELECT id FROM conversations WHERE updated < ?1 ORDER BY updated LIMIT ?2")?
                .query_map(params![cutoff.as_millisecond(), BATCH], |row| row.get(0))?
                .collect::<Result<_, _>>()?;
            let mut removed = Vec::new();
            for id in expired.into_iter().filter(|id| !in_use.counts().contains_key(id)) {
                transaction.prepare_cached("DELETE FROM conversations WHERE id = ?1")?.execute([&id])?;
                removed.push(id);
                if began.elapsed() > BATCH_TIME {
                    break;
                }
            }
            transaction.commit().map(|()| removed)
        })
        .await
    }

    /// Removes a few of the items that were read before `cutoff`. Returns how many.
    pub async fn prune_inbox(&self, cutoff: Timestamp) -> Result<usize, StoreError> {
        const EXPIRED: &str = "DELETE FROM inbox WHERE id IN (SELECT id FROM inbox WHERE read_at < ?1 LIMIT ?2)";
        self.call(move |db| db.execute(EXPIRED, params![cutoff.as_millisecond(), BATCH])).await
    }
}
