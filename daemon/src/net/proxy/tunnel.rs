//! Passes bytes both ways between the view and what it has connected to.

use std::{io, os::fd::OwnedFd, time::Duration};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, split};
use tokio_util::sync::CancellationToken;

use super::stream::Stream;

const BUFFER_BYTES: usize = 16 << 10;

/// One side of a tunnel.
pub struct Side {
    pub stream: Stream,
    /// With this, a failure on the other side arrives as a reset. A plain end would pass for all that there was.
    pub socket: Option<OwnedFd>,
}

enum Broken {
    Sender,
    Receiver,
}

/// Once the view has ended, it passes on only what that had sent.
pub async fn run(near: Side, far: Side, view_ended: &CancellationToken) {
    let (from_near, mut to_near) = split(near.stream);
    let (from_far, mut to_far) = split(far.stream);
    reset_on_close(&near.socket, true);
    reset_on_close(&far.socket, true);
    let is_refused = CancellationToken::new();
    let outwards = async {
        match pass(from_near, &mut to_far).await {
            Ok(()) => {
                reset_on_close(&far.socket, false);
                let _ = to_far.shutdown().await;
            }
            // It may have answered before it hung up, as a server does that turns down an upload.
            Err(Broken::Receiver) => is_refused.cancel(),
            Err(broken) => return Err(broken),
        }
        Ok(())
    };
    let inwards = async {
        match view_ended.run_until_cancelled(pass(from_far, &mut to_near)).await {
            Some(Ok(())) if !is_refused.is_cancelled() => {
                reset_on_close(&near.socket, false);
                let _ = to_near.shutdown().await;
                Ok(())
            }
            None | Some(Err(Broken::Receiver)) => Ok(()),
            Some(_) => Err(Broken::Sender),
        }
    };
    let _ = tokio::try_join!(outwards, inwards);
}

async fn pass(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin) -> Result<(), Broken> {
    let mut buffer = vec![0; BUFFER_BYTES];
    loop {
        let count = from.read(&mut buffer).await.map_err(|_| Broken::Sender)?;
        if count == 0 {
            return Ok(());
        }
        write(&mut to, &buffer[..count]).await.map_err(|_| Broken::Receiver)?;
    }
}

async fn write(to: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    to.write_all(bytes).await?;
    to.flush().await
}

fn reset_on_close(socket: &Option<OwnedFd>, resets: bool) {
    if let Some(socket) = socket {
        let _ = rustix::net::sockopt::set_socket_linger(socket, resets.then_some(Duration::ZERO));
    }
}
