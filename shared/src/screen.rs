//! How much of a terminal some text takes. What a yes covers must be in sight at the prompt.

use unicode_width::UnicodeWidthChar;

use crate::terminal_text::reveal;

/// The smallest screen that ash plans for.
pub const COLUMNS: usize = 80;
pub const ROWS: usize = 24;
const TAB_COLUMNS: usize = 8;
/// Deeper than the indentation of any script that fits on a screen.
const MAX_BLANK_COLUMNS: usize = 24;

/// With long lines wrapped. The text must hold no escape sequence.
pub fn rows(text: &str, columns: usize) -> usize {
    let rows_of = |line: &str| {
        let mut rows = 1;
        let mut used = 0;
        for width in line.chars().map(width) {
            if used + width > columns {
                rows += 1;
                used = 0;
            }
            used += width;
        }
        rows
    };
    text.lines().map(rows_of).sum()
}

/// As much of a line as fits in so many columns, the last being `…` if any is left out.
pub fn clip(line: &str, columns: usize) -> String {
    if line.chars().map(width).sum::<usize>() <= columns {
        return line.into();
    }
    let mut used = 1;
    let fitting = line.chars().take_while(|&c| {
        used += width(c);
        used <= columns
    });
    fitting.chain(['…']).collect()
}

/// With each long run of blanks replaced by its length.
pub fn without_padding(line: &str) -> String {
    let characters: Vec<_> = line.chars().collect();
    let mut shown = String::new();
    for run in characters.chunk_by(|one, next| one.is_whitespace() == next.is_whitespace()) {
        let columns: usize = run.iter().copied().map(width).sum();
        if columns > MAX_BLANK_COLUMNS && run.iter().all(|c| c.is_whitespace()) {
            shown += &format!(" ‹{} blanks› ", run.len());
        } else {
            shown.extend(run);
        }
    }
    shown
}

/// A command as the user is shown it before it runs: indented, with nothing hidden, and with no padding.
pub fn command_block(command: &str) -> String {
    let revealed = reveal(command);
    let lines = revealed.lines().filter(|line| !line.trim().is_empty());
    lines.map(|line| format!("  {}\n", without_padding(line))).collect()
}

fn width(c: char) -> usize {
    if c == '\t' { TAB_COLUMNS } else { c.width().unwrap_or(0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_count_wrapping_wide_letters_and_tabs() {
        for (text, expected) in
            [("", 0), ("a\n\nb\n", 3), ("0123456789", 1), ("0123456789a", 2), ("a日日日日日", 2), ("\t\t", 2)]
        {
            assert_eq!(rows(text, 10), expected, "{text:?}");
        }
    }

    #[test]
    fn padding_takes_no_room() {
        let padded = format!("a;{}b\n\n \n\t\tc  d", "\t \u{3000}".repeat(100));
        assert_eq!(command_block(&padded), "  a; ‹300 blanks› b\n  \t\tc  d\n");
    }

    #[test]
    fn a_clipped_line_says_so() {
        assert_eq!([clip("abcd", 4), clip("abcde", 4), clip("日日日", 4)], ["abcd", "abc…", "日…"]);
    }
}
