//! The gRPC API: docs/api.md.

mod calls;
mod examples;
#[cfg(target_os = "linux")]
mod together;
