//! The check that each end of the socket makes of the other.

use std::io;

use tokio::net::UnixStream;

#[derive(Debug, thiserror::Error)]
pub enum PeerError {
    #[error("the other end belongs to user {0}")]
    OtherUser(u32),
    #[error("the other end cannot be identified: {0}")]
    Unknown(#[from] io::Error),
}

/// Root is no exception: it is refused like any other user.
pub fn require_same_user(stream: &UnixStream) -> Result<(), PeerError> {
    match stream.peer_cred()?.uid() {
        uid if uid == nix::unistd::geteuid().as_raw() => Ok(()),
        uid => Err(PeerError::OtherUser(uid)),
    }
}
