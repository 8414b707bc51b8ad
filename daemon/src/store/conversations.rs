//! Conversations and their turns. A turn is written whole, in one commit.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Spending, Store, StoreError, from_json, integer, limit, time, to_json, usage};
use crate::domain::{Consent, Message, Usage};

#[derive(Clone, Debug)]
pub struct Conversation {
    pub id: String,
    pub name: Option<String>,
    /// The shell to put in this conversation when it is saved.
    pub session: Option<String>,
    pub title: String,
    pub created: Timestamp,
    pub updated: Timestamp,
    pub tainted: bool,
    pub consent: Consent,
    pub turn_count: u32,
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub started: Timestamp,
    pub model: String,
    pub finish: String,
    pub usage: Usage,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug)]
pub enum Selector {
    /// An id, else a name, else a session.
    Named(String),
    /// A session, else a name or an id.
    Session(String),
    Latest,
}

const SELECT: &str =
    "SELECT *, (SELECT count(*) FROM turns WHERE conversation = c.id) AS turn_count FROM conversations c";
const BY_ID: &str = "WHERE id = ?1";
const BY_NAME: &str = "WHERE name = ?1";
const BY_SESSION: &str = "WHERE id = (SELECT conversation FROM sessions WHERE id = ?1)";

impl Store {
    /// The first conversation that a selector finds, with its newest whole turns up to `max_messages`, oldest first.
    /// The very newest turn is included whatever its size.
    pub async fn conversation(
        &self,
        selectors: Vec<Selector>,
        max_messages: usize,
    ) -> Result<Option<(Conversation, Vec<Turn>)>, StoreError> {
        self.call(move |db| {
            for selector in &selectors {
                if let Some(conversation) = find(db, selector)? {
                    let turns = newest_turns(db, &conversation.id, max_messages)?;
                    return Ok(Some((conversation, turns)));
                }
            }
            Ok(None)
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

    pub async fn save_turn(
        &self,
        conversation: Conversation,
        turn: Turn,
        spending: Spending,
    ) -> Result<(), StoreError> {
        self.call(move |db| {
            let transaction = db.transaction()?;
            let Conversation { id, name, session, title, created, tainted, consent, .. } = conversation;
            transaction
                .prepare_cached(
                    "INSERT INTO conversations (id, name, title, created, updated, tainted, consent)
                     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                     ON CONFLICT (id) DO UPDATE SET updated = ?5, tainted = tainted OR ?6, consent = ?7",
                )?
                .execute(params![
                    id,
                    name,
                    title,
                    created.as_millisecond(),
                    Timestamp::now().as_millisecond(),
                    tainted,
                    to_json(&consent)?
                ])?;
            if let Some(session) = session {
                transaction
                    .prepare_cached(
                        "INSERT INTO sessions VALUES (?1, ?2)
                         ON CONFLICT DO UPDATE SET conversation = ?2 WHERE conversation <> ?2",
                    )?
                    .execute([&session, &id])?;
            }
            usage::add(&transaction, &spending)?;
            let [input, output, cached] = [turn.usage.input, turn.usage.output, turn.usage.cached].map(integer);
            transaction
                .prepare_cached(
                    "INSERT INTO turns
                     (conversation, started, model, finish, input_tokens, output_tokens, cached_tokens, messages)
                     VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                )?
                .execute(params![
                    id,
                    turn.started.as_millisecond(),
                    turn.model,
                    turn.finish,
                    input,
                    output,
                    cached,
                    to_json(&turn.messages)?
                ])?;
            transaction.commit()
        })
        .await
    }

    /// Returns what was removed. Its text is overwritten in the file, not merely unlinked.
    pub async fn remove_conversation(&self, selector: Selector) -> Result<Option<Conversation>, StoreError> {
        let removed = self.call(move |db| {
            let found = find(db, &selector)?;
            if let Some(conversation) = &found {
                db.execute("DELETE FROM conversations WHERE id = ?1", [&conversation.id])?;
            }
            Ok(found)
        });
        let removed = removed.await?;
        self.checkpoint().await?;
        Ok(removed)
    }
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

fn newest_turns(db: &Connection, id: &str, max_messages: usize) -> rusqlite::Result<Vec<Turn>> {
    let mut statement = db.prepare_cached("SELECT * FROM turns WHERE conversation = ?1 ORDER BY id DESC")?;
    let (mut turns, mut messages) = (Vec::new(), 0);
    for turn in statement.query_map([id], turn)? {
        let turn = turn?;
        messages += turn.messages.len();
        if messages > max_messages && !turns.is_empty() {
            break;
        }
        turns.push(turn);
    }
    turns.reverse();
    Ok(turns)
}

fn conversation(row: &Row) -> rusqlite::Result<Conversation> {
    Ok(Conversation {
        id: row.get("id")?,
        name: row.get("name")?,
        session: None,
        title: row.get("title")?,
        created: time(row, "created")?,
        updated: time(row, "updated")?,
        tainted: row.get("tainted")?,
        consent: from_json(row, "consent")?,
        turn_count: row.get("turn_count")?,
    })
}

fn turn(row: &Row) -> rusqlite::Result<Turn> {
    Ok(Turn {
        started: time(row, "started")?,
        model: row.get("model")?,
        finish: row.get("finish")?,
        usage: usage::tokens(row)?,
        messages: from_json(row, "messages")?,
    })
}
