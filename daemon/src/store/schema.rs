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
    include_str!("migrations/007_steps.sql"),
    include_str!("migrations/008_cost.sql"),
    include_str!("migrations/009_whole_records.sql"),
];

/// How long a write waits for another program to let go of the file.
pub const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub fn open(path: &Path, upgrading: impl FnOnce()) -> Result<Connection, StoreError> {
    let failed = StoreError::using(path);
    // SQLite would create it readable by all, and open a read-only one without a word.
    let companions = ["db-wal", "db-shm"].map(|ending| path.with_extension(ending));
    for path in companions.into_iter().filter(|companion| companion.exists()).chain([path.into()]) {
        private::open_append(&path).map_err(StoreError::opening(&path))?;
    }
    let mut db = Connection::open(path).map_err(failed)?;
    db.busy_timeout(LOCK_PATIENCE).map_err(failed)?;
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
    if found == 0 {
        migrate(&mut db).map_err(failed)?;
    } else if found < known {
        upgrading();
        migrate(&mut db).map_err(|source| StoreError::Upgrade { path: path.into(), source: source.into() })?;
        // The log now holds all that was rewritten. If there is no room to move it yet, it is as safe where it is.
        let _ = db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }
    // A read opens the log, if the file has only now been given one.
    version(&db).map_err(failed)?;
    Ok(db)
}

fn version(db: &Connection) -> rusqlite::Result<u32> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// In one transaction, so that a kill or a full disk leaves the old format whole.
fn migrate(db: &mut Connection) -> rusqlite::Result<()> {
    let transaction = db.transaction()?;
    for migration in MIGRATIONS.iter().skip(version(&transaction)? as usize) {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
    transaction.commit()
}
