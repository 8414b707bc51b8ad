//! Where everything lives under `ASH_HOME`.

use std::{
    env, fs, io,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{self, Path, PathBuf},
};

use nix::unistd::{User, geteuid};

use crate::private;

/// `sun_path` holds 104 bytes on macOS and 108 on Linux, a NUL included.
const MAX_SOCKET_PATH: usize = 103;

#[derive(Debug, thiserror::Error)]
pub enum HomeError {
    #[error("cannot tell where your home folder is. Set HOME or ASH_HOME")]
    Unknown,
    #[error("cannot use {path}: {source}. Make it a folder that you can write to, or set ASH_HOME to one")]
    Unusable { path: PathBuf, source: io::Error },
    #[error("{0} is not a folder of your own. Remove it, or set ASH_HOME to another place")]
    Foreign(PathBuf),
    #[error("others can write to {0}, so it cannot be trusted. Run: chmod 700 {0}")]
    Open(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Home {
    root: PathBuf,
}

impl Home {
    /// `ASH_HOME`, else `~/.ash`. Creates nothing.
    pub fn locate() -> Result<Self, HomeError> {
        let root = match env::var_os("ASH_HOME").filter(|value| !value.is_empty()) {
            Some(root) => PathBuf::from(root),
            None => user_home().ok_or(HomeError::Unknown)?.join(".ash"),
        };
        Self::at(&root)
    }

    /// Every spelling of one folder must lead to one daemon, so symlinks are resolved.
    pub fn at(root: &Path) -> Result<Self, HomeError> {
        let root = path::absolute(root).map_err(|source| HomeError::Unusable { path: root.into(), source })?;
        let resolved = root.ancestors().find_map(|ancestor| {
            let missing = root.strip_prefix(ancestor).ok()?;
            Some(ancestor.canonicalize().ok()?.components().chain(missing.components()).collect())
        });
        Ok(Self { root: resolved.unwrap_or(root) })
    }

    /// Creates the folders that the socket needs, and checks that nobody else controls them.
    pub fn prepare(&self) -> Result<(), HomeError> {
        let socket = self.socket();
        for folder in [&self.root, &self.run(), socket.parent().unwrap_or(&self.root)] {
            let unusable = |source| HomeError::Unusable { path: folder.into(), source };
            private::create_folder(folder).map_err(unusable)?;
            let metadata = fs::symlink_metadata(folder).map_err(unusable)?;
            if !metadata.is_dir() || metadata.uid() != geteuid().as_raw() {
                return Err(HomeError::Foreign(folder.into()));
            }
            if private::others_can_write(&metadata) {
                return Err(HomeError::Open(folder.into()));
            }
        }
        Ok(())
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn run(&self) -> PathBuf {
        self.join("run")
    }

    pub fn socket(&self) -> PathBuf {
        let usual = self.join("run/ashd.sock");
        if usual.as_os_str().len() <= MAX_SOCKET_PATH {
            return usual;
        }
        let digest = crate::sha256(self.root.as_os_str().as_bytes());
        PathBuf::from(format!("/tmp/ash-{}-{}/ashd.sock", geteuid(), &digest[..16]))
    }

    pub fn token(&self) -> PathBuf {
        self.join("run/token")
    }

    /// There while a starting daemon brings the database up to date.
    pub fn upgrade_marker(&self) -> PathBuf {
        self.join("run/upgrading")
    }

    /// Held by a client while it starts the daemon.
    pub fn start_lock(&self) -> PathBuf {
        self.join("run/start.lock")
    }

    /// Held by the daemon for as long as it lives.
    pub fn life_lock(&self) -> PathBuf {
        self.join("run/ashd.lock")
    }

    pub fn log(&self) -> PathBuf {
        self.join("logs/ashd.log")
    }

    pub fn database(&self) -> PathBuf {
        self.join("ash.db")
    }

    pub fn config(&self) -> PathBuf {
        self.join("config.toml")
    }

    /// The user's prompts and the built-in ones.
    pub fn prompt_names(&self) -> std::collections::BTreeSet<String> {
        let files = fs::read_dir(self.join("prompts")).into_iter().flatten().flatten();
        let own = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".md")?.to_owned()));
        own.filter(|name| !name.starts_with('.')).chain(crate::BUILT_IN_PROMPTS.map(String::from)).collect()
    }

    pub fn managed_python(&self) -> PathBuf {
        self.join("venv/bin/python3")
    }

    pub fn changes(&self) -> PathBuf {
        self.join("changes")
    }

    pub fn scratch(&self) -> PathBuf {
        self.join("scratch")
    }
}

/// `HOME`, else the account's home folder.
pub fn user_home() -> Option<PathBuf> {
    env::var_os("HOME").filter(|value| !value.is_empty()).map(PathBuf::from).or_else(account_home)
}

/// The home folder in the user database, whatever `HOME` says.
pub fn account_home() -> Option<PathBuf> {
    Some(User::from_uid(geteuid()).ok()??.dir)
}
