//! The access token for each request, refreshed when it is needed and never by a timer.

use std::sync::{Arc, Mutex, PoisonError};

use ash_shared::home::Home;
use rmcp::transport::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthHttpClient, OAuthHttpClientFuture,
    OAuthHttpRequest, auth::OAuthClientConfig,
};
use tokio::task::block_in_place;
use url::Url;

use super::{
    LoginError,
    error::quoted,
    fetch::Fetcher,
    record::{Record, RecordFile},
};
use crate::{
    config::{Caller, Settings},
    domain::Secret,
};

/// Enough for every token that may still be valid.
const MAX_REMEMBERED: usize = 32;

pub struct Tokens {
    name: String,
    url: Url,
    home: Home,
    caller: Caller,
    used: Mutex<Vec<Secret>>,
}

impl Tokens {
    pub fn new(name: &str, url: &Url, settings: &Settings) -> Self {
        Self {
            name: name.into(),
            url: url.clone(),
            home: settings.home.clone(),
            caller: settings.caller.clone(),
            used: Mutex::default(),
        }
    }

    /// `None` without a login. `rejected` is a token that the server has just turned down.
    pub async fn access(self: &Arc<Self>, rejected: Option<Secret>) -> Result<Option<Secret>, LoginError> {
        // A task of its own, so that a cancelled request cannot lose the refresh token that replaces a spent one.
        let found = tokio::spawn(self.clone().find(rejected)).await;
        found.unwrap_or_else(|error| Err(LoginError::Protocol(error.to_string())))
    }

    /// What the server could quote, and must not pass on to the model or the terminal.
    pub fn secrets(&self) -> Vec<Secret> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    async fn find(self: Arc<Self>, rejected: Option<Secret>) -> Result<Option<Secret>, LoginError> {
        let file = RecordFile::lock(&self.home, &self.name).await;
        let Some(mut record) = file.read()?.filter(|record| record.url == self.url.as_str()) else { return Ok(None) };
        self.remember(&record);
        let store = InMemoryCredentialStore::new();
        store.save(record.credentials.clone()).await?;
        let manager = self.manager(&record, store.clone()).await?;
        // If they differ, another request has refreshed it meanwhile.
        let is_rejected = rejected.zip(record.access_token()).is_some_and(|(old, now)| old.expose() == now.expose());
        let refreshed = if is_rejected {
            manager.refresh_token().await.map(drop)
        } else {
            manager.get_access_token().await.map(drop)
        };
        refreshed.map_err(|error| self.explain(error))?;
        let before = serde_json::to_value(&record.credentials).ok();
        record.credentials = store.load().await?.ok_or(LoginError::Expired)?;
        if serde_json::to_value(&record.credentials).ok() != before {
            self.remember(&record);
            file.write(&record)?;
            log!(info, "mcp.token_refreshed", server = self.name);
        }
        Ok(record.access_token())
    }

    async fn manager(
        self: &Arc<Self>,
        record: &Record,
        store: InMemoryCredentialStore,
    ) -> Result<AuthorizationManager, AuthError> {
        let http = Arc::new(Refresher { tokens: self.clone(), resource: record.resource.clone() });
        let mut manager = AuthorizationManager::new_with_oauth_http_client(self.url.clone(), http).await?;
        manager.set_metadata(record.metadata.clone());
        manager.set_credential_store(store);
        let mut client = OAuthClientConfig::new(&record.client.id, self.url.as_str());
        client.client_secret.clone_from(&record.client.secret);
        manager.configure_client(client)?;
        Ok(manager)
    }

    fn remember(&self, record: &Record) {
        let mut used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        for secret in record.secrets() {
            used.retain(|known| known.expose() != secret.expose());
            used.insert(0, secret);
        }
        used.truncate(MAX_REMEMBERED);
    }

    fn explain(&self, error: AuthError) -> LoginError {
        let cause = match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => return LoginError::Expired,
            AuthError::TokenRefreshFailed(cause) => cause,
            other => other.to_string(),
        };
        let cause = self.secrets().iter().fold(cause, |cause, secret| secret.mask_in(&cause));
        LoginError::NotRefreshed { name: self.name.clone(), cause: quoted(&cause) }
    }
}

/// Sets nothing up until a refresh is due, and then goes by the settings of that moment.
struct Refresher {
    tokens: Arc<Tokens>,
    resource: String,
}

impl OAuthHttpClient for Refresher {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let Tokens { url, home, caller, .. } = &*self.tokens;
            let settings = block_in_place(|| Settings::load(home, caller.clone()))?;
            Ok(Fetcher::new(url.clone(), settings).for_resource(self.resource.clone()).fetch(request.request).await?)
        })
    }
}
