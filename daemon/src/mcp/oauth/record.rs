//! A login as it is kept, in `ASH_HOME/mcp-logins/NAME.json`. No sandbox opens that folder.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

use ash_shared::{home::Home, private};
use rmcp::transport::{StoredCredentials, auth::AuthorizationMetadata};
use serde::{Deserialize, Serialize};
use tokio::{sync::OwnedMutexGuard, task::block_in_place};

use super::LoginError;
use crate::domain::Secret;

const FOLDER: &str = "mcp-logins";

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// The access token goes to no other address, whatever the server's name comes to stand for.
    pub url: String,
    /// As the authorization named the server.
    pub resource: String,
    /// As it was at the login, so that a server cannot later name another place to send the refresh token to.
    pub metadata: AuthorizationMetadata,
    pub client: Client,
    pub credentials: StoredCredentials,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    pub secret: Option<String>,
    /// Set if the user registered it. The next login then uses it again, with this port; 0 is any.
    pub own_port: Option<u16>,
}

impl Record {
    pub fn access_token(&self) -> Option<Secret> {
        self.token("access_token")
    }

    pub fn refresh_token(&self) -> Option<Secret> {
        self.token("refresh_token")
    }

    pub fn secrets(&self) -> Vec<Secret> {
        let client = self.client.secret.as_deref().map(Secret::new);
        [self.access_token(), self.refresh_token(), client].into_iter().flatten().collect()
    }

    fn token(&self, name: &str) -> Option<Secret> {
        serde_json::to_value(&self.credentials.token_response).ok()?[name].as_str().map(Secret::new)
    }
}

/// The right to read and write one server's record. A refresh token may work only once, so two must not spend it.
pub struct RecordFile {
    name: String,
    folder: PathBuf,
    _held: OwnedMutexGuard<()>,
}

impl RecordFile {
    /// `name` has been checked to be a server's.
    pub async fn lock(home: &Home, name: &str) -> Self {
        type Locks = std::collections::HashMap<String, Arc<tokio::sync::Mutex<()>>>;
        static LOCKS: LazyLock<Mutex<Locks>> = LazyLock::new(Mutex::default);
        let lock = LOCKS.lock().unwrap_or_else(PoisonError::into_inner).entry(name.into()).or_default().clone();
        Self { name: name.into(), folder: home.join(FOLDER), _held: lock.lock_owned().await }
    }

    pub fn read(&self) -> Result<Option<Record>, LoginError> {
        match block_in_place(|| fs::read(self.path())) {
            Ok(bytes) => serde_json::from_slice(&bytes)
                .map(Some)
                .map_err(|_| LoginError::Damaged { name: self.name.clone(), path: self.path() }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(self.failed(error)),
        }
    }

    pub fn write(&self, record: &Record) -> Result<(), LoginError> {
        let write = || {
            private::create_folder(&self.folder)?;
            // A file that is replaced keeps its mode.
            match fs::set_permissions(self.path(), Permissions::from_mode(0o600)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
            private::replace(&self.path(), &serde_json::to_vec(record)?)
        };
        block_in_place(write).map_err(|error| self.failed(error))
    }

    /// Whether there was one.
    pub fn remove(&self) -> Result<bool, LoginError> {
        match block_in_place(|| fs::remove_file(self.path())) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(self.failed(error)),
        }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.json", self.name))
    }

    fn failed(&self, source: io::Error) -> LoginError {
        LoginError::File { path: self.path(), source }
    }
}
