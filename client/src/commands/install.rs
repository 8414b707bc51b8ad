//! `ash install` and `ash uninstall`.

use std::env;

use clap::{Args, ValueEnum};

use super::{
    init::Shell,
    rc_file::{self, RcFile},
    service,
};
use crate::{error::Error, output};

#[derive(Debug, Args)]
pub struct Install {
    /// The shell [default: $SHELL to install, all to uninstall]
    #[arg(long, ignore_case = true)]
    shell: Option<Shell>,
    /// Install: also start the daemon at login, so that jobs survive a reboot. Uninstall: remove only that
    #[arg(long)]
    service: bool,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn install(options: &Install) -> Result<(), Error> {
    match options.shell.or_else(login_shell) {
        Some(shell) => install_hook(shell, options)?,
        None if options.service => output::notice(&format!("no hook was added: {}", Error::UnknownShell)),
        None => return Err(Error::UnknownShell),
    }
    if options.service { service::install(options.dry_run).await } else { Ok(()) }
}

pub fn uninstall(options: &Install) -> Result<(), Error> {
    let everything = options.shell.is_none() && !options.service;
    if everything || options.shell.is_some() {
        uninstall_hooks(options)?;
    }
    let found = (everything || options.service) && service::uninstall(options.dry_run)?;
    if options.service && !found {
        output::line("The service is not installed")?;
    }
    Ok(())
}

fn install_hook(shell: Shell, options: &Install) -> Result<(), Error> {
    let (file, block) = (RcFile::read(shell)?, rc_file::block(shell)?);
    let path = file.path.display();
    match file.with_block(&block)? {
        None => output::line(&format!("The hook is already in {path}")),
        Some(_) if options.dry_run => output::line(&format!("Would put this in {path}:\n{}", block.trim_end())),
        Some(content) => {
            file.write(&content)?;
            output::line(&format!(
                "Put the hook in {path}. It also loads completions, at the first Tab.\nOpen a new shell, or run 'exec \
                 {}', and type a question.",
                shell.name()
            ))
        }
    }
}

fn uninstall_hooks(options: &Install) -> Result<(), Error> {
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
    Shell::of(env::var_os("SHELL")?.as_ref())
}
