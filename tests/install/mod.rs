//! Packages and the service: docs/install.md and docs/jobs.md.

mod builds;
mod package;
mod service;
