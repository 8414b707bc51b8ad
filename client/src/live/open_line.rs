//! The answer's last line while it grows. It is broken into rows here, since ash must know how many to erase.

use unicode_width::UnicodeWidthChar;

/// More than fits on a screen.
const MAX_BYTES: usize = 32 << 10;
const PLAIN: &str = "\x1b[0m";

/// At most `count`. The line may have styles, which end with the last row.
pub fn last_rows(line: &str, columns: usize, count: usize) -> Vec<String> {
    if line.is_empty() {
        return Vec::new();
    }
    let line = line[line.ceil_char_boundary(line.len().saturating_sub(MAX_BYTES))..].replace('\t', "    ");
    let mut rows = Vec::new();
    let mut row = String::new();
    let mut used = 0;
    let mut is_in_style = false;
    for c in line.chars() {
        is_in_style |= c == '\x1b';
        let width = if is_in_style { 0 } else { c.width().unwrap_or(0) };
        is_in_style &= c != 'm';
        if used + width > columns {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        row.push(c);
        used += width;
    }
    rows.push(row + PLAIN);
    rows.split_off(rows.len().saturating_sub(count))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_takes_no_room_and_a_wide_letter_two_columns() {
        assert_eq!(last_rows("a\x1b[1mmc\x1b[0md日本e", 3, 9), ["a\x1b[1mmc\x1b[0m", "d日", "本e\x1b[0m"]);
        assert_eq!(last_rows("abcdefg", 3, 2), ["def", "g\x1b[0m"]);
        assert_eq!([last_rows("", 3, 2).len(), last_rows("a", 3, 0).len()], [0, 0]);
    }
}
