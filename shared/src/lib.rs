//! What both `ash` and `ashd` need, and nothing else. These items are internal to the two programs.

pub mod build;
pub mod drain;
pub mod home;
pub mod lock;
pub mod peer;
pub mod private;
pub mod screen;
pub mod service;
pub mod terminal_text;
pub mod token;

/// The version of both programs.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The flag with which the client starts the daemon, and the line with which the daemon says that it is listening.
pub const ON_DEMAND_FLAG: &str = "--on-demand";
pub const READY_LINE: &str = "ready";

/// The most that piped input may hold.
pub const MAX_STDIN_BYTES: usize = 64 << 20;

pub const BUILT_IN_PROMPTS: [&str; 4] = ["commit", "explain-error", "review", "summarise-log"];

/// Lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// SHA-256, in hexadecimal.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    hex(&sha2::Sha256::digest(bytes))
}

/// Such as `90s` or `1h30m`, in either case: to humantime a capital M is a month, but who types 15M means minutes.
pub fn duration(text: &str) -> Option<std::time::Duration> {
    humantime::parse_duration(&text.trim().to_lowercase()).ok()
}

/// Such as `$12.50`, `$0.70` or `$0.00042`: a small amount keeps two digits that are not zero.
pub fn dollars(amount: f64) -> String {
    // Not by a logarithm, for which the client would load libm at every start.
    let zeros =
        [1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7].iter().filter(|&&step| amount > 0.0 && amount < step).count();
    format!("${amount:.*}", 2 + zeros)
}
