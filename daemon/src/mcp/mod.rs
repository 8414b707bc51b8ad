//! The MCP client. Servers start on first use and stay warm, one for each project, configuration and environment.

mod answer;
mod call;
mod catalogue;
mod connection;
mod error;
mod http;
mod launch;
mod listing;
mod metered;
pub mod oauth;
mod request;
mod session;
mod slot;
mod trouble;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

pub use answer::{Answer, Image};
pub use catalogue::Catalogue;
pub use connection::Connection;
pub use error::Unavailable;
use launch::Launch;
use slot::{Life, Past, Patience, Slot};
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
    /// Those of the slots, and of the servers that are still stopping.
    lives: Mutex<Vec<Life>>,
}

impl Servers {
    /// Stops every server that is not configured like this any more.
    pub fn keep_only(&self, configured: &BTreeMap<String, McpServer>) {
        self.slots().retain(|_, slot| configured.get(&slot.life.name) == Some(&slot.server));
    }

    /// Returns once every copy of it has ended.
    pub async fn stop(&self, name: &str) {
        self.stop_where(|life| life.name == name).await;
    }

    pub async fn stop_all(&self) {
        self.stop_where(|_| true).await;
    }

    async fn stop_where(&self, is_meant: impl Fn(&Life) -> bool) {
        self.slots().retain(|_, slot| !is_meant(&slot.life));
        let meant = Vec::from_iter(self.lives().iter().filter(|life| is_meant(life)).cloned());
        meant.iter().for_each(|life| life.stop.cancel());
        for life in meant {
            life.ended.cancelled().await;
        }
    }

    /// Starts it if need be, and sees that its list of tools is fresh. With `when_slow`, it calls that in place of
    /// giving up on a server that is slow to start.
    pub async fn connect(
        &self,
        name: &str,
        when_slow: Option<&(dyn Fn(&str) + Sync)>,
        settings: &Settings,
        http: &Http,
    ) -> Result<Arc<Connection>, Unavailable> {
        let (server, key, launch) = prepare(name, settings, http)?;
        let slot = self.slot(key, server, launch);
        let connection = match (slot.connection(Patience::Brief).await, when_slow) {
            (Err(Unavailable::Starting), Some(when_slow)) => {
                when_slow(name);
                slot.connection(Patience::Whole).await?
            }
            (connection, _) => connection?,
        };
        connection.refresh().await.map_err(Unavailable::Failed)?;
        Ok(connection)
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
        let connection = self.slot(key, server, launch).connection(Patience::Whole).await?;
        let mut answer =
            connection.call(call.tool, call.arguments, settings.tools.timeout).await.map_err(Unavailable::Failed)?;
        if is_restarted {
            answer.text += "\n[The server was restarted before this call, to hide a new secret file from it.]";
        }
        Ok(answer)
    }

    fn slot(&self, key: String, server: &McpServer, launch: Launch) -> Arc<Slot> {
        let mut slots = self.slots();
        let past = match slots.get(&key).map(|slot| (slot, slot.due_for_restart())) {
            Some((slot, None)) => return slot.clone(),
            Some((slot, Some(past))) => {
                slot.life.stop.cancel();
                past
            }
            None => Past::default(),
        };
        let mut lives = self.lives();
        lives.retain(|life| !life.ended.is_cancelled());
        let leaving = lives.iter().filter(|life| life.name == launch.setup.name && life.stop.is_cancelled());
        let leaving = leaving.cloned().collect();
        let slot = Arc::new(Slot::start(server, launch, past, leaving));
        lives.push(slot.life.clone());
        slots.insert(key, slot.clone());
        if slots.len() > MAX_RUNNING
            && let Some(oldest) = slots.iter().min_by_key(|(_, slot)| slot.last_used()).map(|(key, _)| key.clone())
        {
            slots.remove(&oldest);
        }
        slot
    }

    fn lives(&self) -> MutexGuard<'_, Vec<Life>> {
        self.lives.lock().unwrap_or_else(PoisonError::into_inner)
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
