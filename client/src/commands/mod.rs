//! One file for each verb.

pub mod ask;
pub mod audit;
pub mod changes;
pub mod chat;
pub mod cmd;
pub mod completions;
pub mod daemon;
pub mod doctor;
pub mod fix;
pub mod history;
pub mod inbox;
pub mod init;
pub mod install;
pub mod jobs;
pub mod mcp;
mod mcp_login;
pub mod models;
pub mod policy;
pub mod prompts;
mod rc_file;
pub mod route;
pub mod runs;
mod service;
pub mod setup;
pub mod snooze;
pub mod usage;
pub mod venv;
