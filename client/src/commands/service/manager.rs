//! What differs between systemd and launchd.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use ash_shared::home::{Home, HomeError, user_home};

use super::files::{self, PLIST, SERVICE, SOCKET};
use crate::error::ServiceError;

#[derive(Clone, Copy)]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };

    /// The file that describes the daemon. Any others go beside it.
    pub fn main_file(self) -> Result<PathBuf, HomeError> {
        let home = user_home().ok_or(HomeError::Unknown)?;
        let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        Ok(match self {
            Self::Systemd => config.unwrap_or(home.join(".config")).join("systemd/user").join(SERVICE),
            Self::Launchd => home.join("Library/LaunchAgents").join(PLIST),
        })
    }

    pub fn file_names(self) -> &'static [&'static str] {
        match self {
            Self::Systemd => &[SERVICE, SOCKET],
            Self::Launchd => &[PLIST],
        }
    }

    /// In the order of [`Self::file_names`].
    pub fn contents(self, program: &Path, home: &Home) -> Result<Vec<String>, ServiceError> {
        Ok(match self {
            Self::Systemd => vec![files::service(program, home)?, files::socket(home)?],
            Self::Launchd => vec![files::plist(program, home)?],
        })
    }

    /// Makes the service start at the next login, and leaves a running daemon alone.
    pub fn enable(self) -> Result<(), ServiceError> {
        match self {
            Self::Systemd => self.reload().and_then(|()| systemctl(&["enable", SOCKET, SERVICE])),
            Self::Launchd => run("launchctl", &["enable", &launchd_service()]),
        }
    }

    pub fn start(self, main_file: &Path) -> Result<(), ServiceError> {
        match self {
            Self::Systemd => {
                // A restart, because a daemon that was started on demand may have replaced the socket's file.
                systemctl(&["restart", SOCKET])?;
                // The socket has brought the service with it. This waits until it is ready, or says why it is not.
                systemctl(&["start", SERVICE])
            }
            Self::Launchd => {
                self.disable()?;
                run("launchctl", &["bootstrap", &launchd_domain(), &main_file.to_string_lossy()])
            }
        }
    }

    pub fn disable(self) -> Result<(), ServiceError> {
        match self {
            Self::Systemd => systemctl(&["disable", "--now", SOCKET, SERVICE]),
            Self::Launchd if run("launchctl", &["print", &launchd_service()]).is_err() => Ok(()),
            Self::Launchd => run("launchctl", &["bootout", &launchd_service()]),
        }
    }

    pub fn reload(self) -> Result<(), ServiceError> {
        match self {
            Self::Systemd => systemctl(&["daemon-reload"]),
            Self::Launchd => Ok(()),
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::Systemd => "To run jobs while you are logged out too, turn on lingering: loginctl enable-linger",
            Self::Launchd => "Jobs do not run while you are logged out.",
        }
    }
}

fn launchd_domain() -> String {
    format!("gui/{}", nix::unistd::geteuid())
}

fn launchd_service() -> String {
    format!("{}/{}", launchd_domain(), PLIST.trim_end_matches(".plist"))
}

fn systemctl(arguments: &[&str]) -> Result<(), ServiceError> {
    run("systemctl", &[&["--user"], arguments].concat())
}

fn run(program: &str, arguments: &[&str]) -> Result<(), ServiceError> {
    let reason = match Command::new(program).args(arguments).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => match String::from_utf8_lossy(&output.stderr).trim().lines().next() {
            Some(said) => said.trim_end_matches('.').into(),
            None => output.status.to_string(),
        },
        Err(error) => error.to_string(),
    };
    Err(ServiceError::Manager { command: format!("{program} {}", arguments.join(" ")), reason })
}
