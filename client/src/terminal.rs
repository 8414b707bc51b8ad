//! The controlling terminal, which is there to ask on even when stdin and stdout are pipes.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::fd::AsFd,
};

use ash_shared::{screen::rows, terminal_text::strip};
use nix::{
    poll::PollFlags,
    sys::termios::{FlushArg, tcflush},
};

use crate::{error::Error, interrupt, line_editor, render::screen};

const SCROLLED: &str = "It starts above the screen: scroll up, and read all of it.\n";

pub struct Terminal {
    device: File,
    /// What the next reply begins with.
    pub draft: String,
}

pub fn device() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/tty")
}

impl Terminal {
    pub fn open() -> Option<Self> {
        device().ok().map(|device| Self { device, draft: String::new() })
    }

    pub fn fits(&self, text: &str) -> bool {
        let size = screen::size(&self.device);
        rows(&strip(text), size.columns) <= size.rows
    }

    /// `subject` is what the `question` is about. If its start would scroll away, a line between the two says so.
    pub fn framed(&self, subject: &str, question: &str) -> String {
        let whole = format!("{subject}{question}");
        if self.fits(&whole) { whole } else { format!("{subject}{SCROLLED}{question}") }
    }

    /// Shows safe text and reads a line in reply. `None` if the terminal gives none.
    pub fn ask(&mut self, prompt: &str) -> Result<Option<String>, Error> {
        if !self.draft.is_empty() {
            return self.ask_with_draft(prompt);
        }
        // Keys pressed before the question was shown are not an answer to it.
        if tcflush(&self.device, FlushArg::TCIFLUSH).is_err() || self.device.write_all(prompt.as_bytes()).is_err() {
            return Ok(None);
        }
        let (mut line, mut byte) = (Vec::new(), [0]);
        loop {
            if let Err(interrupted) = interrupt::wait_for(self.device.as_fd(), PollFlags::POLLIN) {
                let _ = self.device.write_all(b"\n");
                return Err(interrupted);
            }
            match self.device.read(&mut byte) {
                Ok(1) if matches!(byte[0], b'\n' | b'\r') => {
                    return Ok(Some(String::from_utf8_lossy(&line).trim().into()));
                }
                Ok(1) => line.push(byte[0]),
                _ => {
                    let _ = self.device.write_all(b"\n");
                    return Ok(None);
                }
            }
        }
    }

    /// Without its start, the end of a sentence could be a yes.
    fn ask_with_draft(&mut self, prompt: &str) -> Result<Option<String>, Error> {
        let (text, last_line) = prompt.split_at(prompt.rfind('\n').map_or(0, |end| end + 1));
        if tcflush(&self.device, FlushArg::TCIFLUSH).is_err() || self.device.write_all(text.as_bytes()).is_err() {
            return Ok(None);
        }
        let reply = line_editor::read(last_line, &std::mem::take(&mut self.draft))?;
        Ok(reply.map(|reply| reply.trim().into()))
    }
}
