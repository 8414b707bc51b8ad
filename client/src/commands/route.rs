//! `ash route`: says whether a line is a question or the shell's. It runs nothing and needs no daemon.

use std::{
    env,
    ffi::OsString,
    io::{self, BufRead, Read},
    os::unix::fs::PermissionsExt,
};

use clap::Args;

use crate::{
    error::Error,
    output,
    route::{self, First, Verdict},
};

/// Nobody types a longer question, so a longer line is the shell's and is not held in memory.
const LONGEST_LINE: usize = 64 << 10;

#[derive(Debug, Args)]
pub struct Route {
    /// Whether the shell can run the first word [default: look in PATH and among shell builtins]
    #[arg(long)]
    first: Option<First>,
    /// The line, as one argument after '--' [default: each line of standard input]
    #[arg(last = true)]
    line: Option<OsString>,
}

pub fn execute(Route { first, line }: Route) -> Result<(), Error> {
    if let Some(line) = line {
        return print_verdict(line.as_encoded_bytes(), first);
    }
    let mut stdin = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if stdin.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut line).map_err(Error::Stdin)? == 0 {
            return Ok(());
        }
        if line.len() > LONGEST_LINE && !line.ends_with(b"\n") {
            stdin.skip_until(b'\n').map_err(Error::Stdin)?;
        }
        print_verdict(&line, first)?;
    }
}

fn print_verdict(line: &[u8], first: Option<First>) -> Result<(), Error> {
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}');
    let first = first.unwrap_or_else(|| look_up(route::first_word(text)));
    let asks = line.len() <= LONGEST_LINE && route::classify(text, first) == Verdict::Ask;
    output::write(if asks { "ask\n" } else { "shell\n" })
}

fn look_up(name: &str) -> First {
    let path = env::var_os("PATH").unwrap_or_default();
    let mut files = env::split_paths(&path).filter_map(|folder| folder.join(name).metadata().ok());
    if route::is_builtin(name) || files.any(|file| file.is_file() && file.permissions().mode() & 0o111 != 0) {
        First::Command
    } else {
        First::Missing
    }
}
