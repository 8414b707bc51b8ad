//! Reading a buffer from its front while its memory goes back, so that a large text is never held twice.

/// How much is worth taking, or giving back, at a time.
pub const BLOCK_BYTES: usize = 1 << 20;

pub struct Drain {
    /// Last byte first, since a vector can shrink only at its end.
    reversed: Vec<u8>,
}

impl Drain {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut reversed = bytes.into();
        reversed.reverse();
        Self { reversed }
    }

    pub fn left(&self) -> usize {
        self.reversed.len()
    }

    /// The next `count` bytes, or all that are left.
    pub fn take(&mut self, count: usize) -> Vec<u8> {
        let mut taken = self.reversed.split_off(self.left().saturating_sub(count));
        taken.reverse();
        if self.reversed.capacity() - self.left() >= BLOCK_BYTES {
            self.reversed.shrink_to_fit();
        }
        taken
    }

    /// The same, a block at a time.
    pub fn blocks(&mut self, count: usize) -> impl Iterator<Item = Vec<u8>> {
        let end = self.left().saturating_sub(count);
        std::iter::from_fn(move || (self.left() > end).then(|| self.take(BLOCK_BYTES.min(self.left() - end))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_come_in_order_and_their_room_is_given_back() {
        let bytes = Vec::from_iter((0..3 * BLOCK_BYTES).map(|at| (at % 251) as u8));
        let mut drain = Drain::new(bytes.clone());
        let mut taken = vec![drain.take(7)];
        taken.extend(drain.blocks(2 * BLOCK_BYTES + 1));
        assert!(drain.reversed.capacity() < 2 * BLOCK_BYTES);
        taken.extend(drain.blocks(usize::MAX));
        assert_eq!(Vec::from_iter(taken.iter().map(Vec::len)), [7, BLOCK_BYTES, BLOCK_BYTES, 1, BLOCK_BYTES - 8]);
        assert!(taken.concat() == bytes);
    }
}
