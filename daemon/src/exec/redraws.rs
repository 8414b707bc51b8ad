//! Leaves out the earlier states of a line that a program redraws, as a progress bar does.
//!
//! A carriage return alone does not tell that: it also ends the lines of some files, and a warning may follow one. So a
//! state is left out only for a next one that looks like it.

use ash_shared::terminal_text::strip;

/// A longer line is no progress bar.
const MAX_STATE_BYTES: usize = 4 << 10;
/// Up, and down again, as between the states of a bar that is beneath another.
const BACK_TO_THE_SAME_ROW: &[u8] = b"\x1b[A\n";
const ERASERS: [&str; 3] = ["\x1b[K", "\x1b[0K", "\x1b[2K"];

#[derive(Default)]
pub struct Redraws {
    /// The last state that a carriage return has ended.
    earlier: Vec<u8>,
    current: Vec<u8>,
    /// Whether the line began with a carriage return, as no line of a file does.
    began_with_return: bool,
    /// Whether `current` is the rest of a line that was too long to hold.
    is_overlong: bool,
    pub left_out: u64,
}

impl Redraws {
    /// Returns what can no longer be redrawn.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut settled = Vec::with_capacity(bytes.len());
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            self.current.extend(piece);
            if self.current.ends_with(BACK_TO_THE_SAME_ROW) {
                self.current.pop();
                self.current.push(b'\r');
                self.end_state(&mut settled);
            } else if piece.ends_with(b"\n") {
                self.end_line(&mut settled);
            } else if self.current.len() > MAX_STATE_BYTES {
                settled.append(&mut self.earlier);
                settled.append(&mut self.current);
                self.is_overlong = !piece.ends_with(b"\r");
            } else if piece.ends_with(b"\r") {
                self.end_state(&mut settled);
            }
        }
        settled
    }

    /// Returns what it still holds.
    pub fn finish(&mut self) -> Vec<u8> {
        let mut settled = Vec::new();
        self.end_line(&mut settled);
        settled
    }

    fn end_state(&mut self, settled: &mut Vec<u8>) {
        if std::mem::take(&mut self.is_overlong) {
            settled.append(&mut self.current);
        } else if is_blank(&self.current) {
            // A bar is wiped with spaces before it is drawn again.
            self.began_with_return |= self.earlier.is_empty() || self.current.len() > 1;
            self.current.clear();
        } else {
            self.settle_earlier(settled);
            std::mem::swap(&mut self.earlier, &mut self.current);
        }
    }

    fn end_line(&mut self, settled: &mut Vec<u8>) {
        self.settle_earlier(settled);
        settled.append(&mut self.current);
        self.began_with_return = false;
        self.is_overlong = false;
    }

    fn settle_earlier(&mut self, settled: &mut Vec<u8>) {
        if !self.earlier.is_empty() && !is_blank(&self.current) && self.is_redrawn() {
            self.left_out += 1;
            self.earlier.clear();
        }
        settled.append(&mut self.earlier);
    }

    fn is_redrawn(&self) -> bool {
        let [earlier, current] = [&self.earlier, &self.current].map(|state| String::from_utf8_lossy(state));
        let erases = |state: &str| ERASERS.iter().any(|eraser| state.contains(eraser));
        if erases(&earlier) && erases(&current) {
            return true;
        }
        let [earlier, current] = [earlier, current].map(|state| strip(&state));
        if !self.began_with_return && has_fields(&earlier) {
            return false;
        }
        // A short word may be a unit that has changed, as from kB to MB.
        let shortest = if self.began_with_return { 4 } else { 1 };
        (shows_progress(&earlier) && shows_progress(&current)) || words(&earlier, shortest) == words(&current, shortest)
    }
}

fn is_blank(state: &[u8]) -> bool {
    state.trim_ascii().is_empty() || (state.contains(&0x1b) && strip(&String::from_utf8_lossy(state)).trim().is_empty())
}

