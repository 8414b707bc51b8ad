//! Merges two edits of one text, line by line.

use similar::{MergeResolution, TextMerge};

/// `None` if the two have changed the same lines in different ways, or lines that touch, which git refuses too.
pub fn three_ways(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    // A character for each byte, so that any encoding comes through as it is.
    let [base, ours, theirs] =
        [base, ours, theirs].map(|bytes| String::from_iter(bytes.iter().copied().map(char::from)));
    let merge = TextMerge::from_lines(&*base, &*ours, &*theirs);
    let is_edit = |resolution| resolution != MergeResolution::Unchanged;
    let touches = merge.regions().windows(2).any(|pair| {
        let (one, next) = (pair[0].resolution(), pair[1].resolution());
        is_edit(one) && is_edit(next) && one != next
    });
    if merge.is_conflicted() || touches {
        return None;
    }
    Some(merge.to_string().chars().map(|char| char as u8).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_in_different_places_are_merged_and_others_are_not() {
        type Case = (&'static [u8], &'static [u8], &'static [u8], Option<&'static [u8]>);
        let cases: [Case; 11] = [
            (b"a\nb\nc\n", b"A\nb\nc\n", b"a\nb\nC\n", Some(b"A\nb\nC\n")),
            (b"a\nb\nc\n", b"b\nc\n", b"a\nb\nc\nd\n", Some(b"b\nc\nd\n")),
            (b"a\nb\nc\n", b"A\nb\nc\n", b"A\nb\nC\n", Some(b"A\nb\nC\n")),
            (b"a\r\nb\r\nc", b"A\r\nb\r\nc", b"a\r\nb\r\nC", Some(b"A\r\nb\r\nC")),
            (b"\xe9\nb\n\xc3\xa9\n", b"\xe8\nb\n\xc3\xa9\n", b"\xe9\nb\n\xc3\xa8\n", Some(b"\xe8\nb\n\xc3\xa8\n")),
            (b"a\nb\nc\n", b"a\nB\nc\n", b"a\nX\nc\n", None),
            (b"a\nb\nc\n", b"a\nB\nc\n", b"a\nb\nC\n", None),
            (b"a\nb\nc\n", b"a\nc\n", b"a\nB\nc\n", None),
            (b"a\n", b"a\nours\n", b"a\ntheirs\n", None),
            (b"a\n", b"A", b"a\ntheirs\n", None),
            (b"", b"ours\n", b"theirs\n", None),
        ];
        for (base, ours, theirs, merged) in cases {
            assert_eq!(three_ways(base, ours, theirs).as_deref(), merged, "{}", ours.escape_ascii());
            assert_eq!(three_ways(base, theirs, ours).as_deref(), merged, "{}", ours.escape_ascii());
        }
    }
}
