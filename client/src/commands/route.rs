//! `ash route`: says whether a line is a question or the shell's. It runs nothing and needs no daemon.

use std::{
    env,
    ffi::OsString,
    io::{self, BufRead, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use clap::Args;

use crate::{
    error::Error,
    output,
    route::{self, First, Moment, Verdict},
};

/// Nobody types a longer question, so a longer line is the shell's and is not held in memory.
const LONGEST_LINE: usize = 64 << 10;

#[derive(Debug, Args)]
pub struct Route {
    /// Whether the shell can run the first word [default: look in PATH and among shell builtins]
    #[arg(long)]
    first: Option<First>,
    /// The line was typed soon after an answer, so a reply such as 'go ahead' is asked too
    #[arg(long)]
    after_answer: bool,
    /// The shell ran the line and it failed: say whether it reads as a sentence, whatever its first word
    #[arg(long, conflicts_with_all = ["first", "after_answer"])]
    failed: bool,
    /// The line, as one argument after '--' [default: each line of standard input]
    #[arg(last = true)]
    line: Option<OsString>,
}

pub fn execute(Route { first, after_answer, failed, line }: Route) -> Result<(), Error> {
    let moment = if after_answer { Moment::AfterAnswer } else { Moment::Ordinary };
    let judge = |text: &str| {
        if failed {
            return route::classify_failed(text);
        }
        let first = first.unwrap_or_else(|| look_up(route::first_word(text)));
        match route::classify(text, first, moment) {
            Verdict::Ask if first == First::Command && names_only_files(text) => Verdict::Shell,
            verdict => verdict,
        }
    };
    if let Some(line) = line {
        return print_verdict(line.as_encoded_bytes(), judge);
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
        print_verdict(&line, judge)?;
    }
}

fn print_verdict(line: &[u8], judge: impl Fn(&str) -> Verdict) -> Result<(), Error> {
    let text = String::from_utf8_lossy(line);
    let asks = line.len() <= LONGEST_LINE && judge(text.trim_start_matches('\u{feff}')) == Verdict::Ask;
    output::write(if asks { "ask\n" } else { "shell\n" })
}

/// As `more details` does, where there is such a file.
fn names_only_files(line: &str) -> bool {
    let mut operands = line.split_whitespace().skip(1).peekable();
    operands.peek().is_some() && operands.all(|word| Path::new(word).exists())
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
