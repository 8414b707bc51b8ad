//! Fits the network by stochastic gradient descent.

use std::{array, cmp::Reverse, collections::BTreeMap};

use crate::{
    excess,
    random::Random,
    route::{
        features::NAMES_A_WORD,
        network::{SCALE, WIDTH},
    },
    stored,
};

const ROWS: usize = 1200;
const STEPS: usize = 12_000_000;
const FIRST_RATE: f32 = 0.01;
/// Pulls each weight that is used towards zero.
const DECAY: f32 = 1e-4;
/// How often training hides a feature that names a word, and any other.
const WORD_DROPOUT: f32 = 0.4;
const DROPOUT: f32 = 0.02;
const LARGEST_WEIGHT: f32 = i8::MAX as f32 / SCALE;

type Row = [f32; WIDTH];

pub fn train(mut examples: Vec<(u8, Vec<u32>)>) -> Vec<u8> {
    let keys = commonest_features(&examples);
    for (_, features) in &mut examples {
        *features = features.iter().filter_map(|key| keys.binary_search(key).ok()).map(|row| row as u32).collect();
    }
    let mut random = Random::default();
    let mut rows: Vec<Row> = keys.iter().map(|_| array::from_fn(|_| (random.fraction() - 0.5) / 10.0)).collect();
    let mut output: Row = array::from_fn(|unit| if unit % 2 == 0 { 0.5 } else { -0.5 });
    let mut shown = Vec::new();
    for step in 0..STEPS {
        let (label, features) = &examples[random.below(examples.len())];
        let dropout = |row: usize| if keys[row] & NAMES_A_WORD == 0 { DROPOUT } else { WORD_DROPOUT };
        shown.clear();
        shown.extend(features.iter().map(|row| *row as usize).filter(|row| random.fraction() >= dropout(*row)));
        descend(&mut rows, &mut output, &shown, *label, FIRST_RATE * (1.0 - step as f32 / STEPS as f32));
    }
    let bytes = |row: &Row| row.map(|weight| stored(weight, SCALE));
    let rows = keys.iter().zip(&rows).flat_map(|(key, row)| key.to_be_bytes().into_iter().chain(bytes(row)));
    bytes(&output).into_iter().chain(rows).collect()
}

/// In ascending order.
fn commonest_features(examples: &[(u8, Vec<u32>)]) -> Vec<u32> {
    let mut counts = BTreeMap::new();
    examples.iter().flat_map(|(_, features)| features).for_each(|key| *counts.entry(*key).or_insert(0) += 1);
    let mut keys: Vec<u32> = counts.keys().copied().collect();
    keys.sort_by_key(|key| Reverse(counts[key]));
    keys.truncate(ROWS);
    keys.sort_unstable();
    keys
}

fn descend(rows: &mut [Row], output: &mut Row, shown: &[usize], label: u8, rate: f32) {
    let sums = shown.iter().fold([0.0; WIDTH], |sums: Row, row| array::from_fn(|unit| sums[unit] + rows[*row][unit]));
    let hidden = sums.map(|sum| sum.max(0.0));
    let error = excess(hidden.iter().zip(&*output).map(|(unit, weight)| unit * weight).sum(), label);
    let slopes: Row = array::from_fn(|unit| if hidden[unit] > 0.0 { error * output[unit] } else { 0.0 });
    let follow = |row: &mut Row, slopes: Row, rate: f32| {
        for (weight, slope) in row.iter_mut().zip(slopes) {
            *weight = (*weight - rate * (slope + DECAY * *weight)).clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT);
        }
    };
    shown.iter().for_each(|row| follow(&mut rows[*row], slopes, rate));
    // Every example moves the output weights, so they take smaller steps.
    follow(output, hidden.map(|unit| error * unit), rate / 10.0);
}
