//! `ash install` and `ash uninstall`.

use std::env;

use clap::{Args, ValueEnum};

use super::{
    init::Shell,
    rc_file::{self, RcFile},
};
use crate::{error::Error, output};

#[derive(Debug, Args)]
pub struct Install {
    /// The shell [default: $SHELL to install, all to uninstall]
    #[arg(long, ignore_case = true)]
    shell: Option<Shell>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn install(options: &Install) -> Result<(), Error> {
    let shell = options.shell.or_else(login_shell).ok_or(Error::UnknownShell)?;
    let (file, block) = (RcFile::read(shell)?, rc_file::block(shell)?);
    let path = file.path.display();
    match file.with_block(&block)? {
        None => output::line(&format!("The hook is already in {path}")),
        Some(_) if options.dry_run => output::line(&format!("Would put this in {path}:\n{}", block.trim_end())),
        Some(content) => {
            file.write(&content)?;
            output::line(&format!(
                "Put the hook in {path}. It also loads completions, at the first Tab.\n\
                 Open a new shell, or run 'exec {}', and type a question.",
                shell.name()
            ))
        }
    }
}

pub fn uninstall(options: &Install) -> Result<(), Error> {
    let mut found = false;
    for &shell in Shell::value_variants().iter().filter(|shell| options.shell.is_none_or(|only| only == **shell)) {
        let file = RcFile::read(shell)?;
        let Some(content) = file.with_block("")? else { continue };
        found = true;
        let path = file.path.display();
        if options.dry_run {
            output::line(&format!("Would remove the hook from {path}"))?;
        } else {
            file.write(&content)?;
            output::line(&format!("Removed the hook from {path}. Shells that are open keep it until they exit."))?;
        }
    }
    if found { Ok(()) } else { output::line("The hook is not installed") }
}

fn login_shell() -> Option<Shell> {
    Shell::from_str(env::var("SHELL").ok()?.rsplit('/').next()?, true).ok()
}
