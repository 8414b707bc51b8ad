//! Weighs a line's features with one hidden layer.

/// Units in the hidden layer.
pub const WIDTH: usize = 40;
/// Stored weights are this many times their value.
pub const SCALE: f32 = 32.0;

/// The output weights, then rows in ascending order: a feature in four big-endian bytes, and its weights.
#[derive(Clone, Copy)]
pub struct Network<'a>(pub &'a [u8]);

impl Network<'_> {
    /// Positive for a request. A feature without a row counts for nothing.
    pub fn log_odds(self, features: &[u32]) -> f32 {
        let Some((output, rows)) = self.0.split_first_chunk::<WIDTH>() else { return f32::MIN };
        let (rows, _) = rows.as_chunks::<{ 4 + WIDTH }>();
        let mut sums = [0; WIDTH];
        for feature in features {
            let Ok(at) = rows.binary_search_by(|row| row[..4].cmp(&feature.to_be_bytes())) else { continue };
            sums.iter_mut().zip(&rows[at][4..]).for_each(|(sum, weight)| *sum += signed(*weight));
        }
        let total: i32 = sums.iter().zip(output).map(|(sum, weight)| sum.max(&0) * signed(*weight)).sum();
        total as f32 / (SCALE * SCALE)
    }
}

fn signed(weight: u8) -> i32 {
    i32::from(weight as i8)
}
