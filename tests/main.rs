//! Black-box tests: the real binaries, a real daemon per test, and a scripted provider. Run them with `scripts/test`.
//!
//! The folders mirror the pages of the manual.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a panic is how a test fails")]

#[cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports, reason = "many tests are for Linux only"))]
mod support;

mod api;
mod architecture;
mod asking;
#[cfg(target_os = "linux")]
mod changes;
mod compatibility;
mod endurance;
mod inbox;
#[cfg(target_os = "linux")]
mod install;
mod jobs;
mod long_work;
mod mcp;
mod models;
mod prompt_files;
mod providers;
#[cfg(target_os = "linux")]
mod reach;
mod reference;
mod secrets;
mod security;
mod settings;
mod setup;
mod shell;
mod tools;
