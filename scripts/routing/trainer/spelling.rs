//! Fits the spelling model.

use crate::{
    linear::{self, Recipe},
    route::spelling::{SCALE, runs},
};

const RECIPE: Recipe = Recipe { weights: 30_000, steps: 2_000_000, first_rate: 0.02, scale: SCALE };

pub fn train(words: &[(u8, &str)]) -> Vec<u8> {
    let examples: Vec<_> = words.iter().map(|(label, word)| (*label, runs(word, RECIPE.weights))).collect();
    linear::train(&RECIPE, &examples)
}
