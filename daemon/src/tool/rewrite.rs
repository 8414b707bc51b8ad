//! Puts a model's text into a file in the file's own form.
//!
//! The model is shown LF line ends, and no byte order mark or control characters, so it cannot keep them itself.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use ash_shared::terminal_text::is_hazard;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::domain::{readable, unify_line_ends};

const BOM: char = '\u{feff}';
const DIFF_TIME: Duration = Duration::from_secs(1);

/// How often the text to replace was found, when that is not once.
#[derive(Debug, PartialEq, Eq)]
pub struct Matches(pub usize);

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    /// Empty for a last line that has none.
    end: &'a str,
}

/// A line that looks unchanged to the model stays as it was, byte for byte.
pub fn replace(before: &str, content: &str) -> String {
    let (mark, before, content) = match before.strip_prefix(BOM) {
        Some(rest) => (BOM.to_string(), rest, content.strip_prefix(BOM).unwrap_or(content)),
        None => (String::new(), before, content),
    };
    if before.contains(is_hazard) {
        mark + &restyle(before, content, usual_end(before), readable)
    } else {
        mark + content
    }
}

/// Whether a line with control characters is gone, and a new line stands that may be its heir without them.
pub fn loses_controls(before: &str, after: &str) -> bool {
    let with_controls = |text| lines(text).filter(|line| line.text.contains(is_hazard)).count();
    with_controls(after) < with_controls(before) && {
        let old: HashSet<_> = lines(before).map(|line| line.text).collect();
        lines(after).any(|line| !old.contains(line.text))
    }
}

pub fn append(before: &str, content: &str) -> String {
    join(before.into(), &restyle("", content, usual_end(before), str::to_owned))
}

/// In `old`, LF stands for any line end. A model that spells out a CR has looked, and is taken at its word.
pub fn edit(before: &str, old: &str, new: &str) -> Result<String, Matches> {
    if old.contains('\r') && before.contains(old) {
        return find_once(before, old).map(|_| before.replacen(old, new, 1));
    }
    let old = unify_line_ends(old);
    let start = find_once(&unify_line_ends(before), &old)?;
    let (start, end) = (offset_in(before, start), offset_in(before, start + old.len()));
    let here = lines(&before[end..]).next().map(|line| line.end).filter(|end| end.ends_with('\n'));
    let styled = restyle(&before[start..end], new, here.unwrap_or_else(|| usual_end(before)), str::to_owned);
    let edited = join(before[..start].into(), &styled);
    Ok(if new.ends_with('\r') { edited + &before[end..] } else { join(edited, &before[end..]) })
}

/// A lone CR and an LF are two line ends, and must not become one.
fn join(mut text: String, more: &str) -> String {
    text.extend((text.ends_with('\r') && more.starts_with('\n')).then_some('\r'));
    text + more
}

fn find_once(text: &str, part: &str) -> Result<usize, Matches> {
    match (text.find(part), text.rfind(part)) {
        (Some(first), Some(last)) if first == last => Ok(first),
        (Some(_), _) => Err(Matches(text.matches(part).count().max(2))),
        (None, _) => Err(Matches(0)),
    }
}

/// Where an offset into the text with LF line ends lies in the text itself.
fn offset_in(text: &str, unified: usize) -> usize {
    let earlier = text.match_indices("\r\n").enumerate().take_while(|(dropped, (at, _))| at - dropped < unified);
    unified + earlier.count()
}

/// Gives each LF in `new` the end of the line that it replaces or follows. `seen` is how the model saw an old line.
fn restyle(old: &str, new: &str, usual: &str, seen: fn(&str) -> String) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (lines(old).collect(), lines(new).collect());
    let (shown, written): (Vec<_>, Vec<_>) =
        (old.iter().map(|line| seen(line.text)).collect(), new.iter().map(|line| line.text.to_owned()).collect());
    let (mut styled, mut latest) = (String::new(), usual);
    for change in capture_diff_slices_deadline(Algorithm::Myers, &shown, &written, Some(Instant::now() + DIFF_TIME)) {
        let (tag, replaced, added) = change.as_tag_tuple();
        let mut replaced = old[replaced].iter();
        for line in &new[added] {
            let former = replaced.next();
            // A lone CR may be a stray one, which no other line should get.
            latest = former.map_or(latest, |former| if former.end.ends_with('\n') { former.end } else { usual });
            let same = former.filter(|_| tag == DiffTag::Equal);
            let end = same.map(|same| same.end).filter(|end| !end.is_empty()).unwrap_or(latest);
            styled = join(styled + same.unwrap_or(line).text, if line.end == "\n" { end } else { line.end });
        }
    }
    styled
}

