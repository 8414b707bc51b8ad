//! Fits the spelling model by stochastic gradient descent.

use crate::{
    excess,
    random::Random,
    route::spelling::{SCALE, runs},
    stored,
};

const WEIGHTS: usize = 30_000;
const STEPS: usize = 2_000_000;
const FIRST_RATE: f32 = 0.02;

pub fn train(words: &[(u8, &str)]) -> Vec<u8> {
    let (mut weights, mut random) = (vec![0.0; WEIGHTS], Random::default());
    for step in 0..STEPS {
        let (label, word) = words[random.below(words.len())];
        let runs = runs(word, WEIGHTS);
        let rate = FIRST_RATE * (1.0 - step as f32 / STEPS as f32);
        let change = rate * excess(runs.iter().map(|at| weights[*at]).sum(), label);
        runs.iter().for_each(|at| weights[*at] -= change);
    }
    weights.into_iter().map(|weight| stored(weight, SCALE)).collect()
}
