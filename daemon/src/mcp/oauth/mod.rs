//! Logins to remote servers, with OAuth. rmcp does the protocol; this decides where its requests may go, and keeps the tokens.

mod address;
mod callback;
mod error;
mod fetch;
mod login;
mod logout;
mod record;
mod tokens;

pub use error::LoginError;
pub use login::{Login, LoginOptions};
pub use logout::{LoggedOut, log_out};
pub use tokens::Tokens;
