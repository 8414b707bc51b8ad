//! Black-box tests: the real binaries, a real daemon per test, and a scripted provider. Run them with `scripts/test`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a panic is how a test fails")]

mod support;

mod access;
mod api;
mod ask;
mod cli;
mod conversations;
mod daemon;
mod failures;
mod history;
mod interrupt;
mod logs;
mod openai;
mod real_model;
mod settings;
mod stdin;
mod system_prompt;
mod tool_bounds;
mod tool_loop;
mod tool_policy;
