//! The model's tools: docs/tools.md.

mod bounds;
mod calling;
mod default_commands;
mod fetch;
mod files;
mod lists;
mod near_misses;
mod own_tools;
mod pipeline;
mod ports;
mod project;
mod python;
mod rewrite;
mod rounds;
