//! Text that is safe to print: it can move no cursor, set no title and reorder no line.

/// Removes escape sequences, control characters (but newline and tab) and bidi overrides from a stream of text.
#[derive(Default)]
pub struct Stripper {
    /// Present from an escape character to the end of its line.
    parser: Option<Box<vte::Parser>>,
}

impl Stripper {
    /// Appends what is left of `chunk` to `out`. A sequence may be split anywhere between chunks.
    pub fn push(&mut self, chunk: &str, out: &mut String) {
        for piece in chunk.split_inclusive('\n') {
            let line = piece.strip_suffix('\n').unwrap_or(piece);
            if self.parser.is_some() || line.contains('\x1b') {
                self.parser.get_or_insert_default().advance(&mut Printable(out), line.as_bytes());
            } else if line.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                out.push_str(line);
            } else {
                out.extend(line.chars().filter(|&c| !is_hazard(c)));
            }
            if line.len() < piece.len() {
                // A sequence that is never closed must not swallow the rest of the text.
                self.parser = None;
                out.push('\n');
            }
        }
    }
}

struct Printable<'a>(&'a mut String);

impl vte::Perform for Printable<'_> {
    fn print(&mut self, c: char) {
        if !is_hazard(c) {
            self.0.push(c);
        }
    }

    fn execute(&mut self, byte: u8) {
        self.print(byte.into());
    }
}

/// Whether a terminal would act on this character rather than show it.
pub fn is_hazard(c: char) -> bool {
    (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Characters that take no room, and so can hide a difference between two texts.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
        | '\u{ffa0}' | '\u{e0000}'..='\u{e0fff}')
}

pub fn strip(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    Stripper::default().push(text, &mut out);
    out
}

/// Spells out what [`strip`] would remove, and invisible characters too: for text that the user must judge.
pub fn reveal(text: &str) -> String {
    // Nearly every line of a diff is such.
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t')) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hazard(c) || is_invisible(c) {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// [`reveal`], on one line.
pub fn reveal_line(text: &str) -> String {
    reveal(text).replace('\n', "\\n").replace('\t', "\\t")
}

/// At most `max` characters, the last being `…` if any were left out.
pub fn shorten(text: &str, max: usize) -> String {
    if text.chars().nth(max).is_none() {
        return text.into();
    }
    text.chars().take(max.saturating_sub(1)).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn sequences_go_and_text_stays() {
        assert_eq!(strip("a\x1b[31mb\x1b]52;c;eA==\x07c\r\n\td\u{202e}e\u{9b}f\x7f 日本"), "abc\n\tdef 日本");
    }

    #[test]
    fn an_unclosed_sequence_ends_with_its_line() {
        assert_eq!(strip("a\x1b]0;title\nb"), "a\nb");
    }

    #[test]
    fn hidden_characters_can_be_revealed() {
        assert_eq!(reveal_line("a\x1b[2J\u{200b}\r\n"), "a\\u{1b}[2J\\u{200b}\\r\\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn chunking_changes_nothing_and_no_hazard_is_left(
            chunks in prop::collection::vec("[\x1b\\[\\]P0-9;m\x07\n\r\t\\\\aé日\u{202e}\u{9b}]{0,8}", 0..8)
        ) {
            let (mut stripper, mut out) = (Stripper::default(), String::new());
            chunks.iter().for_each(|chunk| stripper.push(chunk, &mut out));
            prop_assert_eq!(&out, &strip(&chunks.concat()));
            prop_assert!(!out.contains(is_hazard));
        }
    }
}
