//! What a check and a review take from their turn.

use super::{calls::Calls, recorder::Recorder};
use crate::untrusted::Gate;

pub struct Parts<'a, 'r> {
    pub calls: &'a mut Calls<'r>,
    pub gate: &'a mut Gate,
    pub recorder: &'a mut Recorder<'r>,
}
