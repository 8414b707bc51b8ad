//! Questions, conversations and history: docs/asking.md.

mod answers;
mod attach;
mod chat;
mod cli;
mod conversations;
mod failures;
#[cfg(target_os = "linux")]
mod fix;
mod history;
mod interrupt;
mod proposals;
#[cfg(target_os = "linux")]
mod raw_paths;
mod stdin;
#[cfg(target_os = "linux")]
mod steering;
mod steps;
mod terminal_output;
mod yes_no;
