//! Remembers what was worked out from a file's content, for as long as the file stays the same.

use std::{
    collections::BTreeMap,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::{Duration, SystemTime},
};

use crate::domain::change_time;

const MAX_FILES: usize = 2000;

#[derive(PartialEq, Eq)]
struct Stamp {
    device: u64,
    inode: u64,
    changed: SystemTime,
}

pub struct ByContent<T>(Mutex<BTreeMap<PathBuf, (Stamp, T)>>);

impl<T: Clone> ByContent<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn get(&self, file: &Path, work_out: impl FnOnce() -> T) -> T {
        let Some(status) = file.metadata().ok().filter(is_settled) else { return work_out() };
        let stamp = Stamp { device: status.dev(), inode: status.ino(), changed: change_time(&status) };
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, answer)) = known().get(file).filter(|(earlier, _)| *earlier == stamp) {
            return answer.clone();
        }
        let answer = work_out();
        let mut known = known();
        if known.len() >= MAX_FILES {
            known.clear();
        }
        known.insert(file.into(), (stamp, answer.clone()));
        answer
    }
}

/// Whether any further change would move its change time. One in the same tick of the file system's clock would not.
pub fn is_settled(status: &Metadata) -> bool {
    let tick = Duration::from_millis(if status.ctime_nsec() == 0 { 2000 } else { 20 });
    change_time(status).elapsed().is_ok_and(|age| age > tick)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn an_answer_lasts_until_the_file_is_written_to() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let known = ByContent::new();
        for content in ["one", "two"] {
            fs::write(&file, content).unwrap();
            while !is_settled(&file.path().metadata().unwrap()) {
                std::thread::yield_now();
            }
            assert_eq!([content, "again"].map(|answer| known.get(file.path(), || answer)), [content; 2]);
        }
    }
}
