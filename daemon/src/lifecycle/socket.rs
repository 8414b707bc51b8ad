//! The listening socket. The peer's uid is checked as a connection is accepted, before any service sees it.

use std::{
    fs::{self, Permissions},
    io::{self, IoSlice},
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        net,
    },
    path::{Path, PathBuf},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use ash_shared::peer;
use futures_util::{Stream, stream};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::{UnixListener, UnixStream},
    sync::{OwnedSemaphorePermit, Semaphore},
};
use tonic::transport::server::Connected;

/// Further clients wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 2048;
/// Without a pause, running out of descriptors would spin a core.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(100);

pub struct SocketFile {
    path: PathBuf,
    /// `None` if the file is the service manager's, which goes on listening when the daemon has left.
    inode: Option<u64>,
}

/// The socket that a service manager passed, if any. Must run before any thread starts, as it edits the environment.
pub fn activated(path: &Path) -> io::Result<Option<net::UnixListener>> {
    let Some(listener) = listenfd::ListenFd::from_env().take_unix_listener(0)? else { return Ok(None) };
    let address = listener.local_addr()?;
    let passed = address.as_pathname().map(|passed| passed.canonicalize().unwrap_or_else(|_| passed.into()));
    if passed.as_deref() != Some(path) {
        let wanted = path.display();
        return Err(io::Error::other(format!("the socket passed in is not {wanted}. Run: ash install --service")));
    }
    Ok(Some(listener))
}

pub fn listen(
    path: &Path,
    activated: Option<net::UnixListener>,
) -> io::Result<(SocketFile, impl Stream<Item = io::Result<Connection>> + use<>)> {
    // Nobody can reach a passed socket whose file was deleted.
    let (listener, inode) = match activated.filter(|_| path.exists()) {
        Some(listener) => (listener, None),
        None => (bind(path)?, Some(fs::metadata(path)?.ino())),
    };
    listener.set_nonblocking(true)?;
    let listener = UnixListener::from_std(listener)?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    let file = SocketFile { path: path.into(), inode };
    let connections =
        stream::unfold((listener, Arc::new(Semaphore::new(MAX_CONNECTIONS))), async |(listener, slots)| {
            let slot = slots.clone().acquire_owned().await.ok()?;
            let stream = accept(&listener).await;
            Some((Ok(Connection { stream, _slot: slot }), (listener, slots)))
        });
    Ok((file, connections))
}

/// The caller holds the life lock, so a socket that is already there is stale.
fn bind(path: &Path) -> io::Result<net::UnixListener> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => net::UnixListener::bind(path),
    }
}

impl SocketFile {
    /// Unless it was deleted and a successor has made its own.
    pub fn remove(self) {
        if fs::metadata(&self.path).is_ok_and(|metadata| Some(metadata.ino()) == self.inode) {
            let _ = fs::remove_file(&self.path);
        }
        // A socket that did not fit in ASH_HOME has a folder to itself; run/ is never empty.
        let _ = self.path.parent().map(fs::remove_dir);
    }
}

async fn accept(listener: &UnixListener) -> UnixStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => match peer::require_same_user(&stream) {
                Ok(()) => return stream,
                Err(error) => log!(warn, "socket.peer_refused", %error),
            },
            Err(error) => {
                log!(warn, "socket.accept_failed", %error);
                tokio::time::sleep(ACCEPT_BACKOFF).await;
            }
        }
    }
}

/// A stream that counts against the cap until it is dropped.
pub struct Connection {
    stream: UnixStream,
    _slot: OwnedSemaphorePermit,
}

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
