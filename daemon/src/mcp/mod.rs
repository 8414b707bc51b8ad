//! The MCP client. Servers start on first use and stay warm, one for each project, configuration and environment.

mod catalogue;
mod connection;
mod launch;
mod metered;
mod slot;
mod trouble;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

pub use catalogue::Catalogue;
pub use connection::{Answer, Connection};
use launch::Launch;
use slot::Slot;
use tokio::task::block_in_place;

use crate::{
    config::{McpServer, Settings},
    net::Http,
    policy::McpCall,
};

/// Beyond this many, the one that has gone unused longest is stopped.
const MAX_RUNNING: usize = 64;

/// Each follows "the MCP server NAME".
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("is still starting")]
    Starting,
    #[error("was not started: {0}")]
    Refused(String),
    #[error("failed: {0}")]
    Failed(String),
}

impl Unavailable {
    pub fn of(&self, server: &str) -> String {
        format!("the MCP server {server} {self}")
    }
}

#[derive(Default)]
pub struct Servers {
    slots: Mutex<HashMap<String, Arc<Slot>>>,
}

impl Servers {
    /// Stops every server that is not configured like this any more.
    pub fn keep_only(&self, configured: &BTreeMap<String, McpServer>) {
        self.slots().retain(|_, slot| configured.get(&slot.name) == Some(&slot.server));
    }

    pub fn stop(&self, name: &str) {
        self.slots().retain(|_, slot| slot.name != name);
    }

    /// Waits a bounded time for it to start.
    pub async fn connect(&self, name: &str, settings: &Settings, http: &Http) -> Result<Arc<Connection>, Unavailable> {
        let server = settings.file.mcp.get(name).ok_or_else(|| Unavailable::Refused("it is not configured".into()))?;
        let (key, launch) =
            block_in_place(|| Launch::prepare(name, server, settings, http)).map_err(Unavailable::Refused)?;
        let connection = self.slot(key, name, server, launch).connection().await?;
        connection.refresh().await.map_err(Unavailable::Failed)?;
        Ok(connection)
    }

    pub async fn call(&self, call: McpCall, settings: &Settings, http: &Http) -> Result<Answer, Unavailable> {
        let connection = self.connect(&call.server, settings, http).await?;
        connection.call(call.tool, call.arguments, settings.tools.timeout).await.map_err(Unavailable::Failed)
    }

    fn slot(&self, key: String, name: &str, server: &McpServer, launch: Launch) -> Arc<Slot> {
        let mut slots = self.slots();
        let failures = match slots.get(&key).map(|slot| (slot, slot.due_for_restart())) {
            Some((slot, None)) => return slot.clone(),
            Some((_, Some(failures))) => failures,
            None => 0,
        };
        let slot = Arc::new(Slot::start(name, server, launch, failures));
        slots.insert(key, slot.clone());
        if slots.len() > MAX_RUNNING
            && let Some(oldest) = slots.iter().min_by_key(|(_, slot)| slot.last_used()).map(|(key, _)| key.clone())
        {
            slots.remove(&oldest);
        }
        slot
    }

    fn slots(&self) -> MutexGuard<'_, HashMap<String, Arc<Slot>>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
