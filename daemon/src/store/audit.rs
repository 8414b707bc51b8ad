//! The record of tool calls: a SHA-256 hash chain.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::{Store, StoreError, limit, prune::BATCH, time};

#[derive(Clone, Debug, Default)]
pub struct AuditEntry {
    pub run: String,
    pub conversation: String,
    /// "decision", written before anything runs, or "outcome".
    pub stage: String,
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
    fn next(&self, time: Timestamp, entry: &AuditEntry) -> Self {
        let AuditEntry { run, conversation, stage, tool, call, effects, decision, detail } = entry;
        let id = self.id + 1;
        let fields = serde_json::json!([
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
        Self { id, hash: ash_shared::sha256(fields.to_string()) }
    }
}

impl Store {
    /// Durable when this returns.
    pub async fn record(&self, entries: Vec<AuditEntry>) -> Result<(), StoreError> {
        self.call(move |db| {
            let (transaction, now) = (db.transaction()?, Timestamp::now());
            let (_, mut head) = ends(&transaction)?;
            for entry in &entries {
                head = head.next(now, entry);
                let AuditEntry { run, conversation, stage, tool, call, effects, decision, detail } = entry;
                transaction
                    .prepare_cached("INSERT INTO audit VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)")?
                    .execute(params![
                        head.id,
                        now.as_millisecond(),
                        run,
                        conversation,
                        stage,
                        tool,
                        call,
                        effects,
                        decision,
                        detail,
                        head.hash
                    ])?;
            }
            transaction
                .prepare_cached("UPDATE audit_ends SET head_id = ?1, head_hash = ?2")?
                .execute(params![head.id, head.hash])?;
            transaction.commit()
        })
        .await
    }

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
                link = link.next(stored.time, &stored.entry);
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
                let AuditRow { id, time, entry, hash } = stored?;
                let link = Link { id, hash };
                if time >= cutoff || link != base.next(time, &entry) {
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

fn ends(db: &Connection) -> rusqlite::Result<(Link, Link)> {
    let link = |row: &Row, at| Ok::<_, rusqlite::Error>(Link { id: row.get(at)?, hash: row.get(at + 1)? });
    db.prepare_cached("SELECT * FROM audit_ends")?.query_row([], |row| Ok((link(row, 0)?, link(row, 2)?)))
}

fn row(row: &Row) -> rusqlite::Result<AuditRow> {
    let entry = AuditEntry {
        run: row.get("run")?,
        conversation: row.get("conversation")?,
        stage: row.get("stage")?,
        tool: row.get("tool")?,
        call: row.get("call")?,
        effects: row.get("effects")?,
        decision: row.get("decision")?,
        detail: row.get("detail")?,
    };
    Ok(AuditRow { id: row.get("id")?, time: time(row, "time")?, entry, hash: row.get("hash")? })
}
