//! Packages and the service: docs/install.md and docs/services.md.

mod package;
mod service;
