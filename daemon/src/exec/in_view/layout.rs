//! What a view is made of, as the daemon describes it to a supervisor. All paths are canonical.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fmt, fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{Copies, Target};
use crate::domain::{size, stored_path};

/// Starts the name of a folder while it is being made ready for a rename.
pub const MOVING: &str = ".ash-moving-";
/// The attribute that gives the real path of a folder that was made ready for a rename. No command can set one.
pub const REAL_PATH: &str = "user.ash.real-path";
/// Above the ports that the kernel hands out, and no server's usual one.
pub const PROXY_PORT: u16 = 63128;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// Where earlier calls have moved or copied stand-ins to. The content is the secret's own path.
    pub displaced_stand_ins: Vec<Replacement>,
    /// Folders of another owner or group. The kernel can copy one up only if a cover layer has it too.
    #[serde(with = "stored_path::many")]
    pub foreign: Vec<PathBuf>,
    pub replacements: Vec<Replacement>,
    /// On the machine, a hard link can lead between these and the project.
    #[serde(with = "stored_path::many")]
    pub toolchains_on_its_disk: Vec<PathBuf>,
    /// Readable files that a cover or the private `/tmp` would cover.
    #[serde(with = "stored_path::many")]
    pub files: Vec<PathBuf>,
    /// Those of them in whose place another file is mounted.
    pub replaced_files: Vec<Replacement>,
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
    /// Set if the layers are copied, and not mounted. Such a view has no network, and no terminals.
    pub copies: Option<Copies>,
}

impl Layout {
    /// Each as its folder in the view's own, and its place. A `/tmp` that is part of the project stays so.
    pub fn make_temporary_places(&self) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let Some(private) = &self.private else { return Ok(Vec::new()) };
        let mut places = Vec::new();
        for (name, place) in [("tmp", "/tmp"), ("shm", "/dev/shm")] {
            let Ok(place) = Path::new(place).canonicalize() else { continue };
            if !self.layers.iter().any(|layer| layer.upper.is_some() && place.starts_with(&layer.root)) {
                fs::create_dir_all(private.join(name))?;
                places.push((private.join(name), place));
            }
        }
        Ok(places)
    }

    pub fn has_own_network(&self) -> bool {
        self.private.is_some() && self.copies.is_none()
    }

    /// The supervisor's way to a path of the view.
    pub fn host(&self, path: &Path) -> PathBuf {
        self.copies.as_ref().map_or(path.into(), |copies| copies.host(path))
    }

    /// The folders in which the processes of a copy may change anything.
    pub fn writable_hosts(&self) -> Vec<PathBuf> {
        let Some(copies) = &self.copies else { return Vec::new() };
        let redirects = copies.all(Target::Copy).filter(|_| self.writable).chain(copies.all(Target::Temporary));
        redirects.map(|redirect| &redirect.host).chain(&self.scratch).cloned().collect()
    }

    /// The covered ones that show as empty.
    #[cfg(target_os = "linux")]
    pub fn closed_folders(&self) -> Vec<PathBuf> {
        self.covers.iter().filter(|cover| cover.is_folder && cover.is_closed()).map(|it| it.path.clone()).collect()
    }

    /// Where each is, and the secret that it stands for.
    pub fn stand_ins_with_filler(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        let with_filler = self.covers.iter().filter(|cover| cover.stand_in.as_ref().is_some_and(|it| !it.is_exact));
        let displaced = self.displaced_stand_ins.iter().map(|it| (&it.path, &it.content));
        with_filler.map(|cover| (&cover.path, &cover.path)).chain(displaced)
    }

    /// The folders within a layer that hold a cover or a replacement. Those above them are mirrored too.
    pub fn mirrored_folders(&self) -> BTreeSet<PathBuf> {
        let files = self.covers.iter().map(|cover| &cover.path).chain(self.replacements.iter().map(|file| &file.path));
        let folders = files.filter_map(|file| file.parent()).chain(self.foreign.iter().map(PathBuf::as_path));
        folders.filter(|folder| self.layers.iter().all(|layer| layer.root != *folder)).map(PathBuf::from).collect()
    }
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

/// What a view has in place of a file or a folder that must not be read.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub struct Cover {
    #[serde(with = "stored_path")]
    pub path: PathBuf,
    pub is_folder: bool,
    /// If not, it was not searched, or lies beside a path that is open.
    pub is_secret: bool,
    /// That of the real one. But no other closed cover has this fraction of a second, so it tells where one was moved to.
    pub modified: SystemTime,
    #[serde(default)]
    pub size: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<StandIn>,
    /// Whether it is a folder that looks like the real one, with a cover for each entry.
    #[serde(default)]
    pub is_listed: bool,
}

impl Cover {
    /// Whether it has mode 000, and holds nothing but zeroes.
    pub fn is_closed(&self) -> bool {
        self.stand_in.is_none() && !self.is_listed
    }
}

/// A readable file in place of a secret one, with filler for all that may be secret.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub struct StandIn {
    #[serde(with = "stored_path")]
    pub content: PathBuf,
    pub digest: String,
    /// The names that git would give it.
    pub blobs: Vec<String>,
    /// Whether nothing in the real file needed filler.
    pub is_exact: bool,
    /// The same for two secrets with the same content. Its filler has it too.
    pub number: u32,
    /// The real file's change time.
    pub as_of: SystemTime,
}

/// A file that the view shows in place of the real one.
#[derive(Clone, Debug, Serialize, Deserialize, PartialEq, Eq)]
pub struct Replacement {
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
    /// In a copy, how much of what is in those folders is only the real files.
    pub copied: Option<u64>,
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
    /// Before a file of this size was copied.
    Copy {
        bytes: u64,
        most: u64,
    },
}

impl fmt::Display for Exceeded {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Processes(most) => write!(formatter, "stopped for over {most} processes (sandbox.max_processes)"),
            Self::Memory(most) => {
                write!(formatter, "stopped for using over {} of memory (sandbox.max_memory)", size(most))
            }
            Self::Staged(most) => write!(formatter, "stopped for staging over {} (changes.max_bytes)", size(most)),
            Self::Copy { bytes, most } => {
                write!(
                    formatter,
                    "stopped before copying {}, as only {} can be staged (changes.max_bytes)",
                    size(bytes),
                    size(most)
                )
            }
        }
    }
}
