//! The real files as they were when the turn changed them. The user's later edits are told apart by these, and merged.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use ash_shared::private;
use serde::{Deserialize, Serialize};

use super::node::Node;
use crate::domain::stored_path;

/// One line for each. A later line replaces an earlier one.
const LOG: &str = "originals";

#[derive(Clone, Serialize, Deserialize)]
pub struct Original {
    /// `None` if there was nothing.
    pub node: Option<Node>,
    pub certainty: Certainty,
    /// For a folder, whether all that it held is recorded too.
    pub is_whole: bool,
}

/// Whether it is what the model worked from.
#[derive(Clone, Serialize, Deserialize)]
pub enum Certainty {
    Certain,
    EditedFirst(EditedFirst),
    /// It changed while the call ran, before ash had looked.
    Unknown,
}

/// The user edited a file after the turn began, and before a call wrote to it. That call may have worked on the file,
/// or replaced it with what the model made of an earlier version.
#[derive(Clone, Serialize, Deserialize)]
pub struct EditedFirst {
    /// The size of what the model wrote for the call.
    pub typed: u64,
    /// The file as it was before the edit, if a call had named it then.
    pub earlier: Option<Node>,
    /// Whether an earlier call has named it since the edit.
    pub is_seen: bool,
}

#[derive(Serialize, Deserialize)]
struct Line {
    #[serde(with = "stored_path")]
    path: PathBuf,
    original: Option<Original>,
}

#[derive(Clone, Default)]
pub struct Originals {
    known: HashMap<PathBuf, Original>,
    pub(super) deleted_read: usize,
    unsaved: Vec<u8>,
    /// The real files that the current call has changed, moved or deleted.
    pub(super) touched: Vec<PathBuf>,
}

impl Originals {
    /// A line that a crash cut short is passed over.
    pub(super) fn read(work_folder: &Path) -> Self {
        let mut originals = Self::default();
        let log = fs::read(work_folder.join(LOG)).unwrap_or_default();
        for line in log.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
            originals.take(line);
        }
        originals
    }

    pub fn get(&self, path: &Path) -> Option<&Original> {
        self.known.get(path)
    }

    pub(super) fn set(&mut self, path: &Path, original: Option<Original>) {
        let line = Line { path: path.into(), original };
        self.unsaved.push(b'\n');
        self.unsaved.extend(serde_json::to_vec(&line).unwrap_or_default());
        self.take(line);
    }

    fn take(&mut self, Line { path, original }: Line) {
        match original {
            Some(original) => self.known.insert(path, original),
            None => self.known.remove(&path),
        };
    }

    /// What does not fit on the disk is written with the next lines.
    pub(super) fn save(&mut self, work_folder: &Path) -> io::Result<()> {
        if !self.unsaved.is_empty() {
            private::open_append(&work_folder.join(LOG))?.write_all(&self.unsaved)?;
            self.unsaved = Vec::new();
        }
        Ok(())
    }
}
