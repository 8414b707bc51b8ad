//! What is known of a word, in two and a half bytes a word.
//!
//! The table is an xor filter and holds no text: the three cells of a key combine to a check byte and an [`Entry`].
//! One unknown key in 256 passes the check and gets an arbitrary entry.

use super::hash::{hash, mix};

/// A seed, then cells of two bytes.
#[derive(Clone, Copy)]
pub struct Lexicon<'a>(pub &'a [u8]);

/// Laid out by `scripts/routing/lexicon.py`. An unknown word's is zero.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Entry(u8);

impl Lexicon<'_> {
    /// Takes a word in lower case.
    pub fn entry(self, word: &str) -> Entry {
        let Some((seed, cells)) = self.0.split_first() else { return Entry::default() };
        let (cells, _) = cells.as_chunks();
        let (places, check) = locate(word, *seed, cells.len());
        let sum = places.iter().filter_map(|at| cells.get(*at)).fold(0, |sum, cell| sum ^ u16::from_le_bytes(*cell));
        let [found, entry] = sum.to_le_bytes();
        if found == check { Entry(entry) } else { Entry::default() }
    }

    pub fn has_subcommand(self, program: &str, word: &str) -> bool {
        self.entry(&format!("{program} {word}")) == Entry(Entry::SUBCOMMAND)
    }
}

impl Entry {
    const ORDER: u8 = 1 << 5;
    const SUBCOMMAND: u8 = 1 << 6;
    const VERB: u8 = 1 << 7;

    /// How common the word is in English, from 0 to 7.
    pub fn english(self) -> u8 {
        self.0 & 7
    }

    /// How common it is in the other language that uses it most, from 0 to 3.
    pub fn foreign(self) -> u8 {
        (self.0 >> 3) & 3
    }

    /// Whether it is a verb that instructions use, as `delete` is and `anchor` is not.
    pub fn is_order(self) -> bool {
        self.0 & Self::ORDER != 0
    }

    /// Whether several programs have a subcommand of this name.
    pub fn is_subcommand(self) -> bool {
        self.0 & Self::SUBCOMMAND != 0
    }

    pub fn is_verb(self) -> bool {
        self.0 & Self::VERB != 0
    }

    /// Whether it is a word such as `the`, `is` or `whose`: very common, and of no other use on a command line.
    pub fn is_grammar(self) -> bool {
        self.english() == 7
    }
}

/// A key's cells, one in each third of the table, and its check byte.
pub fn locate(key: &str, seed: u8, cells: usize) -> ([usize; 3], u8) {
    let (key, third) = (mix(hash(key.as_bytes()) ^ u64::from(seed)), (cells as u64 / 3).max(1));
    ([0, 1, 2].map(|part| (part * third + mix(key.wrapping_add(part)) % third) as usize), key as u8)
}
