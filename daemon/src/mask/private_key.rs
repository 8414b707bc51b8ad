//! Private keys in PEM, OpenSSH, PGP and PuTTY form.
//!
//! A diff, `grep -n` or a log puts its own text around each line of a key, and a cut may leave only one of its markers.
//! So a key is not matched whole: it is the runs of base64 after its opening marker or before its closing one.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::pattern;

/// Of any block, so that a certificate beside a key is not taken for more of the key.
static MARKER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"---- ?(?:BEGIN|END)[ +%][A-Z0-9 +%]{1,48}----|Private-Lines:|Private-MAC:"));
/// JSON and URLs may escape `/` and `+`.
static BASE64: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:[A-Za-z0-9+/]|\\{1,3}/|\\u002[BFbf]|%2[BF])+(?:=|\\u003[Dd]|%3D){0,2}"));

/// A run this long is taken for a line of the key. Shorter ones are found by their place.
const MIN_LINE: usize = 20;
/// The same between both markers of a key, whose lines may have been wrapped.
const MIN_FRAGMENT: usize = 8;
/// No key reaches further from its marker, however long its lines' prefixes.
const MAX_REACH: usize = 256 << 10;
/// Headers such as `Proc-Type` may come before the first line.
const MAX_LINES_TO_START: usize = 8;
const MAX_LINES_BETWEEN: usize = 3;
const MAX_BYTES_BETWEEN: usize = 2048;
/// Runs this close on one line, as in a JSON string, share a mask.
const MAX_SEPARATOR: usize = 12;

type Run = Range<usize>;

/// The parts of each key.
pub fn find(text: &str) -> Vec<Vec<Run>> {
    let (mut keys, mut start, mut opened) = (Vec::new(), 0, false);
    for marker in MARKER.find_iter(text) {
        let name = marker.as_str();
        let is_private = name.contains("PRIVATE") || name.starts_with("Private");
        let opens = name.contains("BEGIN") || name.contains("Lines");
        keys.push(between_markers(text, start..marker.start(), opened, is_private && !opens));
        (start, opened) = (marker.end(), is_private && opens);
    }
    keys.push(between_markers(text, start..text.len(), opened, false));
    keys.retain(|parts| !parts.is_empty());
    keys
}

/// `opened` and `closed` tell whether a key's own marker is at the start and at the end of `stretch`.
fn between_markers(text: &str, stretch: Range<usize>, opened: bool, closed: bool) -> Vec<Run> {
    if opened && closed && stretch.len() > MAX_REACH {
        let middle = text.floor_char_boundary(stretch.start + stretch.len() / 2);
        let halves = [(stretch.start..middle, true), (middle..stretch.end, false)];
        return halves.into_iter().flat_map(|(half, first)| between_markers(text, half, first, !first)).collect();
    }
    let Range { start, end } = match (opened, closed) {
        (false, false) => return Vec::new(),
        (true, _) => stretch.start..stretch.end.min(text.floor_char_boundary(stretch.start + MAX_REACH)),
        (false, true) => stretch.start.max(text.ceil_char_boundary(stretch.end.saturating_sub(MAX_REACH)))..stretch.end,
    };
    let is_line = |run: &Run, least| run.len() >= least && is_dense(&text[run.clone()]);
    let fills_its_line =
        |run: &Run| text[..run.start].trim_end_matches('+').ends_with('\n') && text[run.end..].starts_with('\n');
    let is_fragment = |run: &Run| opened && closed && (is_line(run, MIN_FRAGMENT) || fills_its_line(run));
    let mut lines: Vec<_> = runs(text, start..end).filter(|run| is_line(run, MIN_LINE) || is_fragment(run)).collect();
    // Between two markers there may also be the code that looks for them.
    let in_key: usize = lines.iter().filter(|run| is_line(run, MIN_FRAGMENT)).map(Run::len).sum();
    if in_key < 2 * MIN_LINE || in_key * 5 < end - start {
        lines.retain(|run| is_line(run, MIN_LINE));
    }
    let (Some(first), Some(last)) = (lines.first(), lines.last()) else { return Vec::new() };
    let near = |gap: Range<usize>, most| gap.len() <= MAX_BYTES_BETWEEN && text[gap].matches('\n').count() <= most;
    let (starts, ends) =
        (opened && near(start..first.start, MAX_LINES_TO_START), closed && near(last.end..end, MAX_LINES_BETWEEN));
    let mut groups = lines.chunk_by(|one, next| near(one.end..next.start, MAX_LINES_BETWEEN));
    let key = match (starts, ends) {
        // Other output may have come between its lines.
        (true, true) => Some(&lines[..]),
        (true, false) => groups.next(),
        (false, true) => groups.next_back(),
        (false, false) => None,
    };
    let (key, mut parts) = (key.unwrap_or_default(), Vec::new());
    for (index, line) in key.iter().enumerate() {
        add(&mut parts, line.clone(), text);
        let next = key.get(index + 1).map(|next| next.start).or(ends.then_some(end));
        for run in short_lines_after(text, line, next.unwrap_or(end)) {
            let rest = &text[run.clone()];
            // With no more of the key to come, this may be the first word of something else.
            let is_last_line = rest.len().is_multiple_of(4) && rest.ends_with('=') || run.end == end && is_dense(rest);
            if next.is_none() && !is_last_line {
                break;
            }
            add(&mut parts, run, text);
        }
    }
    parts
}

fn add(parts: &mut Vec<Run>, run: Run, text: &str) {
    match parts.last_mut() {
        Some(last) if run.start - last.end <= MAX_SEPARATOR && !text[last.end..run.start].contains('\n') => {
            last.end = run.end
        }
        _ => parts.push(run),
    }
}

fn runs(text: &str, within: Range<usize>) -> impl Iterator<Item = Run> {
    let offset = within.start;
    BASE64.find_iter(&text[within]).filter_map(move |found| {
        let (before, run) = (&text[..offset + found.start()], found.as_str());
        let is_escape = before.ends_with('\\') && run.starts_with(['n', 'r', 't']);
        let is_diff_sign = (before.is_empty() || before.ends_with('\n')) && run.starts_with('+');
        Some(before.len() + usize::from(is_escape || is_diff_sign)..offset + found.end()).filter(|run| !run.is_empty())
    })
}

/// Over half of base64 is capitals and digits. Names and paths have few, and hashes have no capitals.
fn is_dense(run: &str) -> bool {
    let dense = run.bytes().filter(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()).count();
    dense * 4 >= run.len() && run.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// A key's last line and PGP's checksum. Each has as many words before it on its line as a full line has.
fn short_lines_after(text: &str, line: &Run, end: usize) -> Vec<Run> {
    let gap = &text[line.end..end.min(text.floor_char_boundary(line.end + MAX_BYTES_BETWEEN))];
    let is_whole = |run: &Run| run.len() >= 4;
    if !gap.contains('\n') {
        return runs(text, line.end..line.end + gap.len()).filter(is_whole).take(2).collect();
    }
    let reach = text.ceil_char_boundary(line.start.saturating_sub(MAX_BYTES_BETWEEN));
    let line_start = text[reach..line.start].rfind('\n').map_or(reach, |at| reach + at + 1);
    let words_before = runs(text, line_start..line.start).count();
    let following = gap.match_indices('\n').take(MAX_LINES_BETWEEN).map(|(at, _)| {
        let length = gap[at + 1..].find('\n').unwrap_or(gap.len() - at - 1);
        line.end + at + 1..line.end + at + 1 + length
    });
    following.filter_map(|next| runs(text, next).nth(words_before)).filter(is_whole).collect()
}
