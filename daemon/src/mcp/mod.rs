//! The MCP client. Servers start on first use and stay warm, one for each project, configuration and environment.

mod catalogue;
mod connection;
mod error;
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
pub use error::Unavailable;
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
        let (server, key, launch) = prepare(name, settings, http)?;
        ready(&self.slot(key, name, server, launch)).await
    }

    /// Starts nothing, and sends nothing.
    pub fn running(&self, name: &str, settings: &Settings, http: &Http) -> Result<Arc<Connection>, Unavailable> {
        let (_, key, _) = prepare(name, settings, http)?;
        self.slots().get(&key).and_then(|slot| slot.serving()).ok_or(Unavailable::NotRunning)
    }

    /// A sandbox cannot close a file that it has opened. So a server that is older than a secret is started afresh.
    pub async fn call(&self, call: McpCall, settings: &Settings, http: &Http) -> Result<Answer, Unavailable> {
        let (server, key, mut launch) = prepare(&call.server, settings, http)?;
        let secrets = block_in_place(|| launch.find_secrets());
        let mut is_restarted = false;
        self.slots().retain(|other, slot| {
            let is_outdated = *other == key && slot.may_read_any(&secrets);
            is_restarted |= is_outdated;
            !is_outdated
        });
        let connection = ready(&self.slot(key, &call.server, server, launch)).await?;
        let mut answer =
            connection.call(call.tool, call.arguments, settings.tools.timeout).await.map_err(Unavailable::Failed)?;
        if is_restarted {
            answer.text += "\n[The server was restarted before this call, to hide a new secret file from it.]";
        }
        Ok(answer)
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

/// With the key of its slot.
fn prepare<'a>(
    name: &str,
    settings: &'a Settings,
    http: &Http,
) -> Result<(&'a McpServer, String, Launch), Unavailable> {
    let server = settings.file.mcp.get(name).ok_or_else(|| Unavailable::Refused("it is not configured".into()))?;
    let (key, launch) =
        block_in_place(|| Launch::prepare(name, server, settings, http)).map_err(Unavailable::Refused)?;
    Ok((server, key, launch))
}

async fn ready(slot: &Slot) -> Result<Arc<Connection>, Unavailable> {
    let connection = slot.connection().await?;
    connection.refresh().await.map_err(Unavailable::Failed)?;
    Ok(connection)
}
