//! The secret that each call carries: proof that the caller can read `ASH_HOME`, which a sandboxed tool cannot.

use std::{fs, io, io::Write};

use crate::home::Home;

/// Stores a new token and returns the `authorization` value that goes with it.
pub fn issue(home: &Home) -> io::Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(io::Error::other)?;
    let token = crate::hex(&random);
    // Not synced: a token is worthless after a crash, and the first question waits for this.
    let mut sibling = tempfile::NamedTempFile::new_in(home.run())?;
    sibling.write_all(token.as_bytes())?;
    sibling.persist(home.token())?;
    Ok(authorization(&token))
}

/// The `authorization` value for the running daemon.
pub fn read(home: &Home) -> io::Result<String> {
    Ok(authorization(fs::read_to_string(home.token())?.trim()))
}

fn authorization(token: &str) -> String {
    format!("Bearer {token}")
}
