//! One JSON value of a response.

use serde_json::Value;

use super::ProviderError;

pub const MAX_FRAME_BYTES: usize = 16 << 20;

pub fn parse(bytes: &[u8]) -> Result<Value, ProviderError> {
    serde_json::from_slice(bytes).map_err(|_| ProviderError::Malformed("broken JSON"))
}
