//! The prompt files that the user has trusted.

use super::{Store, StoreError};

impl Store {
    pub async fn trust(&self, path: String, digest: String) -> Result<(), StoreError> {
        self.call(move |db| {
            db.execute("INSERT OR REPLACE INTO trusted_prompts VALUES (?1, ?2)", [path, digest]).map(drop)
        })
        .await
    }

    pub async fn is_trusted(&self, path: String, digest: String) -> Result<bool, StoreError> {
        self.call(move |db| {
            db.prepare_cached("SELECT 1 FROM trusted_prompts WHERE path = ?1 AND digest = ?2")?.exists([path, digest])
        })
        .await
    }
}
