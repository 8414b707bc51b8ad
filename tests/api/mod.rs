//! The gRPC API: docs/api.md.

mod calls;
mod examples;
