//! Removing old conversations and inbox items. Each call is one short commit, so questions are served in between.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use rusqlite::params;

use super::{Store, StoreError};

pub(super) const BATCH: u32 = 200;
/// Conversations differ so much in size that a count alone is no bound.
const BATCH_TIME: Duration = Duration::from_millis(2);

/// How many runs use each conversation.
#[derive(Default)]
pub(super) struct Users(Mutex<HashMap<String, usize>>);

impl Users {
    fn counts(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// However old its conversation is, that is not pruned while this lives.
pub struct InUse {
    users: Arc<Users>,
    conversation: String,
}

impl InUse {
    /// Whether another run uses the conversation too.
    pub fn is_shared(&self) -> bool {
        self.users.counts().get(&self.conversation).is_some_and(|&runs| runs > 1)
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        match self.users.counts().entry(std::mem::take(&mut self.conversation)) {
            Entry::Occupied(mut runs) if *runs.get() > 1 => *runs.get_mut() -= 1,
            Entry::Occupied(last) => drop(last.remove_entry()),
            Entry::Vacant(_) => {}
        }
    }
}

impl Store {
    pub fn mark_in_use(&self, conversation: &str) -> InUse {
        *self.in_use.counts().entry(conversation.into()).or_default() += 1;
        InUse { users: self.in_use.clone(), conversation: conversation.into() }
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
