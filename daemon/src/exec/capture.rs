//! Keeps the start and the end of a process's output, in constant memory.

use std::{collections::VecDeque, io};

use tokio::io::{AsyncRead, AsyncReadExt};

use crate::model::decode;

/// How far past the cap output is read, so that a wordy command can finish and its last lines be seen.
const OVERRUN: u64 = 16 << 20;

pub enum Stopped {
    Flood,
    Io(io::Error),
}

impl From<io::Error> for Stopped {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub struct Captured {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    max: usize,
    total: u64,
}

impl Captured {
    pub fn new(max: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), max, total: 0 }
    }

    pub(super) async fn fill(&mut self, mut source: impl AsyncRead + Unpin) -> Result<(), Stopped> {
        let mut buffer = vec![0; 32 << 10];
        while self.omitted() <= OVERRUN {
            match source.read(&mut buffer).await? {
                0 => return Ok(()),
                count => self.push(&buffer[..count]),
            }
        }
        Err(Stopped::Flood)
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let tail_max = self.max / 4;
        let (head, rest) = bytes.split_at(bytes.len().min(self.max - tail_max - self.head.len()));
        self.head.extend(head);
        self.tail.extend(&rest[rest.len().saturating_sub(tail_max)..]);
        self.tail.drain(..self.tail.len().saturating_sub(tail_max));
    }

    pub fn omitted(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    /// The text, with a line that marks what was left out.
    pub fn text(&self) -> String {
        let tail: Vec<u8> = self.tail.iter().copied().collect();
        if self.omitted() == 0 {
            return decode(&[&self.head[..], &tail].concat()).0;
        }
        // Either cut may have fallen inside a character.
        let (head, tail) = (decode(&self.head).0, decode(&tail).0);
        let (head, tail) =
            (head.trim_end_matches(char::REPLACEMENT_CHARACTER), tail.trim_start_matches(char::REPLACEMENT_CHARACTER));
        format!("{head}\n[output truncated: {} bytes left out here]\n{tail}", self.omitted())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_are_kept_and_the_gap_is_announced() {
        let mut captured = Captured::new(8);
        captured.push(b"abcde");
        captured.push(b"fgh");
        assert_eq!(captured.text(), "abcdefgh");
        captured.push(b"ijk");
        assert_eq!(captured.text(), "abcdef\n[output truncated: 3 bytes left out here]\njk");
    }
}
