//! A reply as it arrives.

use std::time::Duration;

use futures_util::{FutureExt, StreamExt};

use super::{
    ProviderError, Reply, error_body, frame,
    framing::{Frame, Frames},
    reading::{Piece, Reader},
    reply::{EarlierCalls, MAX_CALLS},
    wire::{Decoder, Flow},
};
use crate::domain::{self, Native, Usage};

/// How long a server gets to end its response after the terminal marker, so that the connection can be used again.
const LINGER: Duration = Duration::from_secs(2);
/// Over twice the most that a model may write in a reply.
const MAX_REASONING_BYTES: usize = 4 << 20;

pub struct ReplyStream {
    frames: Option<Frames>,
    /// What `frames` gave after the text that was taken last.
    ahead: Option<Option<Result<Frame, ProviderError>>>,
    decoder: Box<dyn Decoder>,
    maker: String,
    reply: Reply,
    reader: Reader,
    /// The reasoning that was returned last.
    thought: String,
}

impl ReplyStream {
    pub(super) fn new(frames: Frames, decoder: Box<dyn Decoder>, reader: Reader, maker: String) -> Self {
        let reply = Reply::default();
        Self { frames: Some(frames), ahead: None, decoder, maker, reply, reader, thought: String::new() }
    }

    /// The next piece, or `None` once the call has ended properly. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<Piece<'_>>, ProviderError> {
        while self.reply.reasoning.is_empty() && !self.has_a_piece()? {
            let Some(frames) = &mut self.frames else {
                return if self.reply.stop.is_some() { Ok(None) } else { Err(ProviderError::Cut(None)) };
            };
            let frame = match self.ahead.take() {
                Some(frame) => frame,
                None => frames.next().await,
            };
            match self.take(frame.transpose()?)? {
                Flow::End => self.end()?,
                Flow::More => self.take_waiting_text(),
            }
            self.limit_calls()?;
        }
        self.thought = std::mem::take(&mut self.reply.reasoning);
        let piece = match &*self.thought {
            "" => self.reader.take(),
            thought => Some(Piece::Reasoning(thought)),
        };
        if let Some(Piece::Reasoning(thought)) = piece {
            self.reply.reasoning_bytes += thought.len();
        }
        if self.reply.reasoning_bytes > MAX_REASONING_BYTES { Err(ProviderError::Endless) } else { Ok(piece) }
    }

    /// The reply so far.
    pub fn into_reply(self) -> Reply {
        self.reply
    }

    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// Goes on with what `rest` brings, which was asked for with this reply's continuation token.
    pub fn continued_by(mut self, rest: Self) -> Self {
        let reply = &mut self.reply;
        let arguments: usize = reply.calls.iter().map(|call| call.arguments.len()).sum();
        let bytes = reply.text.len() + reply.reasoning_bytes + arguments;
        reply.earlier = Some(EarlierCalls { bytes, input_tokens: reply.input_tokens() });
        reply.usage = Usage::default();
        reply.stop = None;
        reply.continuation = None;
        Self { frames: rest.frames, ahead: None, ..self }
    }

    /// What is held back, as it may be the start of a call or a tag, stays so until the reply has been continued.
    fn has_a_piece(&mut self) -> Result<bool, ProviderError> {
        let is_whole = self.frames.is_none() && self.reply.continuation.is_none();
        let is_ready = self.reader.is_ready(&mut self.reply, is_whole);
        self.limit_calls()?;
        Ok(is_ready)
    }

    /// Calls that were held are also in the reply once it has ended, so the counts are not added up.
    fn limit_calls(&self) -> Result<(), ProviderError> {
        let counts = [self.reply.calls.len(), self.decoder.held_calls(), self.reader.held_calls()];
        if counts.iter().any(|&count| count > MAX_CALLS) { Err(ProviderError::TooManyCalls) } else { Ok(()) }
    }

    fn take(&mut self, frame: Option<Frame>) -> Result<Flow, ProviderError> {
        if let Some(Frame::Event(value) | Frame::Whole(value)) = &frame {
            error_body::check(value)?;
        }
        match frame {
            Some(Frame::Data(json)) => match self.decoder.only_text(&json) {
                Some(text) => {
                    self.reply.text += &text;
                    Ok(Flow::More)
                }
                None => self.take(Some(Frame::Event(frame::parse(json.as_bytes())?))),
            },
            Some(Frame::Event(event)) => self.decoder.event(&event, &mut self.reply),
            Some(Frame::Whole(body)) => self.decoder.whole(&body, &mut self.reply).map(|()| Flow::End),
            Some(Frame::Done) => {
                self.decoder.done(&mut self.reply);
                Ok(Flow::End)
            }
            None => Ok(Flow::End),
        }
    }

    /// Text that has arrived together is relayed together. Anything else waits until that has been passed on.
    fn take_waiting_text(&mut self) {
        while let Some(frame) = self.frames.as_mut().and_then(|frames| frames.next().now_or_never()) {
            let text = if let Some(Ok(Frame::Data(json))) = &frame { self.decoder.only_text(json) } else { None };
            let Some(text) = text else {
                self.ahead = Some(frame);
                return;
            };
            self.reply.text += &text;
        }
    }

    fn end(&mut self) -> Result<(), ProviderError> {
        let items = self.decoder.finish(&mut self.reply);
        // First, as each id is compared with all before it.
        self.limit_calls()?;
        self.reply.native = items.map(|items| Native { maker: self.maker.clone(), items });
        for index in 0..self.reply.calls.len() {
            let (earlier, rest) = self.reply.calls.split_at_mut(index);
            if rest[0].id.is_empty() || earlier.iter().any(|call| call.id == rest[0].id) {
                rest[0].id = domain::call_id();
            }
        }
        if let Some(frames) = self.frames.take() {
            tokio::spawn(tokio::time::timeout(
                LINGER,
                frames.take_while(|frame| std::future::ready(frame.is_ok())).count(),
            ));
        }
        Ok(())
    }
}
