//! The harness. A test makes a `World`, scripts its provider, runs `ash`, and looks at what came out and what was sent.

mod clients;
pub mod openai;
mod process;
mod provider;
mod registry;
pub mod rpc;
mod run;
mod skipping;
mod step;
mod stored;
mod system;
mod terminal;
mod text;
mod wait;
pub mod wire;
mod world;

pub use clients::{clients, newest_git, plugins, shells};
pub use process::{Sleep, alive, kill_daemon, signal};
pub use provider::{Provider, Request};
pub use registry::Registry;
pub use run::{Invocation, Output, Running};
pub use skipping::{is_slow_run, landlock_versions, skip};
pub use step::{
    Gate, Step, call, calls, command, decide, document, failure, pipeline, python, raw, round, say, say_chunks, shell,
};
pub use system::System;
pub use terminal::Terminal;
pub use text::{Text, words};
pub use wait::{PATIENCE, POLL, until, within};
pub use world::{ANSWER, Attempt, KEY, PIPED, TEAM, World, mode, set_mode};
