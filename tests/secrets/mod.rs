//! Secrets stay out of requests and stored text. Every secret here is made up.

mod hiding;
mod masking;
mod storage;
#[cfg(target_os = "linux")]
mod toolchains;
#[cfg(target_os = "linux")]
mod values;

const MASK: &str = "[masked secret]";

fn token() -> String {
    format!("ghp_{}", "a1B2c3D4e5F6".repeat(3))
}
