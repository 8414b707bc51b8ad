//! The record of tool calls: a SHA-256 hash chain.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{
    Store, StoreError,
    column::{limit, time},
    prune::BATCH,
};

/// All text, as the hash covers the words that were stored, whatever they are.
#[derive(Clone, Debug)]
pub struct AuditEntry {
    pub run: String,
    pub conversation: String,
    /// The model's id for the call. Rows from format 6 have none.
    pub call_id: Option<String>,
    pub tool: String,
    pub call: String,
    /// Joined by commas.
    pub effects: String,
    pub decision: String,
    pub detail: String,
}

pub struct AuditRow {
    pub id: i64,
    pub time: Timestamp,
    /// "decision", written before anything runs, or "outcome".
    pub stage: String,
    pub entry: AuditEntry,
    pub hash: String,
}

pub enum Chain {
    Whole {
        rows: i64,
        /// How many rows came before these.
        pruned: i64,
        head: String,
    },
    Edited(i64),
    Missing(i64),
    /// The record of where the chain starts and ends does not agree with its rows.
    EndsEdited,
}

#[derive(PartialEq)]
struct Link {
    id: i64,
    hash: String,
}

impl Link {
    fn next(&self, time: Timestamp, stage: &str, entry: &AuditEntry) -> Self {
        let AuditEntry { run, conversation, call_id, tool, call, effects, decision, detail } = entry;
        let id = self.id + 1;
        let mut fields = serde_json::json!([
            self.hash,
            id,
            time.as_millisecond(),
            run,
            conversation,
            stage,
            tool,
            call,
            effects,
            decision,
            detail
        ]);
        if let (Some(fields), Some(call_id)) = (fields.as_array_mut(), call_id) {
            fields.push(call_id.as_str().into());
        }
        Self { id, hash: ash_shared::sha256(fields.to_string()) }
    }
}

impl Store {
    /// The newest rows, oldest first.
    pub async fn audit(&self, most: u32) -> Result<Vec<AuditRow>, StoreError> {
        const NEWEST: &str = "SELECT * FROM (SELECT * FROM audit ORDER BY id DESC LIMIT ?1) ORDER BY id";
        self.call(move |db| db.prepare(NEWEST)?.query_map([limit(most)], row)?.collect()).await
    }

    pub async fn verify_audit(&self) -> Result<Chain, StoreError> {
        self.call(|db| {
            let Some((mut link, head)) = ends(db).optional()? else { return Ok(Chain::EndsEdited) };
            let base = link.id;
            for stored in db.prepare("SELECT * FROM audit ORDER BY id")?.query_map([], row)? {
                let stored = stored?;
                link = link.next(stored.time, &stored.stage, &stored.entry);
                if stored.id > link.id {
                    return Ok(Chain::Missing(link.id));
                }
                if stored.id < link.id || stored.hash != link.hash {
                    return Ok(Chain::Edited(stored.id));
                }
            }
            Ok(match link {
                _ if link.id < head.id => Chain::Missing(link.id + 1),
                _ if link != head => Chain::EndsEdited,
                Link { id, hash } => Chain::Whole { rows: id - base, pruned: base, head: hash },
            })
        })
        .await
    }

    /// Removes a few of the oldest rows from before `cutoff`, and starts the chain after them. Returns how many.
    /// It stops at a break in the chain, or pruning would destroy the evidence.
    pub async fn prune_audit(&self, cutoff: Timestamp) -> Result<usize, StoreError> {
        self.call(move |db| {
            let transaction = db.transaction()?;
            let Some((mut base, _)) = ends(&transaction).optional()? else { return Ok(0) };
            let first = base.id + 1;
            for stored in transaction.prepare("SELECT * FROM audit ORDER BY id LIMIT ?1")?.query_map([BATCH], row)? {
                let AuditRow { id, time, stage, entry, hash } = stored?;
                let link = Link { id, hash };
                if time >= cutoff || link != base.next(time, &stage, &entry) {
                    break;
                }
                base = link;
            }
            let removed = transaction.execute("DELETE FROM audit WHERE id BETWEEN ?1 AND ?2", [first, base.id])?;
            if removed > 0 {
                transaction
                    .execute("UPDATE audit_ends SET base_id = ?1, base_hash = ?2", params![base.id, base.hash])?;
            }
            transaction.commit().map(|()| removed)
        })
        .await
    }
}

/// Adds a decision. Returns its row.
pub(super) fn append(db: &Connection, time: Timestamp, entry: &AuditEntry) -> rusqlite::Result<i64> {
    add_link(db, time, "decision", entry)
}

/// Adds the outcome of the open call of this run at `position`, or of them all.
pub(super) fn close_calls(
    db: &Connection,
    time: Timestamp,
    run: &str,
    position: Option<u32>,
    detail: &str,
) -> rusqlite::Result<()> {
    let mut decisions: Vec<i64> = db
        .prepare_cached(
            "DELETE FROM open_calls WHERE run = ?1 AND position = coalesce(?2, position) RETURNING decision",
        )?
        .query_map((run, position), |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    decisions.sort_unstable();
    for id in decisions {
        if let Some(decided) =
            db.prepare_cached("SELECT * FROM audit WHERE id = ?1")?.query_row([id], row).optional()?
        {
            add_link(db, time, "outcome", &AuditEntry { detail: detail.into(), ..decided.entry })?;
        }
    }
    Ok(())
}

fn add_link(db: &Connection, time: Timestamp, stage: &str, entry: &AuditEntry) -> rusqlite::Result<i64> {
    let Link { id, hash } = ends(db)?.1.next(time, stage, entry);
    let (time, AuditEntry { run, conversation, call_id, tool, call, effects, decision, detail }) =
        (time.as_millisecond(), entry);
    db.prepare_cached("INSERT INTO audit VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)")?
        .execute(params![id, time, run, conversation, stage, tool, call, effects, decision, detail, hash, call_id])?;
    db.prepare_cached("UPDATE audit_ends SET head_id = ?1, head_hash = ?2")?.execute(params![id, hash])?;
    Ok(id)
}

fn ends(db: &Connection) -> rusqlite::Result<(Link, Link)> {
    let link = |row: &Row, at| Ok::<_, rusqlite::Error>(Link { id: row.get(at)?, hash: row.get(at + 1)? });
    db.prepare_cached("SELECT * FROM audit_ends")?.query_row([], |row| Ok((link(row, 0)?, link(row, 2)?)))
}

fn row(row: &Row) -> rusqlite::Result<AuditRow> {
    let entry = AuditEntry {
        run: row.get("run")?,
        conversation: row.get("conversation")?,
        call_id: row.get("call_id")?,
        tool: row.get("tool")?,
        call: row.get("call")?,
        effects: row.get("effects")?,
        decision: row.get("decision")?,
        detail: row.get("detail")?,
    };
    Ok(AuditRow {
        id: row.get("id")?,
        time: time(row, "time")?,
        stage: row.get("stage")?,
        entry,
        hash: row.get("hash")?,
    })
}
