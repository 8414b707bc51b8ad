//! Text that goes to the model on the user's behalf: the system prompt, prompt files, and what describes a skill.
//!
//! A prompt file is parsed once, into a tree. Whatever is fetched while rendering it is a value, and is never parsed.

mod catalogue;
mod error;
mod evaluate;
mod front_matter;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod load;
mod omitted;
mod render;
pub mod skill;
mod system;
#[cfg(test)]
mod tests;
mod trust;
mod yaml;

pub use catalogue::{Entry, entries, source};
pub use error::PromptError;
pub use load::PromptFile;
pub use system::system_prompt;
