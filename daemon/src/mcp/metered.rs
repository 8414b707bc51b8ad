//! Bounds what a server may write between one request and the next, however it is cut into lines.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::{Context, Poll, ready},
};

use tokio::io::{AsyncRead, ReadBuf};

pub const MAX_BYTES: usize = 8 << 20;

#[derive(Clone, Default)]
pub struct Meter(Arc<AtomicUsize>);

impl Meter {
    pub fn reset(&self) {
        self.0.store(0, Ordering::Relaxed);
    }

    pub fn is_over(&self) -> bool {
        self.0.load(Ordering::Relaxed) > MAX_BYTES
    }
}

pub struct Metered<R>(pub R, pub Meter);

impl<R: AsyncRead + Unpin> AsyncRead for Metered<R> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.1.is_over() {
            return Poll::Ready(Err(io::ErrorKind::QuotaExceeded.into()));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.0).poll_read(context, buffer))?;
        let read = &buffer.filled()[before..];
        // A line costs more to parse than its bytes do, so endless short ones must run out sooner.
        let lines = read.iter().filter(|&&byte| byte == b'\n').count();
        self.1.0.fetch_add(read.len() + lines * 256, Ordering::Relaxed);
        Poll::Ready(Ok(()))
    }
}
