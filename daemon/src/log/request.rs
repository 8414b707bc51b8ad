//! The lines that belong to one request.

use std::{
    io,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use tokio::task::block_in_place;

use super::rotating::RotatingFile;

tokio::task_local! {
    pub(super) static REQUEST: Arc<RequestLog>;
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

    pub(super) fn record(&self, line: &str) {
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
