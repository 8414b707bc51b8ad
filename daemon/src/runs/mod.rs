//! Runs that are going: typed ones, whose client listens, and unattended ones, which end in the inbox.

mod live;
mod transcript;
mod unattended;

use std::sync::Arc;

pub use live::{LiveRun, RunKind, WIND_UP};
pub use transcript::{Ended, Ending, Follower, Replayed};

use crate::{inbox::Inbox, retention::Pruner, shutdown::Shutdown, turn::Services};

pub struct Runs {
    pub live: live::Registry,
    pub shutdown: Shutdown,
    services: Arc<Services>,
    inbox: Arc<Inbox>,
    pub pruner: Arc<Pruner>,
}

impl Runs {
    pub fn new(services: Arc<Services>, inbox: Arc<Inbox>, pruner: Arc<Pruner>, shutdown: Shutdown) -> Self {
        Self { live: live::Registry::default(), shutdown, services, inbox, pruner }
    }
}
