//! Opens staged files and folders to their owner, so that they can be read.
//!
//! A staged mode is itself a change. So it is written down first, and put back even if the daemon dies meanwhile.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use ash_shared::private;
use serde::{Deserialize, Serialize};

use super::Overlay;
use crate::{
    domain::stored_path,
    files::tree::{self, set_mode},
};

const LOG: &str = "modes";

#[derive(Serialize, Deserialize)]
struct Line {
    /// In the work folder.
    #[serde(with = "stored_path")]
    path: PathBuf,
    mode: u32,
}

impl Overlay {
    pub fn open_to_owner(&self, staged: &Path, mode: u32) -> io::Result<()> {
        let work_folder = self.work_folder();
        let path = staged.strip_prefix(&work_folder).map_err(io::Error::other)?.into();
        let line = [b"\n".to_vec(), serde_json::to_vec(&Line { path, mode })?].concat();
        private::open_append(&work_folder.join(LOG))?.write_all(&line)?;
        set_mode(staged, mode | 0o700)
    }

    /// No call may have run since they were opened.
    pub fn restore_modes(&self) -> io::Result<()> {
        let work_folder = self.work_folder();
        let log = match fs::read(work_folder.join(LOG)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            log => log?,
        };
        for Line { path, mode } in
            log.rsplit(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok())
        {
            match set_mode(&work_folder.join(path), mode) {
                // An earlier try got as far as closing its folder.
                Err(error) if matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotFound) => {}
                result => result?,
            }
        }
        tree::remove(&work_folder.join(LOG))
    }
}
