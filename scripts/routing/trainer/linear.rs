//! Fits a model with one weight for each bucket of features, by stochastic gradient descent.

use crate::{excess, random::Random, stored};

pub struct Recipe {
    pub weights: usize,
    pub steps: usize,
    pub first_rate: f32,
    /// Stored weights are this many times their value.
    pub scale: f32,
}

/// An example is a label and its features' buckets.
pub fn train(recipe: &Recipe, examples: &[(u8, Vec<usize>)]) -> Vec<u8> {
    let mut weights = vec![0.0; recipe.weights];
    let mut random = Random::default();
    for step in 0..recipe.steps {
        let (label, buckets) = &examples[random.below(examples.len())];
        let rate = recipe.first_rate * (1.0 - step as f32 / recipe.steps as f32);
        let change = rate * excess(buckets.iter().map(|at| weights[*at]).sum(), *label);
        buckets.iter().for_each(|at| weights[*at] -= change);
    }
    weights.into_iter().map(|weight| stored(weight, recipe.scale)).collect()
}
