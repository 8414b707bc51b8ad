//! What has been learnt in one project. A value stays known after its file has changed, as a log may still hold it.

use std::{
    collections::{BTreeSet, HashMap},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use super::{Gap, Learnt, files, history::History};
use crate::{
    domain::change_time,
    mask::known::{Known, Value},
};

const MAX_VALUE_BYTES: usize = 512 << 10;

pub struct Project {
    pub root: PathBuf,
    state: Mutex<State>,
    /// By git folder.
    histories: Mutex<HashMap<PathBuf, History>>,
}

#[derive(Default)]
struct State {
    /// The inode, size and change time of each file when it was read.
    files: HashMap<PathBuf, (u64, u64, SystemTime)>,
    values: BTreeSet<Value>,
    bytes: usize,
    has_too_many: bool,
    known: Arc<Known>,
    /// How many values that was made of.
    built_from: usize,
}

impl Project {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), state: Mutex::default(), histories: Mutex::default() }
    }

    /// Only those that have changed. The lock is held throughout, or another run could go on without their values.
    pub fn read_files(&self, files: Vec<PathBuf>) {
        let mut state = self.state();
        for file in files {
            let Ok(status) = file.metadata() else { continue };
            let stamp = (status.ino(), status.len(), change_time(&status));
            if state.files.insert(file.clone(), stamp) != Some(stamp)
                && let Some(content) = files::read(&file)
            {
                state.add(files::values(&file, &content), MAX_VALUE_BYTES);
            }
        }
    }

    /// Old versions leave room for the files of today.
    pub fn add_version(&self, file: &Path, content: &[u8]) {
        let values = files::values(file, content);
        self.state().add(values, MAX_VALUE_BYTES * 3 / 4);
    }

    pub fn learnt(&self) -> Learnt {
        let mut state = self.state();
        if state.built_from != state.values.len() {
            match Known::of(&state.values) {
                Ok(known) => state.known = known.into(),
                Err(_) => state.has_too_many = true,
            }
            state.built_from = state.values.len();
        }
        Learnt { known: state.known.clone(), gap: state.has_too_many.then_some(Gap::TooMany) }
    }

    pub fn histories(&self) -> MutexGuard<'_, HashMap<PathBuf, History>> {
        self.histories.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn add(&mut self, values: Vec<Value>, max_bytes: usize) {
        for value in values {
            if self.values.contains(&value) {
                continue;
            }
            if self.bytes + value.text.len() > max_bytes {
                self.has_too_many = true;
                return;
            }
            self.bytes += value.text.len();
            self.values.insert(value);
        }
    }
}
