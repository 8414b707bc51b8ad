//! Keeps a process's output, or of a very long one the start and the end.

use std::{collections::VecDeque, io};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::{Watch, redraws::Redraws};
use crate::domain::{decode, marker::cut_output};

/// How far past the cap output is read, so that a wordy command can finish and its last lines be seen.
const OVERRUN: u64 = 16 << 20;
/// Kept of its start whatever the cap, for the model to page through.
const KEPT: usize = 4 << 20;
/// Kept beyond each cut, so that a secret which lies across one is still whole when it is masked.
pub const MARGIN: usize = 32 << 10;
/// Never shown next to where reading stopped, as it may hold half of a secret.
const EDGE: usize = 1 << 10;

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
    /// Whether the source had more to give.
    broken_off: bool,
    /// `None` for a file, whose carriage returns are its own.
    redraws: Option<Box<Redraws>>,
}

impl Captured {
    pub fn new(max: usize) -> Self {
        Self { head: Vec::new(), tail: VecDeque::new(), max, total: 0, broken_off: false, redraws: None }
    }

    /// It keeps only the last state of a progress bar, and is whole only after [`Self::end`].
    pub fn for_process(max: usize) -> Self {
        Self { redraws: Some(Box::default()), ..Self::new(max) }
    }

    pub fn of(bytes: &[u8], max: usize) -> Self {
        let mut captured = Self::new(max);
        captured.push(bytes);
        captured
    }

    pub(super) async fn fill(
        &mut self,
        mut source: impl AsyncRead + Unpin,
        watch: Option<&Watch>,
    ) -> Result<(), Stopped> {
        let mut buffer = vec![0; 32 << 10];
        while self.total <= OVERRUN.saturating_add(self.max as u64) {
            match source.read(&mut buffer).await? {
                0 => return Ok(()),
                count => {
                    watch.inspect(|watch| watch.push(&buffer[..count]));
                    self.push(&buffer[..count]);
                }
            }
        }
        self.break_off();
        Err(Stopped::Flood)
    }

    /// Takes what is in the pipe now, and does not wait for more.
    pub(super) fn take_waiting(&mut self, pipe: impl std::os::fd::AsFd) {
        let mut waiting = vec![0; rustix::io::ioctl_fionread(&pipe).unwrap_or(0) as usize];
        if !waiting.is_empty()
            && let Ok(count) = rustix::io::read(&pipe, &mut waiting[..])
        {
            self.push(&waiting[..count]);
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        match self.redraws.as_mut().map(|redraws| redraws.push(bytes)) {
            Some(settled) => self.keep(&settled),
            None => self.keep(bytes),
        }
    }

    /// Takes in the line that was still open to a redraw.
    pub fn end(&mut self) {
        if let Some(held) = self.redraws.as_mut().map(|redraws| redraws.finish()) {
            self.keep(&held);
        }
    }

    /// How many earlier states of progress bars it goes without.
    pub fn redraws_left_out(&self) -> u64 {
        self.redraws.as_ref().map_or(0, |redraws| redraws.left_out)
    }

    fn keep(&mut self, bytes: &[u8]) {
        let head_max = self.max.max(KEPT).saturating_add(MARGIN);
        let tail_max = self.max / 4 + MARGIN;
        let room = if self.gap() == 0 { head_max - self.head.len() } else { 0 };
        let (head, rest) = bytes.split_at(bytes.len().min(room));
        self.total += bytes.len() as u64;
        self.head.extend(head);
        self.tail.extend(&rest[rest.len().saturating_sub(tail_max)..]);
        self.tail.drain(..self.tail.len().saturating_sub(tail_max));
    }

    /// Goes on after bytes that whoever read the source has left out.
    pub fn resume(&mut self, omitted: u64, bytes: &[u8]) {
        self.total = self.total.saturating_add(omitted.min(1 << 60));
        self.push(bytes);
    }

    /// Notes that the source had more to give, so that its last word may be unfinished.
    pub fn break_off(&mut self) {
        self.broken_off = true;
    }

    fn gap(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    pub fn is_empty(&self) -> bool {
        self.total == 0
    }

    /// `None` if it is over the cap.
    pub fn whole(&self) -> Option<String> {
        (self.total <= self.max as u64).then(|| decode(&self.head).0)
    }

    /// The text, masked and then cut to the cap. If that leaves any out, also all that was kept of it.
    pub fn excerpt(&self, mut mask: impl FnMut(&str) -> String) -> (String, Option<String>) {
        let mut tail: Vec<u8> = self.tail.iter().copied().collect();
        let head = (self.gap() > 0).then(|| mask(&decode(&self.head).0));
        if head.is_none() {
            tail.splice(..0, self.head.iter().copied());
        }
        let mut tail = mask(&decode(&tail).0);
        if self.broken_off {
            let unfinished = tail.bytes().rev().take(EDGE).take_while(|byte| !byte.is_ascii_whitespace()).count();
            tail.truncate(tail.floor_char_boundary(tail.len() - unfinished));
        }
        let length = self.gap() + (head.as_ref().map_or(0, String::len) + tail.len()) as u64;
        let around_a_cut = |head: &str, tail: &str| {
            format!("{head}\n{}\n{tail}", cut_output(length - (head.len() + tail.len()) as u64))
        };
        let (head, tail, whole) = match &head {
            None if tail.len() <= self.max => return (tail, None),
            None => (tail.as_str(), tail.as_str(), tail.clone()),
            Some(head) => {
                let without_last = |bytes| &head[..head.floor_char_boundary(head.len().saturating_sub(bytes))];
                let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(self.max / 4).max(EDGE))..];
                (without_last(EDGE), tail, around_a_cut(without_last(MARGIN), tail))
            }
        };
        let head = &head[..head.floor_char_boundary(self.max - self.max / 4)];
        let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(self.max / 4))..];
        (around_a_cut(head, tail), Some(whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_are_kept_and_the_gap_is_announced() {
        let mut captured = Captured::of(b"abcde", 8);
        captured.push(b"fgh");
        assert_eq!(captured.excerpt(str::to_owned), ("abcdefgh".into(), None));
        captured.push(b"ijk");
        assert_eq!(captured.excerpt(str::to_owned).0, "abcdef\n[output truncated: 3 bytes left out here]\njk");
        captured.push(&[b'z'; 100_000]);
        assert_eq!(captured.excerpt(str::to_owned).0, "abcdef\n[output truncated: 100003 bytes left out here]\nzz");
        assert_eq!(captured.excerpt(str::to_owned).1.unwrap().len(), 100_011);
    }

    #[test]
    fn no_part_of_a_secret_survives_any_cut() {
        let mask = |text: &str| text.replace("SECRET", "*");
        for (filler, length) in [(" ", 100), (" ", 700_000), ("\0", 700_000)] {
            for shift in 0..7 {
                let text = " ".repeat(shift) + &format!("SECRET{filler}").repeat(length) + "SEC";
                let mut captured = Captured::of(text.as_bytes(), if filler == " " { 40 } else { 20_000 });
                captured.break_off();
                let (shown, kept) = captured.excerpt(|text| mask(&text.replace('\0', "")));
                let shown = shown + &kept.unwrap();
                assert!(shown.contains('*') && !shown.contains(char::is_uppercase), "{shown}");
            }
        }
    }
}
