//! Structured logs. Prompts, answers, arguments and output appear in them only as a [`Payload`].

mod journal;
mod json_layer;
mod request;
mod rotating;
mod writer;

use std::{fmt, io};

use ash_shared::{home::Home, private};
use journal::Journal;
use json_layer::JsonLayer;
pub use request::{RequestLog, request_id};
use rotating::RotatingFile;
use tracing_subscriber::{filter, layer::SubscriberExt};
use writer::{FILE, Writer};

pub const DEFAULT_MAX_BYTES: u64 = 1 << 20;

/// Logs an event. The second argument is the `eid`, which no other call site may share.
macro_rules! log {
    ($level:ident, $eid:literal $(, $($fields:tt)+)?) => {
        tracing::$level!(eid = $eid, request_id = $crate::log::request_id() $(, $($fields)+)?)
    };
}

/// Private text as a log may show it: its length and SHA-256.
pub struct Payload<'a>(pub &'a str);

impl fmt::Display for Payload<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} bytes, sha256:{}", self.0.len(), ash_shared::sha256(self.0))
    }
}

/// A request's routine lines reach the file a moment late, unless this is called.
pub fn hurry() {
    FILE.get().inspect(|file| file.hurry());
}

/// Dropping it waits until all that has been logged is written.
pub struct Logging;

impl Drop for Logging {
    fn drop(&mut self) {
        FILE.get().inspect(|file| file.flush());
    }
}

/// Logs to a rotated file, and to the journal too when systemd started the daemon. So the file is current whoever
/// started it, even for a user who may not read the journal.
pub fn start(home: &Home) -> io::Result<Logging> {
    private::create_folder(&home.join("logs"))?;
    let _ = FILE.set(Writer::start(RotatingFile::open(home.log(), DEFAULT_MAX_BYTES)?)?);
    // Libraries' events may quote headers or bodies, so only ash's own are kept.
    let own = filter::Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::INFO);
    let subscriber = tracing_subscriber::registry().with(JsonLayer { journal: Journal::open() }).with(own);
    tracing::subscriber::set_global_default(subscriber).map_err(io::Error::other)?;
    // A panic's message may quote the text that caused it.
    std::panic::set_hook(Box::new(|panic| {
        log!(error, "daemon.panic", at = panic.location().map(ToString::to_string));
    }));
    Ok(Logging)
}
