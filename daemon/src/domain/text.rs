//! Text on its way from a file, a process or the user to the model.

use ash_shared::{
    drain::{BLOCK_BYTES, Drain},
    terminal_text::strip,
};

use super::marker::MASK;

/// Bytes as text: UTF-8, unless a byte order mark says otherwise. The flag tells whether any could not be decoded.
pub fn decode(bytes: &[u8]) -> (String, bool) {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    (text.into_owned(), damaged)
}

/// [`decode`], for input too large to hold twice.
pub fn into_decoded(bytes: Vec<u8>) -> (String, bool) {
    let (mut decoder, mut text, mut damaged) = (encoding_rs::UTF_8.new_decoder(), String::new(), false);
    for block in Drain::new(bytes).blocks(usize::MAX).chain([Vec::new()]) {
        let mut piece = String::with_capacity(decoder.max_utf8_buffer_length(block.len()).unwrap_or_default());
        damaged |= decoder.decode_to_string(&block, &mut piece, block.is_empty()).2;
        text += &piece;
    }
    (text, damaged)
}

/// CRLF, and a lone CR, as LF.
pub fn unify_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// `ash explain "$(cat mail)"` reaches us as words. Short ones cannot be told from typing, unless masked.
pub fn looks_typed(words: &str) -> bool {
    const MAX_TYPED_CHARS: usize = 500;
    !words.trim().contains(['\n', '\r']) && words.chars().nth(MAX_TYPED_CHARS).is_none() && !words.contains(MASK)
}

/// As the model is shown it: with LF line ends, and no escape sequences or control characters.
pub fn readable(text: &str) -> String {
    // Stripping alone would fuse lines that end in CR, and let a string sequence that is never closed eat its line.
    let text = unify_line_ends(text);
    let mut kept = String::with_capacity(text.len());
    let mut pieces = text.split('\x1b').peekable();
    kept += pieces.next().unwrap_or_default();
    while let Some(piece) = pieces.next() {
        let line = piece.split('\n').next().unwrap_or_default();
        let closed_by_bell = piece.starts_with(']') && line.contains('\x07');
        let closed = closed_by_bell || (line == piece && pieces.peek().is_some_and(|next| next.starts_with('\\')));
        if closed || !piece.starts_with([']', 'P', 'X', '^', '_']) {
            kept.push('\x1b');
        }
        kept += piece;
    }
    strip(&kept)
}

/// [`readable`], for input too large to hold twice.
pub fn into_readable(text: String) -> String {
    readable_in_blocks(text, BLOCK_BYTES)
}

fn readable_in_blocks(text: String, size: usize) -> String {
    let (mut rest, mut lengths) = (text.as_str(), Vec::new());
    while !rest.is_empty() {
        let block = &rest[..rest.ceil_char_boundary(size)];
        // A line can be cut only before any escape sequence, and not within its CRLF.
        let length = match block.rfind('\n') {
            Some(end) => end + 1,
            None if !block.contains('\x1b') && !block.ends_with('\r') => block.len(),
            None => rest.find('\n').map_or(rest.len(), |end| end + 1),
        };
        lengths.push(length);
        rest = &rest[length..];
    }
    let mut drain = Drain::new(text);
    lengths.into_iter().map(|length| readable(&String::from_utf8_lossy(&drain.take(length)))).collect()
}

/// Such as `1 file` or `3 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `12 B` or `3.4 MiB`.
pub fn size(bytes: u64) -> String {
    match [("GiB", 30), ("MiB", 20), ("KiB", 10)].into_iter().find(|(_, bits)| bytes >> bits > 0) {
        Some((unit, bits)) => format!("{:.1} {unit}", bytes as f64 / f64::from(1 << bits)),
        None => format!("{bytes} B"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_reads_the_same_in_blocks(text in "[\x1b\\[\\]P1;m\x07\n\r\\\\a日\u{9b}]{0,40}", size in 1..12_usize) {
            prop_assert_eq!(readable_in_blocks(text.clone(), size), readable(&text));
        }
    }

    #[test]
    fn a_character_may_straddle_two_blocks_or_be_cut_off() {
        let bytes = ["\u{feff}".as_bytes(), "日".repeat(BLOCK_BYTES / 3).as_bytes()].concat();
        for bytes in [&bytes[..], &bytes[..bytes.len() - 1]] {
            assert!(into_decoded(bytes.into()) == decode(bytes));
        }
    }

    #[test]
    fn stripping_loses_no_words() {
        let text = "a\x1b]b rest\r\n1%\r2%\n\x1b[1mbold\x1b]8;;url\x1b\\link\x1b]0;title\x07!";
        assert_eq!(readable(text), "a]b rest\n1%\n2%\nboldlink!");
    }
}
