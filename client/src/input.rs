//! Piped input and attached files. The client reads them, so that `--attach <(command)` works.

use std::{
    fs,
    io::{self, IsTerminal, Read},
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use ash_proto::v1::File;
use ash_shared::MAX_STDIN_BYTES;
use nix::poll::{PollFd, PollFlags, poll};

use crate::{error::Error, output};

const PATIENCE_MS: u16 = 2000;

/// All of standard input, or nothing if it is a terminal.
pub fn read_stdin() -> Result<Vec<u8>, Error> {
    let stdin = io::stdin();
    if stdin.is_terminal() {
        return Ok(Vec::new());
    }
    if poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], PATIENCE_MS) == Ok(0) {
        output::notice("waiting for standard input to end; pass --no-stdin if there is none to read");
    }
    read_at_most(stdin.lock(), MAX_STDIN_BYTES)
        .map_err(Error::Stdin)?
        .ok_or_else(|| Error::TooLarge { what: "standard input".into(), limit: MAX_STDIN_BYTES })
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
