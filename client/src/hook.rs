//! What a shell's hook tells each call of ash that is typed at its prompt.

use std::{env, fs, path::PathBuf};

use clap::ValueEnum;

use crate::commands::init::Shell;

/// They describe one call, so neither the daemon nor a command that ash runs is given them.
pub const VARIABLES: [&str; 6] =
    ["ASH_HOOK", "ASH_SHELL", "ASH_LAST_COMMAND", "ASH_LAST_STATUS", "ASH_LAST_CWD", "ASH_LAST_IS_PREVIOUS"];

/// The hook through which this call came.
pub struct Hook {
    pub shell: Shell,
    /// Whether the line ran without the hook having seen it at Enter.
    pub is_displaced: bool,
}

impl Hook {
    pub fn of_this_call() -> Option<Self> {
        let said = variable("ASH_HOOK")?;
        let name = said.strip_suffix(" displaced");
        Some(Self { shell: Shell::from_str(name.unwrap_or(&said), true).ok()?, is_displaced: name.is_some() })
    }
}

/// The shell that called ash. `SHELL` names only the one that the user logs in with.
pub fn running_shell() -> Option<PathBuf> {
    let parent = || fs::read_link(format!("/proc/{}/exe", nix::unistd::getppid())).ok();
    variable("ASH_SHELL").map(PathBuf::from).or_else(|| parent().filter(|program| Shell::of(program).is_some()))
}

/// The running shell, or else the user's own.
pub fn users_shell() -> PathBuf {
    running_shell().or_else(|| variable("SHELL").map(PathBuf::from)).unwrap_or("/bin/sh".into())
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
