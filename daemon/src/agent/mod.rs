//! One run: a question, the tool loop and the stored turn. It emits events and knows nothing of terminals or gRPC.

mod attempt;
mod calls;
mod choose;
pub mod discover;
mod event;
mod failure;
mod host;
mod housekeeping;
mod inbox;
mod instructions;
mod judge;
mod keys;
mod listen;
mod live;
mod mcp;
mod memory;
mod notify;
mod prompted;
mod question;
mod run;
mod schema;
mod shutdown;
mod strict;
mod transcript;
mod turn;
mod unattended;
mod untrusted;

use ash_shared::home::Home;
pub use choose::Chosen;
pub use event::{Approval, Event, Events, Finished, Permission, ToolReport};
pub use failure::{Failure, Severity};
pub use host::{Author, Scheduling};
pub use live::{LiveRun, RunKind};
pub use run::run;
pub use schema::Schema;
pub use shutdown::Shutdown;
pub use transcript::{Ended, Ending, Follower, Replayed};

use crate::{
    config::Caller,
    domain::Effects,
    limit::{Limiter, Priority},
    net::Http,
    store::Store,
};

/// What all runs share.
pub struct Services {
    pub home: Home,
    pub store: Store,
    pub http: Http,
    pub mcp: crate::mcp::Servers,
    pub shutdown: Shutdown,
    pub live: live::Registry,
    /// Held while the unread marker is brought up to date.
    marking: tokio::sync::Mutex<()>,
    local: crate::local::Servers,
    limiter: Limiter,
    keys: keys::KeyCache,
    scripts: crate::tool::Scripts,
    /// Set once the scheduler has started.
    pub scheduling: std::sync::OnceLock<std::sync::Arc<dyn Scheduling>>,
    housekeeping: housekeeping::Housekeeping,
}

impl Services {
    pub fn new(home: Home, store: Store) -> Self {
        Self {
            home,
            store,
            http: Http::default(),
            mcp: Default::default(),
            shutdown: Shutdown::default(),
            live: Default::default(),
            marking: Default::default(),
            local: Default::default(),
            limiter: Limiter::default(),
            keys: Default::default(),
            scripts: Default::default(),
            scheduling: Default::default(),
            housekeeping: Default::default(),
        }
    }
}

pub struct Request {
    pub caller: Caller,
    pub prompt: Option<crate::domain::PromptCall>,
    pub words: String,
    pub stdin: Vec<u8>,
    /// Attachments, each with its name.
    pub files: Vec<(String, Vec<u8>)>,
    pub schema: Option<Vec<u8>>,
    pub redact: bool,
    pub priority: Priority,
    pub conversation: Continuation,
    pub model: Option<String>,
    pub system: Option<String>,
    /// Lines to add to the system prompt.
    pub task: Vec<String>,
    pub tools: bool,
    pub grants: Effects,
    pub save: bool,
    pub dry_run: bool,
    pub lineage: Lineage,
}

/// Where a request came from, if not straight from the user.
#[derive(Default)]
pub struct Lineage {
    pub job: Option<String>,
    /// Present if a model wrote the words.
    pub inherited: Option<crate::domain::Inherited>,
}

impl Request {
    /// An empty question in a fresh conversation.
    pub fn new(caller: Caller) -> Self {
        Self {
            caller,
            prompt: None,
            words: String::new(),
            stdin: Vec::new(),
            files: Vec::new(),
            schema: None,
            redact: true,
            priority: Priority::Typed,
            conversation: Continuation::Fresh,
            model: None,
            system: None,
            task: Vec::new(),
            tools: true,
            grants: Effects::new(),
            save: true,
            dry_run: false,
            lineage: Lineage::default(),
        }
    }

    /// Its words, for a list of runs.
    pub fn label(&self) -> String {
        crate::mask::Masker::default().unless(!self.redact).words(&self.words).text
    }
}

/// Which conversation a question belongs to.
pub enum Continuation {
    /// The calling shell's, else a fresh one.
    Session,
    /// The calling shell's, else the latest.
    Resume,
    Named(String),
    Fresh,
    /// A sub-agent's, with this id.
    Child(String),
}
