//! The conversations that runs are using.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

/// How many runs use each conversation.
#[derive(Default)]
pub(super) struct Users(Mutex<HashMap<String, usize>>);

impl Users {
    pub(super) fn counts(&self) -> MutexGuard<'_, HashMap<String, usize>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// However old its conversation is, that is not pruned while this lives.
pub struct InUse {
    users: Arc<Users>,
    conversation: String,
}

impl InUse {
    pub(super) fn new(users: &Arc<Users>, conversation: &str) -> Self {
        *users.counts().entry(conversation.into()).or_default() += 1;
        Self { users: users.clone(), conversation: conversation.into() }
    }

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
