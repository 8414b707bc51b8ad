//! The few words of a turn that a search shows. They are those that SQLite's `snippet` picks, in linear time.

use ash_shared::terminal_text::shorten;

use super::query::{Query, Word, fold};

const WORDS: usize = 12;
const MAX_CHARS: usize = 200;
/// Scores: for each different term shown, and for starting where the text or a sentence does.
const NEW_TERM: usize = 1000;
const TEXT_START: usize = 120;
const SENTENCE_START: usize = 100;
/// Past this many matches of one term, a better place is not looked for.
const MAX_MATCHES: usize = 10_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Match {
    /// Its first word.
    first: usize,
    term: usize,
    /// The word after its last.
    end: usize,
}

/// `None` if the text does not match.
pub fn around(text: &str, query: &Query) -> Option<String> {
    if !query.matches(text) {
        return None;
    }
    let mut words = Vec::new();
    let folded = fold(text, |word| words.push(word));
    let words_before = |at: usize| words.partition_point(|word| word.folded_at < at);
    let mut matches = Vec::new();
    for (term, wanted) in query.terms.iter().enumerate() {
        let place = |(at, _)| Match { first: words_before(at + 1) - 1, term, end: words_before(at + wanted.len()) };
        matches.extend(folded.match_indices(wanted).take(MAX_MATCHES).map(place));
    }
    matches.sort();
    let start = best_start(&matches, &sentence_starts(text, &words), words.len());
    let (before, from) = if start == 0 { ("", 0) } else { ("…", words[start].span.start) };
    let last = words.get(start + WORDS).map(|_| &words[start + WORDS - 1]);
    let (after, to) = last.map_or(("", text.len()), |last| ("…", last.span.end));
    let shown = format!("{before}{}{after}", &text[from..to]);
    Some(shorten(&shown.split_whitespace().collect::<Vec<_>>().join(" "), MAX_CHARS))
}

fn sentence_starts(text: &str, words: &[Word]) -> Vec<usize> {
    let follows_a_stop = |word: &Word| {
        let before = &text[..word.span.start];
        let trimmed = before.trim_end_matches([' ', '\t', '\n', '\r']);
        trimmed.len() < before.len() && trimmed.ends_with(['.', ':'])
    };
    (0..words.len()).filter(|&at| at == 0 || follows_a_stop(&words[at])).collect()
}

/// Each match offers two starts: one that centres it with those that follow, and that of its sentence.
fn best_start(matches: &[Match], sentences: &[usize], words: usize) -> usize {
    let shown_from = |start: usize| {
        let [from, to] = [start, start + WORDS].map(|word| matches.partition_point(|found| found.first < word));
        &matches[from..to]
    };
    let (mut best_score, mut best) = (0, 0);
    let mut consider = |score, start| {
        if score > best_score {
            (best_score, best) = (score, start);
        }
    };
    for first in matches.chunk_by(|a, b| a.first == b.first).map(|together| together[0].first) {
        let shown = shown_from(first);
        let spare = WORDS.cast_signed() - shown.last().map_or(0, |last| last.end - first).cast_signed();
        consider(score(shown), first.saturating_sub_signed(spare / 2).min(words.saturating_sub(WORDS)));
        let sentence = sentences[sentences.partition_point(|&start| start <= first) - 1];
        if words > WORDS && sentence < first {
            consider(score(shown_from(sentence)) + if sentence == 0 { TEXT_START } else { SENTENCE_START }, sentence);
        }
    }
    best
}

fn score(shown: &[Match]) -> usize {
    let terms = std::collections::BTreeSet::from_iter(shown.iter().map(|found| found.term)).len();
    terms * NEW_TERM + shown.len() - terms
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
    use rusqlite::{Connection, OptionalExtension};

    use super::*;

    const PARTS: &[&str] = &[
        "heron ",
        "Herons, ",
        "egret. ",
        "the ",
        "a ",
        "of ",
        "Café ",
        "cafe\n",
        "note: ",
        "x-ray ",
        "snake_case ",
        "42 ",
        "(wing) ",
        "ПТИЦА ",
        "one ",
        "two ",
        "e.g.",
        "   ",
    ];
    const TERMS: &[&str] = &["her", "heron", "EGRET", "café", "x-ray", "ray", "case", "4", "птиц", "ing", "t", "a"];

    /// As format 6 searched.
    fn by_sqlite(text: &str, terms: &[&str]) -> Option<String> {
        let db = Connection::open_in_memory().unwrap();
        db.execute_batch("CREATE VIRTUAL TABLE t USING fts5 (text, tokenize = 'unicode61 remove_diacritics 2')")
            .unwrap();
        db.execute("INSERT INTO t VALUES (?1)", [text]).unwrap();
        let query = terms.iter().map(|term| format!("\"{term}\"* ")).collect::<String>();
        let sql = "SELECT snippet(t, 0, '', '', '…', 12) FROM t WHERE t MATCH ?1";
        let found = db.query_row(sql, [query], |row| row.get::<_, String>(0)).optional().unwrap();
        found.map(|found| found.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]

        #[test]
        fn text_with_spaces_is_found_and_shown_as_sqlite_would(
            parts in vec(select(PARTS), 0..60),
            terms in vec(select(TERMS), 1..3),
        ) {
            let (text, query) = (parts.concat(), Query::parse(&terms.join(" ")).unwrap());
            prop_assert_eq!(around(&text, &query), by_sqlite(&text, &terms));
        }

        #[test]
        fn any_text_can_be_searched_for_a_part_of_itself(text in "(\\PC|[ 磁盘か\u{3099}ｶﾞ½ﬁ\u{301}]){0,80}", skip in 0..80_usize) {
            if let Some(query) = Query::parse(&text.chars().skip(skip).take(5).collect::<String>()) {
                prop_assert_eq!(around(&text, &query).is_some(), query.matches(&text));
            }
        }
    }
}
