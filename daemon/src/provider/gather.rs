//! Joins the pieces of a response that have already arrived.
//!
//! The HTTP client hands over one chunk, often one word, and then waits. Waking a whole turn for each would cost more
//! than reading it, so a small task takes them instead, and passes on all that it has as soon as no more is there.

use std::pin::pin;

use bytes::{Bytes, BytesMut};
use futures_util::{Stream, StreamExt, stream};
use tokio::{sync::mpsc, task::yield_now};
use tokio_util::task::AbortOnDropHandle;

/// A few dozen events.
const BATCH_BYTES: usize = 6 << 10;

/// Dropping the result drops `pieces`, and so hangs up.
pub fn gather<E: Send + 'static>(
    pieces: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
) -> impl Stream<Item = Result<Bytes, E>> {
    let (sender, mut batches) = mpsc::channel(1);
    let task = AbortOnDropHandle::new(tokio::spawn(async move {
        let mut pieces = pin!(pieces);
        let mut next = pieces.next().await;
        while let Some(Ok(first)) = next {
            // First, so that a stream holds one batch at most.
            let Ok(room) = sender.reserve().await else { return };
            let mut batch = BytesMut::from(&*first);
            // It is a part of the connection's buffer, which could not be used again while it is held.
            drop(first);
            let ahead = loop {
                tokio::select! {
                    biased;
                    piece = pieces.next() => match piece {
                        Some(Ok(piece)) if batch.len() < BATCH_BYTES => batch.extend_from_slice(&piece),
                        other => break Some(other),
                    },
                    // It ends only once the connection has handed over all that it has read.
                    () = yield_now() => break None,
                }
            };
            room.send(Ok(batch.freeze()));
            next = match ahead {
                Some(ahead) => ahead,
                None => pieces.next().await,
            };
        }
        if let Some(error) = next {
            let _ = sender.send(error).await;
        }
    }));
    stream::poll_fn(move |context| {
        let _running = &task;
        batches.poll_recv(context)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn what_is_there_is_joined_without_waiting_for_more_and_an_error_comes_after_it() {
        let (sender, pieces) = mpsc::unbounded_channel();
        let mut batches = pin!(gather(tokio_stream::wrappers::UnboundedReceiverStream::new(pieces)));
        let send = |pieces: &[Result<&'static str, ()>]| {
            pieces.iter().for_each(|piece| sender.send(piece.map(Bytes::from)).unwrap());
        };
        send(&[Ok("a"), Ok("b")]);
        assert_eq!(batches.next().await, Some(Ok("ab".into())));
        send(&[Ok("c"), Ok("d"), Err(())]);
        assert_eq!(batches.collect::<Vec<_>>().await, [Ok("cd".into()), Err(())]);
    }
}
