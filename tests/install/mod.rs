//! Packages and the service: docs/install.md and docs/services.md.

mod builds;
mod package;
mod service;