/// As a row of a table has.
fn has_fields(state: &str) -> bool {
    let separates = |pair: &[u8]| pair[0] == b'\t' || (matches!(pair[0], b',' | b';') && pair[1] != b' ');
    state.as_bytes().windows(2).any(separates)
}

/// Such as `42%`, `3/40` or a bar.
fn shows_progress(state: &str) -> bool {
    // A date has two slashes.
    let is_count = |word: &str| {
        word.split_once('/').is_some_and(|(done, all)| [done, all].iter().all(|it| it.parse::<u64>().is_ok()))
    };
    state.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b'%')
        || state.split(|c: char| !c.is_ascii_digit() && c != '/').any(is_count)
        || ["###", "==>", "█", "━"].iter().any(|bar| state.contains(bar))
}

/// Less its numbers.
fn words(state: &str, shortest: usize) -> Vec<&str> {
    let is_word = |word: &&str| word.starts_with(char::is_alphabetic) && word.len() >= shortest;
    state.split(|c: char| !c.is_alphanumeric()).filter(is_word).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::domain::readable;

    fn filtered<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> (String, u64) {
        let mut redraws = Redraws::default();
        let mut kept: Vec<u8> = chunks.into_iter().flat_map(|chunk| redraws.push(chunk)).collect();
        kept.extend(redraws.finish());
        (readable(&String::from_utf8_lossy(&kept)), redraws.left_out)
    }

    #[test]
    fn a_bar_leaves_its_last_state_and_all_else_stays() {
        for (printed, expected, left_out) in [
            ("\r 1/3 [#  ]\r 2/3 [## ]\r 3/3 [###]\ndone\n", " 3/3 [###]\ndone\n", 2),
            ("10%\r50%\r100%\r\n", "100%\n", 2),
            ("Fetching a 10%\rFetching b 20%\r", "Fetching b 20%\n", 1),
            ("| Working\r/ Working\r- Working", "- Working", 2),
            ("\r1,024 bytes (1 kB) copied\r2,048,000 bytes (2 MB) copied\n", "2,048,000 bytes (2 MB) copied\n", 1),
            ("\r 0  0 --:--\r 5 12k 0:01\r 9 3M 0:02\n", " 9 3M 0:02\n", 2),
            ("\x1b[2Kone\r\x1b[2Ktwo\r\x1b[2K\r\x1b[2Kthree\n", "three\n", 2),
            ("\r10%\r20%\r    \rwarning: slow\n\r30%\r40%\n", "20%\nwarning: slow\n40%\n", 2),
            ("error: no disk\r10%\r20%\n", "error: no disk\n20%\n", 1),
            ("a\r\nb\r\n\r\n1%\r\n2%\r\n", "a\nb\n\n1%\n2%\n", 0),
            ("line one\rline two\rlast\r", "line one\nline two\nlast\n", 0),
            ("2024/01/02 disk full\r2024/01/03 fine\r", "2024/01/02 disk full\n2024/01/03 fine\n", 0),
            ("\rall 0%\n\rpart 1%\x1b[A\n\rpart 2%\x1b[A\n\r   \x1b[A\rall 100%\n", "all 0%\nall 100%\n", 2),
            ("1,5%\r2,6%\r3,7%\r", "1,5%\n2,6%\n3,7%\n", 0),
        ] {
            assert_eq!(filtered([printed.as_bytes()]), (expected.into(), left_out), "{printed:?}");
        }
    }

    #[test]
    fn a_long_line_is_not_held() {
        let mut redraws = Redraws::default();
        assert_eq!(redraws.push(&[b'1'; MAX_STATE_BYTES + 1]).len(), MAX_STATE_BYTES + 1);
        assert_eq!(redraws.push(b"1%\r2%\n"), b"1%\r2%\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn chunking_changes_nothing(printed in "(1%|word|, |,| |\r|\n|\x1b\\[K|日){0,30}", size in 1..6_usize) {
            prop_assert_eq!(filtered(printed.as_bytes().chunks(size)), filtered([printed.as_bytes()]));
        }
    }
}
