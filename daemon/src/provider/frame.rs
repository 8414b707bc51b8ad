//! One JSON value of a response.

use serde_json::Value;

use super::ProviderError;

pub const MAX_FRAME_BYTES: usize = 16 << 20;
/// Parsed, each takes up to hundreds of bytes, and no other run is served meanwhile.
const MAX_VALUES: usize = 100_000;

/// For a reply, or one of its events.
pub fn parse(bytes: &[u8]) -> Result<Value, ProviderError> {
    if bytes.len() > MAX_VALUES && count_values(bytes) > MAX_VALUES {
        return Err(ProviderError::Oversized);
    }
    parse_lookup(bytes)
}

/// A list of models may have any number of values.
pub fn parse_lookup(bytes: &[u8]) -> Result<Value, ProviderError> {
    serde_json::from_slice(bytes).map_err(|_| ProviderError::Malformed("broken JSON"))
}

/// Those in lists and objects, at any depth. An empty one counts as holding one.
fn count_values(json: &[u8]) -> usize {
    let mut count = 0;
    let mut is_in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_in_string = !is_in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' | b',' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_count_toward_the_limit_and_text_that_looks_like_them_does_not() {
        let is_read = |value: Value| parse(value.to_string().as_bytes()).is_ok();
        assert!(is_read(json!(vec![0; MAX_VALUES])));
        assert!(!is_read(json!(vec![0; MAX_VALUES + 1])));
        assert!(!is_read(json!(["\\", vec![0; MAX_VALUES]])));
        assert!(is_read(json!(["\\", "\"[{,".repeat(MAX_VALUES)])));
    }
}
