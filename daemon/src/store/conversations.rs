//! Finding, reading and removing conversations.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row};

use super::{
    Durability, InUse, Store, StoreError,
    column::{limit, time},
    steps,
};
use crate::domain::{Consent, Finish, Step, Turn};

/// How long one commit goes on removing turns. Questions are served in between.
const REMOVAL_TIME: Duration = Duration::from_millis(10);

#[derive(Clone, Debug)]
pub struct Conversation {
    pub id: String,
    pub name: Option<String>,
    pub title: String,
    pub created: Timestamp,
    /// When its last question was asked, or answered if a job ran meanwhile.
    pub updated: Timestamp,
    pub tainted: bool,
    pub turn_count: u32,
}

/// What a new turn needs of its conversation.
pub struct Recalled {
    pub conversation: Conversation,
    pub consents: Vec<Consent>,
    /// The newest, oldest first.
    pub turns: Vec<Turn>,
    pub in_use: InUse,
}

#[derive(Clone, Debug)]
pub enum Selector {
    /// An id, else a name, else a session.
    Named(String),
    /// A session, else a name or an id.
    Session(String),
    Latest,
}

const SELECT: &str = "SELECT * FROM conversations";
const BY_ID: &str = "WHERE id = ?1";
const BY_NAME: &str = "WHERE name = ?1";
const BY_SESSION: &str = "WHERE id = (SELECT conversation FROM sessions WHERE id = ?1)";

impl Store {
    /// The first conversation that a selector finds, with enough turns to fill `max_messages`.
    pub async fn recall(&self, selectors: Vec<Selector>, max_messages: usize) -> Result<Option<Recalled>, StoreError> {
        let store = self.clone();
        self.call(move |db| {
            let found = selectors.iter().find_map(|selector| find(db, selector).transpose()).transpose()?;
            let Some(conversation) = found else { return Ok(None) };
            let id = &conversation.id;
            let (consents, turns) = (consents(db, id)?, newest_turns(db, id, Some(max_messages))?);
            Ok(Some(Recalled { in_use: store.mark_in_use(id), conversation, consents, turns }))
        })
        .await
    }

    /// With all its turns, oldest first.
    pub async fn conversation(&self, selector: Selector) -> Result<Option<(Conversation, Vec<Turn>)>, StoreError> {
        self.call(move |db| {
            let Some(conversation) = find(db, &selector)? else { return Ok(None) };
            let turns = newest_turns(db, &conversation.id, None)?;
            Ok(Some((conversation, turns)))
        })
        .await
    }

    pub async fn conversations(&self, most: u32) -> Result<Vec<Conversation>, StoreError> {
        self.call(move |db| {
            db.prepare_cached(&format!("{SELECT} ORDER BY updated DESC LIMIT ?1"))?
                .query_map([limit(most)], conversation)?
                .collect()
        })
        .await
    }

    /// Returns what was removed. Its text is overwritten in the file, not merely unlinked.
    pub async fn remove_conversation(&self, selector: Selector) -> Result<Option<Conversation>, StoreError> {
        let Some(found) = self.call(move |db| find(db, &selector)).await? else { return Ok(None) };
        let remove_some =
            |id: String| self.submit(move |database| database.commit(Durability::Synced, |db| remove_oldest(db, &id)));
        while !remove_some(found.id.clone()).await?? {}
        self.checkpoint().await?;
        Ok(Some(found))
    }
}

/// Returns whether the conversation has gone.
fn remove_oldest(db: &Connection, id: &str) -> rusqlite::Result<bool> {
    let mut oldest = db.prepare_cached(
        "DELETE FROM steps WHERE conversation = ?1 AND turn = (SELECT min(turn) FROM steps WHERE conversation = ?1)",
    )?;
    let (began, mut removed) = (Instant::now(), 0);
    while oldest.execute([id])? > 0 {
        removed += 1;
        if began.elapsed() > REMOVAL_TIME {
            db.execute("UPDATE conversations SET turn_count = max(turn_count - ?2, 0) WHERE id = ?1", (id, removed))?;
            return Ok(false);
        }
    }
    db.execute("DELETE FROM conversations WHERE id = ?1", [id]).map(|_| true)
}

fn find(db: &Connection, selector: &Selector) -> rusqlite::Result<Option<Conversation>> {
    let (key, filters) = match selector {
        Selector::Named(key) => (key, [BY_ID, BY_NAME, BY_SESSION]),
        Selector::Session(key) => (key, [BY_SESSION, BY_NAME, BY_ID]),
        Selector::Latest => {
            return db
                .prepare_cached(&format!("{SELECT} ORDER BY updated DESC LIMIT 1"))?
                .query_row([], conversation)
                .optional();
        }
    };
    let lookup = |filter| db.prepare_cached(&format!("{SELECT} {filter}"))?.query_row([key], conversation).optional();
    filters.into_iter().find_map(|filter| lookup(filter).transpose()).transpose()
}

/// One that cannot be read allows nothing.
fn consents(db: &Connection, id: &str) -> rusqlite::Result<Vec<Consent>> {
    let mut statement = db.prepare_cached(
        "SELECT * FROM steps INDEXED BY consents_by_conversation WHERE conversation = ?1 AND kind = 'consent'",
    )?;
    let consent = |row: &Row| Ok(if let Step::Consent(consent) = steps::decode(row)? { Some(consent) } else { None });
    statement.query_map([id], consent)?.filter_map(Result::transpose).collect()
}

/// Oldest first. Given a limit, it stops once the ended ones hold `max_messages`, but never before the first of them, or at the
/// turn that a summary reaches.
fn newest_turns(db: &Connection, id: &str, max_messages: Option<usize>) -> rusqlite::Result<Vec<Turn>> {
    let mut ids = db.prepare_cached("SELECT DISTINCT turn FROM steps WHERE conversation = ?1 ORDER BY turn DESC")?;
    let (mut turns, mut messages, mut summarised) = (Vec::new(), 0, None);
    for turn_id in ids.query_map([id], |row| row.get(0))? {
        let turn = turn(db, id, turn_id?)?;
        if !matches!(turn.finish(), Finish::Running | Finish::Damaged) {
            messages += turn.message_count();
            // Of two that reach as far, the later was made with more turns ended.
            summarised = summarised
                .max(turn.summary().map(|(reach, it)| (reach, it.missed.iter().fold(reach.turn, |a, &b| a.min(b)))));
        }
        let is_last = max_messages
            .is_some_and(|most| messages >= most.max(1) || summarised.is_some_and(|(_, oldest)| turn.id <= oldest));
        turns.push(turn);
        if is_last {
            break;
        }
    }
    turns.reverse();
    Ok(turns)
}

fn turn(db: &Connection, conversation: &str, id: i64) -> rusqlite::Result<Turn> {
    let mut statement = db.prepare_cached("SELECT * FROM steps WHERE conversation = ?1 AND turn = ?2 ORDER BY id")?;
    let rows = statement.query_map((conversation, id), |row| Ok((time(row, "time").ok(), steps::decode(row)?)))?;
    let (times, steps): (Vec<_>, _) = rows.collect::<Result<_, _>>()?;
    Ok(Turn { id, started: times.into_iter().flatten().next().unwrap_or_default(), steps })
}

fn conversation(row: &Row) -> rusqlite::Result<Conversation> {
    Ok(Conversation {
        id: row.get("id")?,
        name: row.get("name")?,
        title: row.get("title")?,
        created: time(row, "created")?,
        updated: time(row, "updated")?,
        tainted: row.get("tainted")?,
        turn_count: row.get("turn_count")?,
    })
}
