//! Choosing a provider or a local model, and checking the result: docs/install.md.

mod doctor;
mod local_model;
mod provider;
