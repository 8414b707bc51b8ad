//! Model settings, reasoning, small models and cost: docs/models.md.

mod cost;
mod reasoning;
mod settings;
mod small;
