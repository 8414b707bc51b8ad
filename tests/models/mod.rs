//! Model settings, reasoning, small models and cost: docs/providers.md.

mod cost;
mod reasoning;
mod settings;
mod small;
