//! Structured logs. Prompts, answers, arguments and output appear in them only as a [`Payload`].

mod json_layer;
mod rotating;
mod writer;

use std::{
    fmt, io,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use ash_shared::{home::Home, private};
use rotating::RotatingFile;
use tokio::task::block_in_place;
use tracing_subscriber::{Layer, filter, layer::SubscriberExt};
use writer::Writer;

pub const DEFAULT_MAX_BYTES: u64 = 1 << 20;

/// Logs an event. The second argument is the `eid`, which no other call site may share.
macro_rules! log {
    ($level:ident, $eid:literal $(, $($fields:tt)+)?) => {
        tracing::$level!(eid = $eid, request_id = $crate::log::request_id() $(, $($fields)+)?)
    };
}

/// Unset under journald.
static FILE: OnceLock<Writer> = OnceLock::new();

tokio::task_local! {
    static REQUEST: Arc<RequestLog>;
}

/// One request's identity in the log, and where its caller wants a copy of its lines.
pub struct RequestLog {
    id: String,
    copy: Mutex<Option<Copy>>,
}

enum Copy {
    File(RotatingFile),
    Held(Vec<String>),
}

impl RequestLog {
    pub fn new(id: String) -> Arc<Self> {
        Arc::new(Self { id, copy: Mutex::default() })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// Lines logged while `work` runs belong to this request.
    pub fn scope<F: Future>(self: &Arc<Self>, work: F) -> impl Future<Output = F::Output> + use<F> {
        REQUEST.scope(self.clone(), work)
    }

    /// Copies further lines to `file`, or else holds them for [`Self::take_lines`].
    pub fn copy_to(&self, file: Option<PathBuf>, max_bytes: u64) -> io::Result<()> {
        let copy = match file {
            Some(path) => Copy::File(RotatingFile::open(path, max_bytes)?),
            None => Copy::Held(Vec::new()),
        };
        *self.copy() = Some(copy);
        Ok(())
    }

    pub fn take_lines(&self) -> Vec<String> {
        match &mut *self.copy() {
            Some(Copy::Held(lines)) => std::mem::take(lines),
            _ => Vec::new(),
        }
    }

    fn record(&self, line: &str) {
        match &mut *self.copy() {
            Some(Copy::File(file)) => block_in_place(|| file.append(line)),
            Some(Copy::Held(lines)) => lines.push(line.into()),
            None => {}
        }
    }

    fn copy(&self) -> std::sync::MutexGuard<'_, Option<Copy>> {
        self.copy.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn request_id() -> String {
    REQUEST.try_with(|request| request.id.clone()).unwrap_or_else(|_| "daemon".into())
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

/// Logs to journald when systemd started the daemon, else to a rotated file.
pub fn start(home: &Home) -> io::Result<Logging> {
    let journal = std::env::var_os("JOURNAL_STREAM").and_then(|_| tracing_journald::layer().ok());
    if journal.is_none() {
        private::create_folder(&home.join("logs"))?;
        let _ = FILE.set(Writer::start(RotatingFile::open(home.log(), DEFAULT_MAX_BYTES)?)?);
    }
    // Libraries' events may quote headers or bodies, so only ash's own are kept.
    let own = filter::Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::INFO);
    let journal = journal.map(|layer| layer.with_field_prefix(None));
    let subscriber = tracing_subscriber::registry().with(json_layer::JsonLayer.and_then(journal)).with(own);
    tracing::subscriber::set_global_default(subscriber).map_err(io::Error::other)?;
    // A panic's message may quote the text that caused it.
    std::panic::set_hook(Box::new(|panic| {
        log!(error, "daemon.panic", at = panic.location().map(ToString::to_string));
    }));
    Ok(Logging)
}
