//! Looks out for a secret file that appears while a process runs. No cover hides such a file from that process.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::{Duration, Instant, SystemTime},
};

use tokio_util::task::AbortOnDropHandle;

use super::hidden::Hidden;
use crate::{
    config::Settings,
    domain::{change_time, locked},
    exec::{Supervisor, in_view::Trace},
    files::time::TICK,
    paths::Facts,
};

const INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Appeared {
    pub secrets: Vec<PathBuf>,
    /// Whether all are hidden entries of the home, which the user could open.
    pub are_only_private: bool,
    /// What was written before this cannot hold them.
    pub since: SystemTime,
    /// How long the trace of renames was at the last look that found none.
    pub renames_before: u64,
}

pub struct SecretWatch {
    state: Arc<Mutex<State>>,
    /// As of the last call.
    facts: Arc<Facts>,
    _looking: AbortOnDropHandle<()>,
}

struct State {
    hidden: Hidden,
    started: Instant,
    renames: PathBuf,
    /// The last look that found none.
    clear_at: SystemTime,
    renames_before: u64,
    appeared: Option<Appeared>,
}

impl SecretWatch {
    /// It ends the supervisor as soon as it finds one.
    pub fn start(hidden: Hidden, facts: Arc<Facts>, work_folder: &Path, supervisor: Arc<Supervisor>) -> Self {
        let renames = Trace::Renames.file(work_folder);
        let state = State {
            started: Instant::now(),
            clear_at: hidden.as_of,
            renames_before: length(&renames),
            renames,
            hidden,
            appeared: None,
        };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let looking = tokio::spawn(async move {
            let mut pause = INTERVAL;
            loop {
                tokio::time::sleep(pause).await;
                let began = Instant::now();
                let state = shared.clone();
                if tokio::task::spawn_blocking(move || locked(&state).look(&[]).is_some()).await.unwrap_or(true) {
                    return supervisor.end();
                }
                pause = INTERVAL.max(began.elapsed() * 10);
            }
        });
        Self { state, facts, _looking: AbortOnDropHandle::new(looking) }
    }

    /// The secrets that are now known by their place. It takes too long for every look.
    pub fn listed(&self, settings: &Settings) -> Vec<PathBuf> {
        self.facts.with_new_secrets(settings).secrets.paths
    }

    /// `listed` are the secrets that are now known by their place, wherever that is.
    pub fn look(&self, listed: &[PathBuf]) -> Option<Appeared> {
        locked(&self.state).look(listed)
    }

    /// Adds the folders that its processes can see, for the watch that takes over from it.
    pub fn hand_over(&self, hidden: &mut Hidden) {
        hidden.add_earlier(&locked(&self.state).hidden);
    }
}

impl State {
    fn look(&mut self, listed: &[PathBuf]) -> Option<Appeared> {
        if self.appeared.is_some() {
            return self.appeared.clone();
        }
        let began = SystemTime::now();
        let renames_before = length(&self.renames);
        let Hidden { secrets, as_of, .. } = &self.hidden;
        let is_new = |path: &&PathBuf| path.symlink_metadata().is_ok_and(|it| change_time(&it) >= *as_of - TICK);
        let mut new = self.hidden.search(self.started);
        new.extend(listed.iter().filter(|path| !secrets.paths.contains(path)).filter(is_new).cloned());
        new.retain(|path| self.hidden.exposes(path));
        new.sort();
        new.dedup();
        match new.iter().map(|path| self.first_readable(path)).min() {
            Some(since) => {
                let are_only_private =
                    new.iter().all(|it| secrets.is_private(it) && !secrets.is_secret(it, it.is_dir()));
                let renames_before = self.renames_before;
                self.appeared = Some(Appeared { secrets: new, are_only_private, since, renames_before });
            }
            None => (self.clear_at, self.renames_before) = (began, renames_before),
        }
        self.appeared.clone()
    }

    /// By the clock that dates files. One that is older than the last look has been moved or linked there since.
    fn first_readable(&self, secret: &Path) -> SystemTime {
        let earliest = self.clear_at - TICK;
        let born = secret.symlink_metadata().and_then(|status| status.created());
        let is_watched = self.hidden.is_in_a_root(secret);
        match born {
            Ok(born) if is_watched => born.max(earliest),
            Ok(born) => born.max(self.hidden.as_of - TICK),
            Err(_) => earliest,
        }
    }
}

fn length(file: &Path) -> u64 {
    file.metadata().map_or(0, |status| status.len())
}
