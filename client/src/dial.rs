//! Opening the daemon's socket, and checking who listens on it.

use std::{io, time::Duration};

use ash_shared::{home::Home, peer};
use tokio::net::UnixStream;

use crate::error::Error;

/// `None` if nothing is listening.
pub async fn dial(home: &Home) -> Result<Option<UnixStream>, Error> {
    use io::ErrorKind::{ConnectionRefused, ConnectionReset, NotADirectory, NotFound, PermissionDenied, WouldBlock};
    let socket = home.socket();
    let stream = loop {
        match UnixStream::connect(&socket).await {
            Ok(stream) => break stream,
            Err(error) => match error.kind() {
                // Starting the daemon names what is wrong with the folder.
                NotFound | ConnectionRefused | ConnectionReset | NotADirectory | PermissionDenied => return Ok(None),
                // The daemon's backlog is full.
                WouldBlock => tokio::time::sleep(Duration::from_millis(10)).await,
                _ => return Err(Error::file("connect to", socket)(error)),
            },
        }
    };
    peer::require_same_user(&stream).map_err(|source| Error::Peer { socket, source })?;
    Ok(Some(stream))
}
