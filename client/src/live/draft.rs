//! The words that the user is typing to a run.

use ash_shared::terminal_text::is_hazard;
use unicode_width::UnicodeWidthChar;

use super::keys::Key;

#[derive(Default)]
pub struct Draft {
    before_cursor: String,
    after_cursor: String,
}

impl Draft {
    pub fn is_empty(&self) -> bool {
        self.before_cursor.is_empty() && self.after_cursor.is_empty()
    }

    pub fn take(&mut self) -> String {
        let Self { before_cursor, after_cursor } = std::mem::take(self);
        before_cursor + &after_cursor
    }

    /// An Enter is a line break in a paste.
    pub fn edit(&mut self, key: Key) {
        let Self { before_cursor: before, after_cursor: after } = self;
        match key {
            Key::Text(c) => before.push(c),
            Key::Enter => before.push('\n'),
            Key::Backspace => _ = before.pop(),
            Key::Delete if !after.is_empty() => _ = after.remove(0),
            Key::Left if let Some(c) = before.pop() => after.insert(0, c),
            Key::Right if !after.is_empty() => before.push(after.remove(0)),
            Key::Home => after.insert_str(0, &std::mem::take(before)),
            Key::End => before.push_str(&std::mem::take(after)),
            Key::EraseWord => before.truncate(before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()),
            Key::EraseLine => before.clear(),
            Key::Delete | Key::Left | Key::Right | Key::Escape => {}
        }
    }

    /// The part around the cursor that fits in so many columns, and the cursor's column in it.
    pub fn visible(&self, columns: usize) -> (String, usize) {
        let shown = |c: char| match c {
            '\n' => '↵',
            c if is_hazard(c) => char::REPLACEMENT_CHARACTER,
            c => c,
        };
        let mut used = 0;
        let mut fits = |c: &char| {
            let fits = used + c.width().unwrap_or(0) < columns;
            used = if fits { used + c.width().unwrap_or(0) } else { columns };
            fits
        };
        let mut text: Vec<_> = self.before_cursor.chars().rev().map(shown).take_while(&mut fits).collect();
        text.reverse();
        let cursor = text.iter().filter_map(|c| c.width()).sum();
        text.extend(self.after_cursor.chars().map(shown).take_while(&mut fits));
        (text.into_iter().collect(), cursor)
    }
}

#[cfg(test)]
mod tests {
    use super::{Key::*, *};

    fn typed(text: &str, keys: &[Key]) -> Draft {
        let mut draft = Draft::default();
        text.chars().map(Text).chain(keys.iter().copied()).for_each(|key| draft.edit(key));
        draft
    }

    #[test]
    fn keys_edit_at_the_cursor() {
        for (keys, expected) in [
            (&[Backspace, Left, Text('é')][..], "one téw"),
            (&[Home, Delete, Right, Text('-'), End, Right, Delete, Text('!')], "n-e two!"),
            (&[Text(' '), EraseWord, Text('3')], "one 3"),
            (&[Left, EraseLine, Left, Backspace], "o"),
        ] {
            assert_eq!(typed("one two", keys).take(), expected);
        }
    }

    #[test]
    fn a_long_draft_shows_the_part_with_the_cursor() {
        assert_eq!(typed("abcdef日本", &[]).visible(6), ("f日本".into(), 5));
        assert_eq!(typed("abcdef日本", &[Home, Right]).visible(6), ("abcde".into(), 1));
        assert_eq!(typed("a\u{202e}", &[Enter]).visible(6), ("a\u{fffd}↵".into(), 3));
    }
}
