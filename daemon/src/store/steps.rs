//! Adding to a conversation's log. A step, the taint that it brings and its row in the audit share one commit.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde_json::{Map, Value};

use super::{AuditEntry, Durability, ProviderCall, Store, StoreError, Unwritten, audit, column::time, usage};
use crate::domain::{Fate, Finish, Step};

/// What one run has done since its last commit.
pub struct Commit {
    pub run: String,
    pub time: Timestamp,
    /// Whether the conversation now holds text that the user did not type.
    pub tainted: bool,
    pub records: Vec<Record>,
}

pub enum Record {
    /// Comes before the turn's question.
    Opening(Opening),
    Step(Step),
    /// `position` is the call's place in its reply. A call that is to run stays open until its outcome.
    Decision {
        position: u32,
        entry: AuditEntry,
        runs: bool,
    },
    Outcome {
        position: u32,
        detail: String,
    },
    Spent(ProviderCall),
    /// Makes the conversation the latest again. Comes before the turn's end.
    Latest,
}

/// The conversation that a turn belongs to. One that exists keeps its name and title.
pub struct Opening {
    pub conversation: String,
    /// When it was made, if the turn has read it. Such a one is never made again, nor taken for a namesake.
    pub created: Option<Timestamp>,
    pub name: Option<String>,
    pub title: String,
    pub session: Option<Session>,
}

