//! Whether a server of the daemon's own is ready.

use std::{path::Path, time::Duration};

use url::Url;

use super::Http;
use crate::config::Settings;

const PATIENCE: Duration = Duration::from_secs(2);

impl Http {
    pub async fn is_healthy(&self, socket: &Path, settings: &Settings) -> bool {
        let Ok(url) = Url::parse("http://localhost/health") else { return false };
        let Ok(client) = self.client(&url, Some(socket), settings) else { return false };
        client.get(url).timeout(PATIENCE).send().await.is_ok_and(|response| response.status().is_success())
    }
}
