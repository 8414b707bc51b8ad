//! `ash init`: prints a shell's hook.

use std::{env, path::Path};

use clap::ValueEnum;

use crate::{
    error::Error,
    output,
    route::{AMBIGUOUS, REPLY_OPENERS},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    pub fn of(program: &Path) -> Option<Self> {
        Self::from_str(program.file_name()?.to_str()?, true).ok()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bash => "bash",
            Self::Zsh => "zsh",
            Self::Fish => "fish",
        }
    }

    pub fn quote(self, text: &str) -> String {
        match self {
            Self::Bash | Self::Zsh => format!("'{}'", text.replace('\'', r"'\''")),
            Self::Fish => format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'")),
        }
    }
}

pub fn execute(shell: Shell, cli: &clap::Command) -> Result<(), Error> {
    let hook = match shell {
        Shell::Bash => include_str!("../../shell/ash.bash"),
        Shell::Zsh => include_str!("../../shell/ash.zsh"),
        Shell::Fish => include_str!("../../shell/ash.fish"),
    };
    // What these print is no answer, so a short line after them is no reply.
    let names = cli.get_subcommands().map(clap::Command::get_name).filter(|name| !["ask", "fix"].contains(name));
    let others = Vec::from_iter(names.chain(["help", "--help", "--version", "-h", "-V"]));
    output::write(
        &hook
            .replace("@AMBIGUOUS@", &AMBIGUOUS.join(" "))
            .replace("@REPLY_OPENERS@", &REPLY_OPENERS.join(" "))
            .replace("@OTHER_COMMANDS@", &others.join(" "))
            .replace("@PROGRAM@", &quoted_program(shell)?),
    )
}

/// This program's full path, as a bare `ash` may be the Almquist shell. A link on `PATH` outlives upgrades, so it wins.
pub fn quoted_program(shell: Shell) -> Result<String, Error> {
    let real = env::current_exe().and_then(|path| path.canonicalize()).map_err(Error::Runtime)?;
    let is_this = |path: &Path| path.is_absolute() && path.canonicalize().is_ok_and(|path| path == real);
    let search = env::var_os("PATH").unwrap_or_default();
    let link = env::split_paths(&search).map(|folder| folder.join("ash")).find(|path| is_this(path));
    let path = link.unwrap_or(real);
    match path.to_str().filter(|text| !text.contains(char::is_control)) {
        Some(text) => Ok(shell.quote(text)),
        None => Err(Error::ProgramPath(path)),
    }
}
