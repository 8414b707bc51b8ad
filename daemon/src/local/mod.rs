//! A model on this machine: getting its file, and running `llama-server` for it.

mod error;
mod hub;
mod program;
mod server;
mod source;

pub use error::LocalError;
pub use program::find_server;
pub use server::{Lease, Servers};
pub use source::Model;
