//! `[changes]`: how much a turn may stage, and what is kept for undo.

use std::time::Duration;

use serde::Deserialize;

use super::retention::Kept;

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChangeLimits {
    pub keep: Kept,
    pub max_bytes: u64,
}

impl Default for ChangeLimits {
    fn default() -> Self {
        Self { keep: Kept::For(Duration::from_secs(7 * 86_400)), max_bytes: 2 << 30 }
    }
}
