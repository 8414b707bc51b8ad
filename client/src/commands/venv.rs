//! `ash venv`: the Python environment in `ASH_HOME`. This is the user's own command, so it runs unconfined.

use std::process::Command;

use ash_shared::home::Home;
use clap::Subcommand;

use crate::{error::Error, output};

#[derive(Debug, Subcommand)]
pub enum Venv {
    /// Create it, with python3 from your PATH
    Create,
    /// Install packages into it with pip, creating it if need be
    Add {
        /// As pip takes them
        #[arg(required = true)]
        packages: Vec<String>,
    },
}

pub fn execute(command: &Venv) -> Result<(), Error> {
    let home = Home::locate()?;
    home.prepare()?;
    let (folder, python) = (home.join("venv"), home.managed_python());
    if !python.exists() || !folder.join("bin/pip").exists() {
        // A half-made one would be taken for the user's choice of Python.
        let existed = folder.exists();
        run(Command::new("python3").args(["-I", "-m", "venv"]).arg(&folder), "python3 -m venv").inspect_err(|_| {
            let _ = (!existed).then(|| std::fs::remove_dir_all(&folder));
        })?;
    }
    if let Venv::Add { packages } = command {
        run(Command::new(&python).args(["-I", "-m", "pip", "install", "--"]).args(packages), "pip install")?;
    }
    output::notice(&format!("run_python3 and .py tools use {}, unless ASH_PYTHON is set", python.display()));
    Ok(())
}

fn run(command: &mut Command, what: &'static str) -> Result<(), Error> {
    let status = command.status().map_err(Error::file("run", command.get_program().to_owned()))?;
    if status.success() { Ok(()) } else { Err(Error::Helper { what, status }) }
}
