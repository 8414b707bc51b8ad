//! Opening the database and bringing it up to date. Migrations are only ever appended.

use std::{path::Path, time::Duration};

use ash_shared::private;
use rusqlite::{Connection, TransactionBehavior, config::DbConfig};

use super::StoreError;

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/001_history.sql"),
    include_str!("migrations/002_audit.sql"),
    include_str!("migrations/003_usage.sql"),
    include_str!("migrations/004_inbox.sql"),
    include_str!("migrations/005_jobs.sql"),
    include_str!("migrations/006_trust.sql"),
];

pub fn open(path: &Path) -> Result<Connection, StoreError> {
    let failed = |source| StoreError::Sqlite { path: path.into(), source };
    // SQLite would create it readable by all, and open a read-only one without a word.
    let companions = ["db-wal", "db-shm"].map(|ending| path.with_extension(ending));
    for path in companions.into_iter().filter(|companion| companion.exists()).chain([path.into()]) {
        private::open_append(&path).map_err(|source| StoreError::Open { path, source })?;
    }
    let mut db = Connection::open(path).map_err(failed)?;
    db.busy_timeout(Duration::from_secs(5)).map_err(failed)?;
    let (found, known) = (version(&db).map_err(failed)?, MIGRATIONS.len() as u32);
    if found > known {
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(failed)?;
        return Err(StoreError::Newer { path: path.into(), found, known });
    }
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON",
    )
    .map_err(failed)?;
    db.set_prepared_statement_cache_capacity(64);
    db.set_transaction_behavior(TransactionBehavior::Immediate);
    if found < known {
        migrate(&mut db).map_err(failed)?;
    }
    Ok(db)
}

fn version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn migrate(db: &mut Connection) -> rusqlite::Result<()> {
    let transaction = db.transaction()?;
    for migration in MIGRATIONS.iter().skip(version(&transaction)? as usize) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    transaction.commit()
}
