//! Getting an unattended run's answer to the user: the stored item, the marker that shells read, a notification.

mod notify;

use std::{fs, io};

use ash_shared::{home::Home, private, terminal_text::shorten};
use tokio::sync::Mutex;

use crate::{
    config::Caller,
    store::{InboxItem, Store, StoreError},
};

/// In `ASH_HOME`. It holds the newest unread item's id and how many are unread, and is absent when none is.
const MARKER: &str = "unread";
const PROMPT_CHARS: usize = 2000;

pub fn kept_prompt(prompt: &str) -> String {
    shorten(prompt, PROMPT_CHARS)
}

pub struct Inbox {
    home: Home,
    store: Store,
    /// Held while the marker is brought up to date.
    marking: Mutex<()>,
}

impl Inbox {
    pub fn new(home: Home, store: Store) -> Self {
        Self { home, store, marking: Mutex::default() }
    }

    pub async fn deliver(&self, caller: &Caller, item: InboxItem) -> Result<(), StoreError> {
        let id = self.file(item.clone()).await?;
        self.announce(caller, id, &item).await;
        Ok(())
    }

    pub async fn file(&self, item: InboxItem) -> Result<i64, StoreError> {
        let id = self.store.add_item(item).await?;
        self.update_marker().await;
        Ok(id)
    }

    pub async fn announce(&self, caller: &Caller, id: i64, item: &InboxItem) {
        for fault in notify::send(&self.home, caller, item).await {
            if let Err(error) = self.store.note_on_item(id, fault).await {
                log!(warn, "inbox.note_not_stored", %error);
            }
        }
    }

    pub async fn mark_read(&self, ids: Vec<i64>) -> Result<(), StoreError> {
        self.store.mark_read(ids).await?;
        self.update_marker().await;
        Ok(())
    }

    /// Files as interrupted those of these detached runs that still owe an item.
    pub async fn report_lost(&self, runs: Vec<String>) -> Result<(), StoreError> {
        let filed = self.store.file_lost_runs(runs, "the daemon ended before the answer was complete. Ask again").await;
        self.update_marker().await;
        filed
    }

    async fn update_marker(&self) {
        let (_turn, path) = (self.marking.lock().await, self.home.join(MARKER));
        let update = async {
            let unread = self.store.unread().await.map_err(io::Error::other)?;
            let content = unread.map(|(newest, count)| format!("{newest} {count}\n"));
            let write = move || match content {
                _ if fs::read_to_string(&path).ok() == content => Ok(()),
                Some(content) => private::replace(&path, content.as_bytes()),
                None => fs::remove_file(&path),
            };
            tokio::task::spawn_blocking(write).await?
        };
        if let Err(error) = update.await {
            log!(warn, "inbox.marker_failed", %error);
        }
    }
}
