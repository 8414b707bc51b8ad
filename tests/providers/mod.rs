//! Wire formats, choosing a provider, and limits: docs/providers.md.

mod addresses;
mod choosing;
pub mod connections;
mod formats;
mod limits;
mod openai;
mod real_model;
