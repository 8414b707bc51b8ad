//! What the user has of a running call: the end of its output so far, and a way to stop it.

use std::{collections::VecDeque, sync::Mutex};

use tokio_util::sync::CancellationToken;

use crate::domain::locked;

/// Far more than is shown, so that a secret of many lines is whole when it is masked.
const KEPT_BYTES: usize = 16 << 10;

#[derive(Default)]
pub struct Watch {
    pub stop: CancellationToken,
    tail: Mutex<Tail>,
}

#[derive(Default)]
struct Tail {
    /// Of stdout and stderr, as they came.
    bytes: VecDeque<u8>,
    is_new: bool,
}

impl Watch {
    pub fn stopped_by(stop: CancellationToken) -> Self {
        Self { stop, tail: Mutex::default() }
    }

    pub(super) fn push(&self, bytes: &[u8]) {
        let mut tail = locked(&self.tail);
        tail.bytes.extend(&bytes[bytes.len().saturating_sub(KEPT_BYTES)..]);
        let excess = tail.bytes.len().saturating_sub(KEPT_BYTES);
        tail.bytes.drain(..excess);
        tail.is_new = true;
    }

    /// The end of the output, unless nothing has been printed since this was last asked.
    pub fn news(&self) -> Option<Vec<u8>> {
        let mut tail = locked(&self.tail);
        std::mem::take(&mut tail.is_new).then(|| tail.bytes.iter().copied().collect())
    }
}