fn lines(mut text: &str) -> impl Iterator<Item = Line<'_>> {
    std::iter::from_fn(move || {
        let (line, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
        let end = ["\r\n", "\r", "\n"].into_iter().find(|end| rest.starts_with(end)).unwrap_or_default();
        (!std::mem::replace(&mut text, &rest[end.len()..]).is_empty()).then_some(Line { text: line, end })
    })
}

fn usual_end(text: &str) -> &'static str {
    let count = |end: &&str| lines(text).filter(|line| line.end == *end).count();
    // Of equals, the last wins.
    ["\r", "\r\n", "\n"].into_iter().max_by_key(count).unwrap_or("\n")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_rewrite_keeps_the_form_of_the_file() {
        for (before, content, after) in [
            ("a\r\nb\r\n", "a\nc\nd\n", "a\r\nc\r\nd\r\n"),
            ("\u{feff}a\r\n", "b\n", "\u{feff}b\r\n"),
            ("\u{feff}a\n", "\u{feff}b\n", "\u{feff}b\n"),
            ("a\rb\r", "a\nb\nc", "a\rb\rc"),
            ("a\nb\r\nc\nd\n", "a\nB\nB2\nc\nd\ne\n", "a\nB\r\nB2\r\nc\nd\ne\n"),
            ("a\r\nb", "new\na\nb\n", "new\r\na\r\nb\r\n"),
            ("\x0c\n\x1b[1ma\nb\n", "\na\nc\n", "\x0c\n\x1b[1ma\nc\n"),
            ("a\nb\n", "a\r\nb\r\n", "a\r\nb\r\n"),
            ("a\r\n", "", ""),
            ("tr -d '\r' <in\nend\n", "one\ntwo\nend\n", "one\ntwo\nend\n"),
        ] {
            assert_eq!(replace(before, content), after, "{before:?}");
        }
        assert_eq!(append("a\r\n", "b\nc"), "a\r\nb\r\nc");
    }

    #[test]
    fn an_edit_matches_across_any_line_ends() {
        for (before, old, new, after) in [
            ("a\r\nb\nc\r\nd\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\nd\n"),
            ("a\nb\r\nc\n", "b", "b\nb2", "a\nb\r\nb2\r\nc\n"),
            ("a\r\nb\r\nc\n", "\nb", "", "a\r\nc\n"),
            ("a\r\nb\r\nc\n", "b\n", "", "a\r\nc\n"),
            ("a\nb\n", "a\r\nb", "c", "c\n"),
            ("a\r\nb\n", "a\r\n", "a\n", "a\nb\n"),
            ("a\n", "a", "a\r", "a\r\n"),
        ] {
            assert_eq!(edit(before, old, new).as_deref(), Ok(after), "{before:?}");
        }
        assert_eq!(edit("a\nb a\r\nb", "a\nb", ""), Err(Matches(2)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn writing_back_what_was_shown_changes_nothing(file in "\u{feff}?(a|é|\r\n|\n|\r|\x07b|\x1b\\[1mc){0,12}") {
            let shown = readable(file.trim_start_matches(BOM));
            prop_assert_eq!(&replace(&file, &shown), &file);
        }

        #[test]
        fn an_edit_changes_nothing_but_its_match(sides in "[aé\r\n]{0,6}<[aé\r\n]{0,6}>[aé\r\n]{0,6}") {
            let (start, end) = (sides.find('<').unwrap(), sides.find('>').unwrap() + 1);
            let edited = edit(&sides, &unify_line_ends(&sides[start..end]), "x");
            prop_assert_eq!(edited, Ok(format!("{}x{}", &sides[..start], &sides[end..])));
        }
    }
}