/// What the question does to the shell with this id.
pub enum Session {
    /// It leaves its conversation, unless a later question was asked there while this one's write was postponed.
    Move(String),
    /// Unless a later question has put it in another conversation meanwhile.
    Join(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Appended {
    All,
    /// The conversation has been removed. Usage and the audit are recorded all the same.
    WithoutSteps,
}

struct OpenTurn {
    conversation: String,
    id: i64,
}

impl Store {
    /// For what has happened. If it cannot be written now, it is postponed.
    pub fn append(
        &self,
        commit: Commit,
        durability: Durability,
    ) -> impl Future<Output = Result<Appended, Unwritten<Appended>>> + use<> {
        self.keep(commit.run.clone(), durability, move |db| write(db, &commit))
    }

    /// For what may happen only once it is on the disk.
    pub async fn append_first(&self, commit: Commit) -> Result<Appended, StoreError> {
        self.submit(move |database| database.write(&commit.run, Durability::Synced, |db| write(db, &commit))).await?
    }

    /// The runs with a turn or a call that has not ended.
    pub async fn unfinished_runs(&self) -> Result<Vec<String>, StoreError> {
        const UNFINISHED: &str = "SELECT run FROM open_turns UNION SELECT run FROM open_calls";
        self.call(|db| db.prepare(UNFINISHED)?.query_map([], |row| row.get(0))?.collect()).await
    }

    /// Ends whatever this run, which died with its daemon, has left open.
    /// `fates` are those of the change sets that such runs left, each with its conversation.
    pub async fn end_lost_run(&self, run: String, fates: Vec<(String, Fate)>) -> Result<(), StoreError> {
        let now = Timestamp::now();
        let ended = self.keep(run.clone(), Durability::Written, move |db| {
            audit::close_calls(db, now, &run, None, "interrupted: the daemon died")?;
            let Some(turn) = open_turn(db, &run)? else { return Ok(()) };
            let started = db.query_row("SELECT time FROM steps WHERE id = ?1", [turn.id], |row| time(row, "time"))?;
            let usage = usage::reported_for(db, &run, started)?;
            for (_, fate) in fates.iter().filter(|(conversation, _)| *conversation == turn.conversation) {
                insert(db, &turn, now, &Step::Changes(fate.clone()))?;
            }
            insert(db, &turn, now, &Step::End { finish: Finish::Interrupted, usage })
        });
        ended.await.map_err(|unwritten| unwritten.error)
    }
}

fn write(db: &Connection, Commit { run, time, tainted, records }: &Commit) -> rusqlite::Result<Appended> {
    let (mut turn, mut appended) = (open_turn(db, run)?, Appended::All);
    for record in records {
        match (record, &turn) {
            (Record::Opening(opening), _) => turn = open(db, *time, opening)?,
            (Record::Step(step), Some(turn)) => {
                insert(db, turn, *time, step)?;
                if matches!(step, Step::Question { .. }) {
                    db.prepare_cached("INSERT INTO open_turns VALUES (?1, ?2)")?.execute((turn.id, run))?;
                }
            }
            (Record::Step(_), None) => appended = Appended::WithoutSteps,
            (Record::Decision { position, entry, runs }, _) => {
                let row = audit::append(db, *time, entry)?;
                if *runs {
                    db.prepare_cached("INSERT INTO open_calls VALUES (?1, ?2, ?3)")?.execute((row, run, position))?;
                }
            }
            (Record::Outcome { position, detail }, _) => audit::close_calls(db, *time, run, Some(*position), detail)?,
            (Record::Spent(call), _) => usage::add(db, *time, run, call)?,
            (Record::Latest, Some(turn)) => make_latest(db, *time, &turn.conversation)?,
            (Record::Latest, None) => {}
        }
    }
    if let Some(turn) = turn.filter(|_| *tainted) {
        db.prepare_cached("UPDATE conversations SET tainted = 1 WHERE id = ?1 AND NOT tainted")?
            .execute([turn.conversation])?;
    }
    Ok(appended)
}

/// `None` if the conversation has been removed.
fn open(db: &Connection, time: Timestamp, opening: &Opening) -> rusqlite::Result<Option<OpenTurn>> {
    let (Opening { conversation, created, name, title, session }, time) = (opening, time.as_millisecond());
    let opened = match created {
        Some(created) => db
            .prepare_cached(
                "UPDATE conversations SET updated = max(updated, ?3), turn_count = turn_count + 1
                 WHERE id = ?1 AND created = ?2",
            )?
            .execute((conversation, created.as_millisecond(), time))?,
        None => db
            .prepare_cached(
                "INSERT INTO conversations (id, name, title, created, updated, tainted, turn_count)
                 VALUES (?1, ?2, ?3, ?4, ?4, 0, 1)
                 ON CONFLICT (id) DO UPDATE SET updated = max(updated, ?4), turn_count = turn_count + 1",
            )?
            .execute((conversation, name, title, time))?,
    };
    if opened == 0 {
        return Ok(None);
    }
    if let Some(session @ (Session::Move(shell) | Session::Join(shell))) = session {
        // A question that is dated in the future comes from a clock that has been set back, and is no later one.
        db.prepare_cached(
            "INSERT INTO sessions VALUES (?1, ?2) ON CONFLICT DO UPDATE SET conversation = ?2
             WHERE ?3 AND NOT EXISTS (
                 SELECT 1 FROM steps WHERE time > ?4 AND time <= ?5
                 AND id = (SELECT max(turn) FROM steps WHERE conversation = sessions.conversation)
             )",
        )?
        .execute((
            shell,
            conversation,
            matches!(session, Session::Move(_)),
            time,
            Timestamp::now().as_millisecond(),
        ))?;
    }
    // The id that the question is about to get.
    let id = db.prepare_cached("SELECT coalesce(max(id), 0) + 1 FROM steps")?.query_row([], |row| row.get(0))?;
    Ok(Some(OpenTurn { conversation: conversation.clone(), id }))
}

/// Writes nothing in the usual case, that it still is.
fn make_latest(db: &Connection, time: Timestamp, conversation: &str) -> rusqlite::Result<()> {
    db.prepare_cached(
        "UPDATE conversations SET updated = max(updated, ?2)
         WHERE id = ?1 AND updated < (SELECT max(updated) FROM conversations)",
    )?
    .execute((conversation, time.as_millisecond()))
    .map(drop)
}

fn open_turn(db: &Connection, run: &str) -> rusqlite::Result<Option<OpenTurn>> {
    db.prepare_cached(
        "SELECT conversation, id FROM open_turns CROSS JOIN steps ON id = open_turns.turn WHERE run = ?1",
    )?
    .query_row([run], |row| Ok(OpenTurn { conversation: row.get(0)?, id: row.get(1)? }))
    .optional()
}

fn insert(db: &Connection, turn: &OpenTurn, time: Timestamp, step: &Step) -> rusqlite::Result<()> {
    let (kind, text, body) = encode(step).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
    db.prepare_cached("INSERT INTO steps VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6)")?.execute(params![
        turn.conversation,
        turn.id,
        time.as_millisecond(),
        kind,
        text,
        body
    ])?;
    if matches!(step, Step::End { .. }) {
        db.prepare_cached("DELETE FROM open_turns WHERE turn = ?1")?.execute([turn.id])?;
    }
    Ok(())
}

/// A step serialises as `{kind: {"text": text, ..body}}`.
fn encode(step: &Step) -> serde_json::Result<(String, String, String)> {
    let Value::Object(tagged) = serde_json::to_value(step)? else { return Err(serde::ser::Error::custom("no kind")) };
    let (kind, mut body) = tagged.into_iter().next().unwrap_or_default();
    let text = body.as_object_mut().and_then(|body| body.shift_remove("text"));
    Ok((kind, text.map_or(Ok(String::new()), serde_json::from_value)?, serde_json::to_string(&body)?))
}

pub(super) fn decode(row: &Row) -> rusqlite::Result<Step> {
    let bytes = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)?.as_bytes()?);
    let (kind, text, body) = (bytes("kind")?, bytes("text")?, bytes("body")?);
    let read = || {
        let mut fields: Map<_, _> = serde_json::from_slice(body).ok()?;
        fields.insert("text".into(), str::from_utf8(text).ok()?.into());
        serde_json::from_value(Map::from_iter([(str::from_utf8(kind).ok()?.into(), fields.into())]).into()).ok()
    };
    Ok(read().unwrap_or_else(|| Step::Damaged { text: String::from_utf8_lossy(&[text, body].join(&b'\n')).into() }))
}
