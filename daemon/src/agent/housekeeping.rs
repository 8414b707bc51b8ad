//! Clearing out what has outlived its time. It follows start-up and runs, so that an idle daemon never wakes for it.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use super::Services;
use crate::tool::Scratch;

const INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Housekeeping {
    last: Mutex<Option<SystemTime>>,
}

impl Services {
    /// Starts a round in the background, unless one began within the hour.
    pub fn keep_house(self: &Arc<Self>) {
        let mut last = self.housekeeping.last.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| !last.elapsed().is_ok_and(|since| since < INTERVAL)) {
            *last = Some(SystemTime::now());
            let services = self.clone();
            tokio::task::spawn_blocking(move || Scratch::sweep(&services.home));
        }
    }
}
