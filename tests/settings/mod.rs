//! Settings and the system prompt: docs/settings.md.

mod layers;
mod system_prompt;
