//! Fits the passphrase model.

use crate::{
    linear::{self, Recipe},
    route::{
        features::Tables,
        passphrase::{SCALE, buckets},
        words::Line,
    },
};

const RECIPE: Recipe = Recipe { weights: 2_579, steps: 8_000_000, first_rate: 0.01, scale: SCALE };

pub fn train(tables: Tables, lines: &[(u8, &str)]) -> Vec<u8> {
    let example = |(label, line): &(u8, &str)| (*label, buckets(tables, &Line::new(line), RECIPE.weights));
    let examples: Vec<_> = lines.iter().map(example).collect();
    linear::train(&RECIPE, &examples)
}
