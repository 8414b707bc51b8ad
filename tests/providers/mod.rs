//! Wire formats, choosing a provider, and limits: docs/providers.md.

mod choosing;
mod formats;
mod limits;
mod openai;
mod real_model;
