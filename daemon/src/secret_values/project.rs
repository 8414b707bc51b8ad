//! What has been learnt in one project. The values of a file that is gone stay known, as a log may still hold them.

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

/// For the files of today, and again for their versions in git.
const MAX_VALUE_BYTES: usize = 256 << 10;

pub struct Project {
    pub root: PathBuf,
    state: Mutex<State>,
    /// By git folder.
    histories: Mutex<HashMap<PathBuf, History>>,
}

#[derive(Default)]
struct State {
    files: HashMap<PathBuf, File>,
    file_bytes: usize,
    versions: BTreeSet<Value>,
    version_bytes: usize,
    has_too_many: bool,
    /// `None` once the values have changed.
    known: Option<Arc<Known>>,
}

struct File {
    /// The inode, size and change time that it and its examples had when it was read.
    stamps: Vec<(u64, u64, SystemTime)>,
    values: Vec<Value>,
}

impl Project {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), state: Mutex::default(), histories: Mutex::default() }
    }

    /// Only those that have changed. The lock is held throughout, or another run could go on without their values.
    pub fn read_files(&self, paths: Vec<PathBuf>) {
        let mut state = self.state();
        for path in paths.into_iter().filter(|path| path.is_file()) {
            let statuses = [path.clone()].into_iter().chain(files::examples(&path)).filter_map(|it| it.metadata().ok());
            let stamps: Vec<_> = statuses.map(|status| (status.ino(), status.len(), change_time(&status))).collect();
            if state.files.get(&path).is_some_and(|file| file.stamps == stamps) {
                continue;
            }
            let mut values = files::read(&path).map(|content| files::values(&path, &content)).unwrap_or_default();
            let earlier = state.files.remove(&path).map(|file| file.values).unwrap_or_default();
            state.file_bytes -= bytes(&earlier);
            if state.file_bytes + bytes(&values) > MAX_VALUE_BYTES {
                state.has_too_many = true;
                values.clear();
            }
            state.file_bytes += bytes(&values);
            state.known.take_if(|_| values != earlier);
            state.files.insert(path, File { stamps, values });
        }
    }

    pub fn add_version(&self, file: &Path, content: &[u8]) {
        let mut values = files::values(file, content);
        let mut state = self.state();
        values.retain(|value| !state.versions.contains(value));
        if state.version_bytes + bytes(&values) > MAX_VALUE_BYTES {
            state.has_too_many = true;
        } else if !values.is_empty() {
            state.version_bytes += bytes(&values);
            state.versions.extend(values);
            state.known = None;
        }
    }

    pub fn learnt(&self) -> Learnt {
        let mut state = self.state();
        let known = match &state.known {
            Some(known) => known.clone(),
            None => {
                let built = Known::of(state.files.values().flat_map(|file| &file.values).chain(&state.versions));
                state.has_too_many |= built.is_err();
                state.known.insert(built.unwrap_or_default().into()).clone()
            }
        };
        Learnt { known, gap: state.has_too_many.then_some(Gap::TooMany) }
    }

    pub fn histories(&self) -> MutexGuard<'_, HashMap<PathBuf, History>> {
        self.histories.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn bytes(values: &[Value]) -> usize {
    values.iter().map(|value| value.text.len()).sum()
}
