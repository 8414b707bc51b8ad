//! What a view is made of, as the daemon describes it to a supervisor. All paths are canonical.

use std::{ffi::OsString, fmt, path::PathBuf, time::SystemTime};

use serde::{Deserialize, Serialize};

use crate::domain::{size, stored_path};

/// Starts the name of a folder while it is being made ready for a rename.
pub const MOVING: &str = ".ash-moving-";
/// The attribute that gives the real path of a folder that was made ready for a rename. No command can set one.
pub const REAL_PATH: &str = "user.ash.real-path";
/// Above the ports that the kernel hands out, and no server's usual one.
pub const PROXY_PORT: u16 = 63128;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    /// The supervisor's own. It is locked for as long as a process of the view may live.
    #[serde(with = "stored_path")]
    pub work_folder: PathBuf,
    /// Each after those above it.
    pub layers: Vec<Layer>,
    /// Whether the layers can be written to.
    pub writable: bool,
    /// Whether every secret in the layers is covered, so that they can be read whole.
    pub is_covered: bool,
    pub covers: Vec<Cover>,
    /// Folders of another owner or group. The kernel can copy one up only if a cover layer has it too.
    #[serde(with = "stored_path::many")]
    pub foreign: Vec<PathBuf>,
    pub stand_ins: Vec<StandIn>,
    /// Readable files that a cover or the private `/tmp` would cover.
    #[serde(with = "stored_path::many")]
    pub files: Vec<PathBuf>,
    /// Those of them in whose place another file is mounted.
    pub replaced_files: Vec<StandIn>,
    #[serde(with = "stored_path::optional")]
    pub scratch: Option<PathBuf>,
    /// Covered by an empty file or folder that nothing can open: denied programs, and paths that have closed again.
    #[serde(with = "stored_path::many")]
    pub blanked: Vec<PathBuf>,
    /// Folders that cannot be renamed or removed, each after those above it.
    #[serde(with = "stored_path::many")]
    pub pinned: Vec<PathBuf>,
    /// Gives the view a network and terminals of its own, and keeps its `/tmp` and `/dev/shm` in this folder.
    #[serde(with = "stored_path::optional")]
    pub private: Option<PathBuf>,
    pub limits: Limits,
}

/// One overlay.
#[derive(Clone, Debug, Default, Serialize, Deserialize, PartialEq, Eq)]
pub struct Layer {
    #[serde(with = "stored_path")]
    pub root: PathBuf,
    /// Where its changes are staged. With none it takes no writes.
    #[serde(with = "stored_path::optional")]
    pub upper: Option<PathBuf>,
    /// The kernel overlays no folder with a mount beneath it. So this one's own files are copied, and each of its
    /// folders is another layer.
    pub is_split: bool,
    /// Of a split one, the only entries to copy. Nothing that is made in the real folder meanwhile can show then.
    pub only: Option<Vec<OsString>>,
    /// Of a split one, it changes when one of the entries to copy does.
    pub copied: u64,
    /// Whether a call can go on without it.
    pub is_optional: bool,
}

/// An empty file or folder of mode 000, in place of the real one.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub struct Cover {
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub is_folder: bool,
    /// If not, it was not searched, or lies beside a path that is open.
    pub is_secret: bool,
    /// No other cover has this time, so it tells where one was moved to.
    pub modified: SystemTime,
}

/// A file that the view shows in place of the real one.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub struct StandIn {
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    #[serde(with = "stored_path")]
    pub content: PathBuf,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, PartialEq, Eq)]
pub struct Limits {
    /// Threads count.
    pub processes: u64,
    /// `None` is half of the machine's.
    pub memory: Option<u64>,
    pub staged: u64,
    pub staged_before: u64,
    #[serde(with = "stored_path::many")]
    pub staged_in: Vec<PathBuf>,
}

impl Limits {
    /// The size at which the kernel ends a write. It is past `staged`, so that the call is seen to have passed that.
    pub fn file_bytes(&self) -> u64 {
        self.staged.saturating_add(1 << 20)
    }
}

/// The limit that has ended the processes of a view.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Exceeded {
    Processes(u64),
    Memory(u64),
    Staged(u64),
}

impl fmt::Display for Exceeded {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Processes(most) => write!(formatter, "stopped for over {most} processes (sandbox.max_processes)"),
            Self::Memory(most) => {
                write!(formatter, "stopped for using over {} of memory (sandbox.max_memory)", size(most))
            }
            Self::Staged(most) => write!(formatter, "stopped for staging over {} (changes.max_bytes)", size(most)),
        }
    }
}
