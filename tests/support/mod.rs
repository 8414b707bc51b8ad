//! The harness. A test makes a `World`, scripts its provider, runs `ash`, and looks at what came out and what was sent.

pub mod openai;
mod process;
mod provider;
pub mod rpc;
mod run;
mod step;
mod text;
mod wait;
mod world;

pub use process::{Sleep, alive, signal};
pub use provider::{Provider, Request};
pub use run::{Invocation, Running};
pub use step::{Gate, Step, call, calls, command, decide, failure, raw, say, say_chunks};
pub use text::Text;
pub use wait::until;
pub use world::{ANSWER, KEY, World, mode, set_mode};
