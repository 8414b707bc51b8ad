//! Piped input and attached files. The client reads them, so that `--attach <(command)` works.

use std::{
    fs,
    io::{self, IsTerminal, Read},
    os::fd::AsFd,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use ash_proto::v1::File;
use ash_shared::MAX_STDIN_BYTES;
use nix::poll::{PollFd, PollFlags, poll};

use crate::{error::Error, output, preconnect::Preconnect};

const PATIENCE_MS: u16 = 2000;
/// Input that has ended by then leaves no time to connect in.
const PROMPT_MS: u16 = 20;

/// All of standard input, or nothing if it is a terminal.
pub fn read_stdin(preconnect: Preconnect) -> Result<Vec<u8>, Error> {
    if io::stdin().is_terminal() {
        return Ok(Vec::new());
    }
    let pipe = Pipe { preconnect, began: Instant::now() };
    if pipe.stays_silent(PROMPT_MS) && pipe.stays_silent(PATIENCE_MS) {
        output::notice("waiting for standard input to end; pass --no-stdin if there is none to read");
    }
    read_at_most(pipe, MAX_STDIN_BYTES)
        .map_err(Error::Stdin)?
        .ok_or_else(|| Error::TooLarge { what: "standard input".into(), limit: MAX_STDIN_BYTES })
}

/// Standard input. The time that it takes to fill is used to connect to the provider.
struct Pipe {
    preconnect: Preconnect,
    began: Instant,
}

impl Pipe {
    fn stays_silent(&self, milliseconds: u16) -> bool {
        let is_silent = poll(&mut [PollFd::new(io::stdin().as_fd(), PollFlags::POLLIN)], milliseconds) == Ok(0);
        if is_silent {
            self.preconnect.nudge();
        }
        is_silent
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stays_silent(PROMPT_MS);
        let count = nix::unistd::read(io::stdin(), buffer)?;
        if count > 0 && self.began.elapsed() > Duration::from_millis(PROMPT_MS.into()) {
            self.preconnect.nudge();
        }
        Ok(count)
    }
}

pub fn read_files(paths: &[PathBuf]) -> Result<Vec<File>, Error> {
    let mut room = MAX_STDIN_BYTES;
    let read = |path: &PathBuf| {
        let content = fs::File::open(path).and_then(|file| read_at_most(file, room));
        let content = content.map_err(|source| Error::Attachment { path: path.clone(), source })?;
        let content = content.ok_or_else(|| Error::TooLarge {
            what: format!("what is attached, up to {},", path.display()),
            limit: MAX_STDIN_BYTES,
        })?;
        room -= content.len();
        Ok(File { name: path.to_string_lossy().into(), content })
    };
    paths.iter().map(read).collect()
}

pub fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, Error> {
    let content = fs::File::open(path).and_then(|file| read_at_most(file, limit)).map_err(Error::file("read", path))?;
    content.ok_or_else(|| Error::TooLarge { what: path.display().to_string(), limit })
}

/// `None` if there is more than `limit`.
fn read_at_most(source: impl Read, limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= limit).then_some(bytes))
}
