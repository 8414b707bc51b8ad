//! Tells by its letters whether a word belongs to a human language, or is more like a program's name or a typo.

use super::hash::hash;

/// Stored weights are this many times their value.
pub const SCALE: f32 = 32.0;

/// One signed byte for each bucket of letter runs.
#[derive(Clone, Copy)]
pub struct Spelling<'a>(pub &'a [u8]);

impl Spelling<'_> {
    /// Positive for a word of a language.
    pub fn log_odds(self, word: &str) -> f32 {
        let weights = runs(word, self.0.len()).into_iter().filter_map(|at| self.0.get(at));
        weights.map(|weight| f32::from(*weight as i8)).sum::<f32>() / SCALE
    }
}

/// The bucket of each run of one to four letters, counting the word's ends as letters.
pub fn runs(word: &str, buckets: usize) -> Vec<usize> {
    let word = format!(" {word} ");
    let edges: Vec<usize> = word.char_indices().map(|(at, _)| at).chain([word.len()]).collect();
    let runs = (1..=4).flat_map(|length| edges.iter().zip(edges.iter().skip(length)));
    runs.map(|(start, end)| (hash(&word.as_bytes()[*start..*end]) % buckets.max(1) as u64) as usize).collect()
}
