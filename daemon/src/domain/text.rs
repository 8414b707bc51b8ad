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
        let length = block_length(rest, size);
        lengths.push(length);
        rest = &rest[length..];
    }
    let mut drain = Drain::new(text);
    lengths.into_iter().map(|length| readable(&String::from_utf8_lossy(&drain.take(length)))).collect()
}

/// About `size`, and not within a CRLF or an escape sequence.
fn block_length(text: &str, size: usize) -> usize {
    let block = &text[..text.ceil_char_boundary(size)];
    let after_line = |end: usize| end + if text[end..].starts_with("\r\n") { 2 } else { 1 };
    if let Some(end) = block.rfind(['\n', '\r']) {
        return after_line(end);
    }
    let Some(escape) = block.rfind('\x1b') else { return block.len() };
    // Only the end of the commonest kind, that of colours, is looked for.
    let parameters = block[escape..].strip_prefix("\x1b[");
    match parameters.map(|rest| rest.trim_start_matches(|c| matches!(c, '0'..='9' | ';'))) {
        Some(rest) if rest.starts_with(|c: char| c.is_ascii_alphabetic()) => block.len(),
        _ if escape > 0 && text[escape..].starts_with("\x1b[") => escape,
        _ => text.find(['\n', '\r']).map_or(text.len(), after_line),
    }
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
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn text_reads_the_same_in_blocks(text in "(\x1b\\[|\x1b\\[1m|aa|[\x1b\\[\\]P1;m\x07\n\r\t\\\\日\u{9b}]){0,40}", size in 1..12_usize) {
            prop_assert_eq!(readable_in_blocks(text.clone(), size), readable(&text));
        }
    }

    #[test]
    fn a_line_with_no_end_is_still_cut() {
        for piece in ["plain", "\x1b[K50%\r", "\x1b[1;31mred\x1b[0m"] {
            let text = "\x1b[0m".to_owned() + &piece.repeat(100);
            assert!((20..60).all(|size| block_length(&text, size) <= size), "{piece:?}");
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
