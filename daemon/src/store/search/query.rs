//! What counts as a match. Letter case, accents and punctuation are ignored, and nothing typed is query syntax.

use std::ops::Range;

use unicode_normalization::char::{decompose_compatible, is_combining_mark};

/// In a script without spaces, so many characters count as one word of an excerpt.
const UNSPACED_WORD_CHARS: usize = 8;

pub struct Query {
    /// Folded. One that must begin a word starts with a space.
    pub terms: Vec<String>,
}

impl Query {
    /// `None` if it has no word.
    pub fn parse(words: &str) -> Option<Self> {
        let term = |word| {
            let folded = fold(word, |_| ());
            let inside = folded.strip_prefix(' ')?;
            Some(if inside.starts_with(is_unspaced) { inside.into() } else { folded })
        };
        let terms: Vec<String> = words.split(|c: char| c.is_whitespace() || c == '\0').filter_map(term).collect();
        (!terms.is_empty()).then_some(Self { terms })
    }

    pub fn matches(&self, text: &str) -> bool {
        let folded = fold(text, |_| ());
        self.terms.iter().all(|term| folded.contains(term))
    }
}

pub struct Word {
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// Where it starts once folded, with the space before it.
    pub folded_at: usize,
}

/// The words of `text` in lower case and without accents, each after one space. `found` is told of each.
pub fn fold(text: &str, mut found: impl FnMut(Word)) -> String {
    let mut folded = String::with_capacity(text.len() + 1);
    // The word being read, and how many of its characters are of a script without spaces.
    let (mut word, mut unspaced) = (None::<Word>, 0);
    for (at, c) in text.char_indices() {
        let is_mark = !c.is_ascii() && is_combining_mark(c) && word.is_some();
        if !c.is_alphanumeric() && !is_mark {
            word.take().map(&mut found);
            continue;
        }
        let begins = word.is_none() || (!is_mark && is_unspaced(c) != (unspaced > 0));
        if begins || (unspaced == UNSPACED_WORD_CHARS && !is_mark) {
            word.replace(Word { span: at..at, folded_at: folded.len() }).map(&mut found);
            folded.extend(begins.then_some(' '));
            unspaced = 0;
        }
        if let Some(word) = &mut word {
            word.span.end = at + c.len_utf8();
        }
        if c.is_ascii() {
            folded.push(c.to_ascii_lowercase());
        } else {
            unspaced += usize::from(!is_mark && is_unspaced(c));
            decompose_compatible(c, |part| folded.extend(part.to_lowercase().filter_map(plain)));
        }
    }
    word.map(found);
    folded
}

fn plain(c: char) -> Option<char> {
    match c {
        '\u{300}'..='\u{36f}' => None,
        'ς' => Some('σ'),
        _ => Some(c),
    }
}

/// Whether a word can begin at this character with no space before it.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' // Thai and Lao
        | '\u{1000}'..='\u{109f}' // Burmese
        | '\u{1100}'..='\u{11ff}' // The letters of Hangul
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{2e80}'..='\u{9fff}' // Chinese characters and kana
        | '\u{ac00}'..='\u{d7ff}' // Hangul
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ffdc}'
        | '\u{20000}'..='\u{3ffff}')
}
