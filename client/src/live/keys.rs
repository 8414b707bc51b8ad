//! The keys in what a terminal sends.

const ESCAPE: u8 = 0x1b;
/// Of a sequence whose end has not come. No key's is longer.
const MAX_SEQUENCE_BYTES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Text(char),
    Enter,
    Escape,
    Backspace,
    Delete,
    Left,
    Right,
    Home,
    End,
    EraseWord,
    EraseLine,
}

#[derive(Default)]
pub struct Keys {
    /// The start of a key.
    unfinished: Vec<u8>,
}

impl Keys {
    /// `bytes` are all that came since the last look. An Esc is known only at the next, when nothing has followed it.
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Key> {
        if bytes.is_empty() && self.unfinished == [ESCAPE] {
            self.unfinished.clear();
            return vec![Key::Escape];
        }
        self.unfinished.extend(bytes);
        let mut keys = Vec::new();
        let mut at = 0;
        while let Some((key, length)) = first_key(&self.unfinished[at..]) {
            keys.extend(key);
            at += length;
        }
        self.unfinished.drain(..at);
        keys
    }
}

/// With its length. `None` if it is not whole yet.
fn first_key(bytes: &[u8]) -> Option<(Option<Key>, usize)> {
    let key = match *bytes {
        [] | [ESCAPE] => return None,
        [ESCAPE, b'[' | b'O', ref rest @ ..] => {
            let Some(end) = rest.iter().position(|byte| (0x40..=0x7e).contains(byte)) else {
                return (rest.len() > MAX_SEQUENCE_BYTES).then_some((None, bytes.len()));
            };
            return Some((named(&rest[..=end]), end + 3));
        }
        [ESCAPE, ESCAPE, ..] => Key::Escape,
        [ESCAPE, 0x7f, ..] => return Some((Some(Key::EraseWord), 2)),
        // Alt with a letter, which must not stop a call.
        [ESCAPE, ..] => return Some((None, 2)),
        [b'\r' | b'\n', ..] => Key::Enter,
        [0x7f | 0x08, ..] => Key::Backspace,
        [0x01, ..] => Key::Home,
        [0x02, ..] => Key::Left,
        [0x04, ..] => Key::Delete,
        [0x05, ..] => Key::End,
        [0x06, ..] => Key::Right,
        [0x15, ..] => Key::EraseLine,
        [0x17, ..] => Key::EraseWord,
        [b'\t', ..] => Key::Text(' '),
        _ => return character(bytes),
    };
    Some((Some(key), 1))
}

fn named(sequence: &[u8]) -> Option<Key> {
    match sequence {
        b"D" => Some(Key::Left),
        b"C" => Some(Key::Right),
        b"H" | b"1~" => Some(Key::Home),
        b"F" | b"4~" => Some(Key::End),
        b"3~" => Some(Key::Delete),
        _ => None,
    }
}

fn character(bytes: &[u8]) -> Option<(Option<Key>, usize)> {
    let chunk = bytes[..bytes.len().min(4)].utf8_chunks().next()?;
    match chunk.valid().chars().next() {
        Some(c) => Some(((!c.is_control()).then_some(Key::Text(c)), c.len_utf8())),
        None if chunk.invalid().len() == bytes.len() => None,
        None => Some((Some(Key::Text(char::REPLACEMENT_CHARACTER)), chunk.invalid().len())),
    }
}

#[cfg(test)]
mod tests {
    use super::{Key::*, *};

    #[test]
    fn only_an_escape_that_nothing_follows_is_the_key() {
        let cases: &[(&[&[u8]], &[Key])] = &[
            (&[b"a\x1b", b""], &[Text('a'), Escape]),
            (&[b"\x1b", b"[D", b""], &[Left]),
            (&[b"\x1b[A\x1bOB\x1b[1;5C\x1bb\x1b[200~", b""], &[]),
            (&[b"\x1b\x1b", b""], &[Escape, Escape]),
            (&[b"\xe6\x97", b"", b"\xa5\x7f\x07\r"], &[Text('日'), Backspace, Enter]),
            (&[b"\xffa\x1b[3~"], &[Text('\u{fffd}'), Text('a'), Delete]),
        ];
        for (looks, expected) in cases {
            let mut keys = Keys::default();
            assert_eq!(Vec::from_iter(looks.iter().flat_map(|bytes| keys.read(bytes))), *expected, "{looks:?}");
        }
    }
}
