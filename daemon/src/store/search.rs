//! Full-text search of questions and answers.

use jiff::Timestamp;
use rusqlite::{Connection, params};

use super::{Store, StoreError, from_json, limit, time};
use crate::domain::Message;

/// Turns indexed in one go. Questions are served between batches.
const BATCH: usize = 500;

pub struct SearchHit {
    pub conversation: String,
    pub name: Option<String>,
    pub time: Timestamp,
    pub excerpt: String,
}

impl Store {
    /// Turns in which each of the words begins some word, newest first.
    pub async fn search(&self, words: &str, most: u32) -> Result<Vec<SearchHit>, StoreError> {
        while self.call(index_batch).await? == BATCH {}
        // Quoted, so that nothing the user types is query syntax.
        let terms =
            words.split(|c: char| c.is_whitespace() || c == '\0').filter(|word| word.contains(char::is_alphanumeric));
        let query = terms.map(|word| format!("\"{}\"*", word.replace('"', "\"\""))).collect::<Vec<_>>().join(" ");
        if query.is_empty() {
            return Ok(Vec::new());
        }
        self.call(move |db| {
            let mut statement = db.prepare_cached(
                "SELECT c.id, c.name, t.started, snippet(turn_text, 0, '', '', '…', 12) AS excerpt
                 FROM turn_text JOIN turns t ON t.id = turn_text.rowid JOIN conversations c ON c.id = t.conversation
                 WHERE turn_text MATCH ?1 ORDER BY turn_text.rowid DESC LIMIT ?2",
            )?;
            let hits = statement.query_map(params![query, limit(most)], |row| {
                let excerpt = row.get::<_, String>("excerpt")?.split_whitespace().collect::<Vec<_>>().join(" ");
                Ok(SearchHit {
                    conversation: row.get("id")?,
                    name: row.get("name")?,
                    time: time(row, "started")?,
                    excerpt: ash_shared::terminal_text::shorten(&excerpt, 200),
                })
            })?;
            hits.collect()
        })
        .await
    }
}

fn index_batch(db: &mut Connection) -> rusqlite::Result<usize> {
    let transaction = db.transaction()?;
    let mut indexed = 0;
    {
        let last: i64 =
            transaction.query_row("SELECT coalesce(max(id), 0) FROM turn_text_docsize", [], |row| row.get(0))?;
        let mut unindexed =
            transaction.prepare_cached("SELECT id, messages FROM turns WHERE id > ?1 ORDER BY id LIMIT ?2")?;
        let mut insert = transaction.prepare_cached("INSERT INTO turn_text (rowid, text) VALUES (?1, ?2)")?;
        let mut rows = unindexed.query(params![last, BATCH as i64])?;
        while let Some(row) = rows.next()? {
            let messages: Vec<Message> = from_json(row, "messages")?;
            let said = messages.iter().filter(|message| !matches!(message, Message::Tool(_))).map(Message::text);
            indexed += insert.execute(params![row.get::<_, i64>("id")?, said.collect::<Vec<_>>().join("\n")])?;
        }
    }
    transaction.commit()?;
    Ok(indexed)
}
