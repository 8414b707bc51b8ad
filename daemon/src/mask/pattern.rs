//! Compiles the patterns that find secrets.

use regex::Regex;

#[allow(clippy::expect_used, reason = "the patterns are constants that tests compile, and masking must not fail open")]
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}
