//! Black-box tests: the real binaries, a real daemon per test, and a scripted provider. Run them with `scripts/test`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a panic is how a test fails")]

mod support;

mod access;
mod api;
mod api_docs;
mod approval;
mod ask;
mod attach;
mod audit;
mod choosing;
mod cli;
mod compatibility;
mod conversations;
mod daemon;
mod default_commands;
mod doctor;
mod effects;
mod egress;
mod endurance;
mod everyday;
mod failures;
mod fetch;
mod formats;
mod hijack;
mod history;
mod inbox;
mod interrupt;
mod jobs;
mod limits;
mod local_model;
mod logs;
mod mcp;
mod openai;
mod own_tools;
#[cfg(target_os = "linux")]
mod package;
mod policy_command;
mod prompt_files;
mod proposals;
#[cfg(target_os = "linux")]
mod raw_paths;
mod real_model;
mod reference;
mod route;
mod runs;
mod secrets;
#[cfg(target_os = "linux")]
mod service;
mod settings;
mod setup;
mod shell;
mod stdin;
mod strict;
mod structure;
mod sub_agents;
mod system_prompt;
mod terminal_output;
mod tool_bounds;
mod tool_files;
mod tool_loop;
mod tool_pipeline;
mod tool_policy;
mod tool_ports;
mod tool_project;
mod tool_python;
mod tool_rewrite;
mod tool_rounds;
