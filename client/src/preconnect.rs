//! Has the daemon connect to the provider while a question is still being typed or piped in.

use std::{
    cell::Cell,
    thread,
    time::{Duration, Instant},
};

use ash_proto::v1::{PreconnectRequest, providers_client::ProvidersClient};
use ash_shared::home::Home;

use crate::{caller, connect, flags::RunFlags};

/// Few servers keep an unused connection for much longer.
const RENEW_AFTER: Duration = Duration::from_secs(45);

/// The default one does nothing.
#[derive(Default)]
pub struct Preconnect {
    /// Empty for the configured one.
    model: Option<String>,
    last: Cell<Option<Instant>>,
}

impl Preconnect {
    pub fn to(model: &str) -> Self {
        Self { model: Some(model.into()), ..Self::default() }
    }

    /// A prompt file may name a model of its own, and no other provider must hear of the question.
    pub fn of(flags: &RunFlags) -> Self {
        Self { model: flags.model.clone().or_else(|| flags.prompt.is_none().then(String::new)), ..Self::default() }
    }

    /// Returns at once, and may be called at every sign of life. Any fault is left for the question to meet and report.
    pub fn nudge(&self) {
        let is_due = self.last.get().is_none_or(|last| last.elapsed() > RENEW_AFTER);
        let Some(model) = self.model.as_ref().filter(|_| is_due).cloned() else { return };
        let request = PreconnectRequest { caller: caller::describe().ok(), model };
        self.last.set(Some(Instant::now()));
        // The caller's own thread is about to block on its input.
        let _ = thread::Builder::new().spawn(move || {
            let (home, runtime) = (Home::locate().ok()?, tokio::runtime::LocalRuntime::new().ok()?);
            let call = async |link| ProvidersClient::new(link).preconnect(request).await;
            runtime.block_on(connect::call_running(&home, call)).ok().map(drop)
        });
    }
}
