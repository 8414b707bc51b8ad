//! Getting an unattended run's answer to the user: the stored item, the marker that shells read, a notification.

mod notify;

use std::{fs, io, sync::Arc};

use ash_shared::{home::Home, private, terminal_text::shorten};
use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::{
    config::Caller,
    domain::RunStatus,
    store::{InboxItem, Store, StoreError, Unwritten},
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

    /// Stores an item. Returns the sending of its notification, which can take seconds, with `notify`'s settings.
    /// If storing it is postponed, so is all the rest.
    pub async fn file(
        self: &Arc<Self>,
        item: InboxItem,
        notify: Option<Caller>,
    ) -> Result<impl Future<Output = ()> + use<>, StoreError> {
        let inbox = self.clone();
        match self.store.add_item(item.clone()).await {
            Ok(id) => {
                self.update_marker().await;
                Ok(async move { inbox.announce(notify, id, &item).await })
            }
            Err(Unwritten { error, later }) => {
                tokio::spawn(async move {
                    if let Ok(id) = later.await {
                        inbox.update_marker().await;
                        inbox.announce(notify, id, &item).await;
                    }
                });
                Err(error)
            }
        }
    }

    async fn announce(&self, caller: Option<Caller>, id: i64, item: &InboxItem) {
        let Some(caller) = caller else { return };
        for fault in notify::send(&self.home, &caller, item).await {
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
    pub async fn report_lost(self: &Arc<Self>, runs: &[String]) -> Result<(), StoreError> {
        let mut filed = Ok(());
        for (run, prompt) in self.store.expected_items().await?.into_iter().filter(|(run, _)| runs.contains(run)) {
            let (time, status) = (Timestamp::now(), RunStatus::Interrupted);
            let error = Some("the daemon ended before the answer was saved. Ask again".into());
            let item = InboxItem { time, run, prompt, status, error, ..InboxItem::default() };
            filed = filed.and(self.file(item, None).await.map(drop));
        }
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
