//! What the daemon remembers of each model for a while.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use crate::config::Target;

pub const DAY: Duration = Duration::from_secs(24 * 3600);
const MAX_MODELS: usize = 64;

pub struct Memory<T>(Mutex<BTreeMap<String, (SystemTime, T)>>);

impl<T: Clone> Memory<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, target: &Target) -> Option<T> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.get(&key(target)).filter(|(until, _)| SystemTime::now() < *until).map(|(_, value)| value.clone())
    }

    pub fn keep(&self, target: &Target, value: T, time: Duration) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() >= MAX_MODELS {
            all.clear();
        }
        all.insert(key(target), (SystemTime::now() + time, value));
    }
}

fn key(target: &Target) -> String {
    format!("{:?} {} {:?} {}", target.kind, target.endpoint, target.socket, target.model)
}
