//! What ash puts in place of text that the model is not shown. None of it belongs in a user's file.

use memchr::memmem;

pub const MASK: &str = "[masked secret]";
pub const BLOCKED: &str = "[blocked potential prompt-injection content from untrusted source]";

const CUT_OUTPUT: &str = "[output truncated: ";
const LEFT_OUT: &str = " bytes left out here";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Mask,
    Cut,
    Blocked,
}

impl Marker {
    /// The first kind that `after` holds more of than `before`. A file may already speak of them, as ash's manual does.
    pub fn added(before: &str, after: &str) -> Option<Self> {
        [Self::Mask, Self::Cut, Self::Blocked].into_iter().find(|marker| marker.count(after) > marker.count(before))
    }

    pub fn count(self, text: &str) -> usize {
        // Every changed file is searched, and `str::matches` takes ten times as long.
        let places_of = |words| memmem::find_iter(text.as_bytes(), words);
        match self {
            Self::Mask => places_of(MASK).count(),
            Self::Blocked => places_of(BLOCKED).count(),
            Self::Cut => {
                let follows_a_count = |before: &str| {
                    let opening = before.trim_end_matches(|c: char| c.is_ascii_digit());
                    opening.len() < before.len() && (opening.ends_with('[') || opening.ends_with(CUT_OUTPUT))
                };
                places_of(LEFT_OUT).filter(|&at| follows_a_count(&text[..at])).count()
            }
        }
    }
}

pub fn cut_output(bytes: u64) -> String {
    format!("{CUT_OUTPUT}{bytes}{LEFT_OUT}]")
}

/// `remark` may say where the whole is kept.
pub fn cut_input(bytes: usize, remark: &str) -> String {
    format!("[{bytes}{LEFT_OUT}{remark}]")
}

/// The start and the end of the text, at most `keep` bytes of it in all, around a marker.
pub fn without_middle(text: &str, keep: usize, remark: &str) -> String {
    if text.len() <= keep {
        return text.into();
    }
    let (head, tail) =
        (&text[..text.floor_char_boundary(keep / 2)], &text[text.ceil_char_boundary(text.len() - keep / 2)..]);
    format!("{head}\n{}\n{tail}", cut_input(text.len() - head.len() - tail.len(), remark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_marker_is_recognised_unless_it_was_there_before() {
        for (text, marker) in [
            (MASK.into(), Marker::Mask),
            (BLOCKED.into(), Marker::Blocked),
            (cut_output(12), Marker::Cut),
            (cut_input(12, "; the whole is in /x"), Marker::Cut),
        ] {
            assert_eq!(Marker::added("a", &format!("a\n{text}")), Some(marker));
            assert_eq!(Marker::added(&text, &format!("a\n{text}")), None);
        }
        assert_eq!(Marker::added("", "12 bytes left out here, [{count} bytes left out here]"), None);
    }
}
