//! The answers of jobs and detached runs.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};

use super::{
    Durability, Store, StoreError, Unwritten,
    column::{from_json, status, time, to_json},
};
use crate::domain::RunStatus;

const PAGE_ITEMS: u32 = 16;

#[derive(Clone, Debug, Default)]
pub struct InboxItem {
    pub time: Timestamp,
    pub job: Option<String>,
    pub run: String,
    pub conversation: Option<String>,
    pub prompt: String,
    pub answer: String,
    pub status: RunStatus,
    pub notes: Vec<String>,
    pub error: Option<String>,
}

impl Store {
    /// Records that this run owes the inbox an item.
    pub async fn expect_item(&self, run: String, prompt: String) -> Result<(), StoreError> {
        self.call(move |db| db.execute("INSERT INTO inbox_promised VALUES (?1, ?2)", [run, prompt]).map(drop)).await
    }

    /// The runs that owe an item, each with its prompt.
    pub async fn expected_items(&self) -> Result<Vec<(String, String)>, StoreError> {
        const OWED: &str = "SELECT run, prompt FROM inbox_promised ORDER BY rowid";
        self.call(|db| db.prepare(OWED)?.query_map([], |row| row.try_into())?.collect()).await
    }

    /// Returns its id.
    pub async fn add_item(&self, item: InboxItem) -> Result<i64, Unwritten<i64>> {
        let added = self.keep(item.run.clone(), Durability::Synced, move |db| {
            let InboxItem { time, job, run, conversation, prompt, answer, status, notes, error } = &item;
            let (time, status, notes) = (time.as_millisecond(), status.to_string(), to_json(notes)?);
            db.execute("DELETE FROM inbox_promised WHERE run = ?1", [run])?;
            db.prepare(
                "INSERT INTO inbox (time, job, run, conversation, prompt, answer, status, notes, error)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
            )?
            .insert(params![time, job, run, conversation, prompt, answer, status, notes, error])
        });
        added.await
    }

    pub async fn note_on_item(&self, id: i64, note: String) -> Result<(), StoreError> {
        let sql = "UPDATE inbox SET notes = json_insert(notes, '$[#]', ?2) WHERE id = ?1";
        let noted = self.keep(String::new(), Durability::Synced, move |db| db.execute(sql, params![id, note]));
        noted.await.map(drop).map_err(|unwritten| unwritten.error)
    }

    /// The next few items after the id `after`, oldest first, each with its id.
    pub async fn inbox_page(&self, after: i64, read_too: bool) -> Result<Vec<(i64, InboxItem)>, StoreError> {
        self.call(move |db| {
            let mut statement = db
                .prepare_cached("SELECT * FROM inbox WHERE id > ?1 AND (?2 OR read_at IS NULL) ORDER BY id LIMIT ?3")?;
            statement.query_map(params![after, read_too, PAGE_ITEMS], |row| Ok((row.get("id")?, item(row)?)))?.collect()
        })
        .await
    }

    pub async fn item_of_run(&self, run: String) -> Result<Option<InboxItem>, StoreError> {
        self.call(move |db| db.query_row("SELECT * FROM inbox WHERE run = ?1 ORDER BY id", [run], item).optional())
            .await
    }

    pub async fn mark_read(&self, ids: Vec<i64>) -> Result<(), StoreError> {
        const MARK: &str =
            "UPDATE inbox SET read_at = coalesce(read_at, ?2) WHERE id IN (SELECT value FROM json_each(?1))";
        self.call(move |db| db.execute(MARK, params![to_json(&ids)?, Timestamp::now().as_millisecond()]).map(drop))
            .await
    }

    /// The newest unread item's id and how many are unread, if any is.
    pub async fn unread(&self) -> Result<Option<(i64, i64)>, StoreError> {
        self.call(|db| {
            db.query_row("SELECT max(id), count(*) FROM inbox WHERE read_at IS NULL", [], |row| {
                Ok(row.get::<_, Option<i64>>(0)?.zip(Some(row.get(1)?)))
            })
        })
        .await
    }
}

fn item(row: &Row) -> rusqlite::Result<InboxItem> {
    Ok(InboxItem {
        time: time(row, "time")?,
        job: row.get("job")?,
        run: row.get("run")?,
        conversation: row.get("conversation")?,
        prompt: row.get("prompt")?,
        answer: row.get("answer")?,
        status: status(row)?,
        notes: from_json(row, "notes").unwrap_or_else(|_| vec!["the notes of this item are damaged".into()]),
        error: row.get("error")?,
    })
}
