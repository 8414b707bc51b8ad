//! State, in one SQLite file. One thread owns the connection, so no async thread ever waits for the disk.

mod audit;
mod column;
mod conversations;
mod database;
mod error;
mod handle;
mod health;
mod in_use;
mod inbox;
mod jobs;
mod prune;
mod schema;
mod search;
mod steps;
mod trust;
mod usage;

pub use audit::{AuditEntry, AuditRow, Chain};
pub use conversations::{Conversation, Recalled, Selector};
pub use database::Durability;
pub use error::StoreError;
pub use handle::{Store, Unwritten};
pub use in_use::InUse;
pub use inbox::InboxItem;
pub use jobs::{Claim, JobLimits, LogRow};
#[cfg(fuzzing)]
pub use search::fuzz;
pub use steps::{Appended, Commit, Opening, Record, Session};
pub use usage::ProviderCall;
