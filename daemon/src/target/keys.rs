//! Keys from `api_key_command`. They are held in memory for a while, as a password manager is slow and may prompt.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use tokio::sync::OnceCell;

use crate::{
    config::Settings,
    domain::Secret,
    exec::{self, Bounds},
    failure::Failure,
};

const KEPT_FOR: Duration = Duration::from_secs(15 * 60);
const BOUNDS: Bounds = Bounds { timeout: Duration::from_secs(60), output_max: 64 << 10 };
/// These differ from one command line to the next, and choose no key.
const INCIDENTAL: [&str; 6] = ["PWD", "OLDPWD", "_", "SHLVL", "ASH_SESSION_ID", "ASH_SHELL"];

type Cell = Arc<OnceCell<Secret>>;

#[derive(Default)]
pub struct KeyCache {
    /// By a digest of the command and its environment, so that no caller gets a key that only another would.
    keys: Mutex<HashMap<String, (Instant, Cell)>>,
}

impl KeyCache {
    pub async fn get(&self, argv: Vec<String>, settings: &Settings) -> Result<Secret, Failure> {
        let mut env = Vec::from_iter(settings.caller.env.clone());
        env.sort();
        let telling: Vec<_> = env.iter().filter(|(name, _)| !INCIDENTAL.contains(&name.as_str())).collect();
        let identity = ash_shared::sha256(format!("{argv:?}{telling:?}"));
        // One cell for each, so that twenty questions at once prompt for one passphrase.
        let cell = {
            let mut keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
            keys.retain(|_, (asked, _)| asked.elapsed() < KEPT_FOR);
            keys.entry(identity).or_insert_with(|| (Instant::now(), Arc::default())).1.clone()
        };
        let fetch = async || {
            let printed = exec::run_trusted(argv, env, settings, BOUNDS)
                .await
                .map_err(|error| Failure::KeyCommand(error.to_string()))?;
            // pass prints notes after the first line.
            printed
                .lines()
                .find(|line| !line.trim().is_empty())
                .map(Secret::new)
                .ok_or(Failure::KeyCommand("it printed no key".into()))
        };
        cell.get_or_try_init(fetch).await.cloned()
    }

    pub fn forget(&self, refused: &Secret) {
        let mut keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        keys.retain(|_, (_, cell)| cell.get().is_none_or(|key| key.expose() != refused.expose()));
    }
}
