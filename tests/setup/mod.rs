//! Choosing a provider or a local model, and checking the result: docs/setup.md.

mod doctor;
mod local_model;
mod provider;
