//! What has been learnt in one project. The values of a file that is gone stay known, as a log may still hold them.

use std::{
    collections::{BTreeSet, HashMap},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use ash_shared::terminal_text::reveal_line;

use super::{Gap, Learnt, files, history_state::History};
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
    /// A file with a version for which there was no room.
    left_out_version: Option<PathBuf>,
    /// `None` once the values have changed.
    known: Option<Arc<Known>>,
}

struct File {
    /// The inode, size and change time that it and its examples had when it was read.
    stamps: Vec<(u64, u64, SystemTime)>,
    values: Vec<Value>,
    is_left_out: bool,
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
            let is_left_out = !make_fit(&mut values, &path, state.file_bytes);
            state.file_bytes += bytes(&values);
            state.known.take_if(|_| values != earlier);
            state.files.insert(path, File { stamps, values, is_left_out });
        }
    }

    pub fn add_version(&self, file: &Path, content: &[u8]) {
        let mut values = files::values(file, content);
        let mut state = self.state();
        values.retain(|value| !state.versions.contains(value));
        if !make_fit(&mut values, file, state.version_bytes) {
            state.left_out_version = Some(file.into());
        }
        if !values.is_empty() {
            state.version_bytes += bytes(&values);
            state.versions.extend(values);
            state.known = None;
        }
    }

    pub fn learnt(&self) -> Learnt {
        let mut state = self.state();
        if state.known.is_none() {
            let values = state.files.values().flat_map(|file| &file.values).chain(&state.versions);
            state.known = Known::of(values).ok().map(Arc::new);
        }
        let left_out = state.files.iter().find(|(path, file)| file.is_left_out && path.exists()).map(|(path, _)| path);
        let left_out = left_out.or(state.left_out_version.as_ref()).or(state.known.is_none().then_some(&self.root));
        let gap = left_out.map(|path| Gap::TooMany(reveal_line(&path.to_string_lossy())));
        Learnt { known: state.known.clone().unwrap_or_default(), gap }
    }

    pub fn histories(&self) -> MutexGuard<'_, HashMap<PathBuf, History>> {
        self.histories.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Drops the values if there is no room for them beside those that take `used`. `false` if that may lose a secret.
fn make_fit(values: &mut Vec<Value>, file: &Path, used: usize) -> bool {
    // A whole key is masked by its form, and a project may hold hundreds for its tests.
    let is_key = file.extension().is_some_and(|ending| ending == "pem" || ending == "key");
    let fits = used + bytes(values) <= if is_key { MAX_VALUE_BYTES / 2 } else { MAX_VALUE_BYTES };
    if !fits {
        values.clear();
    }
    fits || is_key
}

fn bytes(values: &[Value]) -> usize {
    values.iter().map(|value| value.text.len()).sum()
}
