//! How far the search of a repository's history has come.

use std::time::{Duration, SystemTime};

use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::Gap;

/// The latest search of one repository.
#[derive(Clone)]
pub struct History {
    pub began: Instant,
    /// When the repository had last changed by then.
    pub changed: Option<SystemTime>,
    pub state: watch::Receiver<State>,
}

pub enum State {
    Searching,
    /// All that these commits reach has been read.
    Done(Vec<String>),
    Failed,
}

impl History {
    /// `patience` counts from when the search began, so a long one holds up only the first call.
    pub async fn wait(mut self, patience: Duration) -> Option<Gap> {
        let ended = self.state.wait_for(|state| !matches!(state, State::Searching));
        let _ = timeout_at(self.began + patience, ended).await;
        match *self.state.borrow() {
            State::Searching => Some(Gap::HistoryUnfinished),
            State::Done(_) => None,
            State::Failed => Some(Gap::HistoryUnreadable),
        }
    }
}
