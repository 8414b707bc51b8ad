//! One login: find the authorization server, register with it, send the user there, and trade the code for tokens.

use std::{sync::Arc, time::Duration};

use ash_shared::home::Home;
use hyper::{StatusCode, header};
use rmcp::transport::{
    AuthError, AuthorizationManager, CredentialStore, InMemoryCredentialStore,
    auth::{AuthorizationMetadata, OAuthClientConfig},
};
use url::Url;

use super::{
    LoginError, address,
    callback::{Callback, has_state, parameter},
    error::quoted,
    fetch::Fetcher,
    record::{Client, Record, RecordFile},
};
use crate::{config::Settings, domain::Secret};

const FOR_THE_USER: Duration = Duration::from_secs(600);

pub struct LoginOptions {
    /// Beyond those that the server asks for.
    pub scopes: Vec<String>,
    /// For a provider with which ash cannot register itself.
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    pub port: Option<u16>,
}

/// One that waits for the user.
pub struct Login {
    /// For the user's browser.
    pub page: Url,
    name: String,
    url: Url,
    home: Home,
    state: String,
    callback: Callback,
    metadata: AuthorizationMetadata,
    client: Client,
    manager: AuthorizationManager,
    store: InMemoryCredentialStore,
}

impl Login {
    pub async fn begin(name: &str, url: &Url, options: LoginOptions, settings: Settings) -> Result<Self, LoginError> {
        let home = settings.home.clone();
        let fetcher = Arc::new(Fetcher::new(url.clone(), settings));
        let mut manager = AuthorizationManager::new_with_oauth_http_client(url.clone(), fetcher.clone()).await?;
        let metadata = discover(&manager, &fetcher, url).await?;
        manager.set_metadata(metadata.clone());
        let store = InMemoryCredentialStore::new();
        manager.set_credential_store(store.clone());

        // A client's secret is for the authorization server that gave it out, and a damaged record is replaced.
        let earlier = RecordFile::lock(&home, name).await.read().ok().flatten();
        let earlier =
            earlier.filter(|it| it.url == url.as_str() && it.metadata.token_endpoint == metadata.token_endpoint);
        let mut scopes = manager.select_initial_scopes(&[]).await;
        if !options.scopes.is_empty() {
            let granted = earlier.iter().flat_map(|record| &record.credentials.granted_scopes);
            for scope in granted.chain(&options.scopes) {
                if !scopes.contains(scope) {
                    scopes.push(scope.clone());
                }
            }
        }
        let scopes = Vec::from_iter(scopes.iter().map(String::as_str));

        let own_client = match options.client_id {
            Some(id) => Some(Client { id, secret: options.client_secret.map(|it| it.expose().into()), own_port: None }),
            None => earlier.map(|record| record.client).filter(|client| client.own_port.is_some()),
        };
        let port = options.port.or(own_client.as_ref().and_then(|client| client.own_port)).unwrap_or(0);
        let callback = Callback::listen(port).await.map_err(|error| LoginError::Port(port, error))?;
        let client = match own_client {
            Some(client) => {
                let mut config = OAuthClientConfig::new(&client.id, callback.address.as_str());
                config.client_secret.clone_from(&client.secret);
                manager.configure_client(config)?;
                Client { own_port: Some(port), ..client }
            }
            None => register(&mut manager, name, &callback.address, &scopes).await?,
        };

        let page = address::checked(&manager.get_authorization_url(&scopes).await?, url)?;
        // The last, as the server's own address may already have one.
        let state = last_parameter(&page, "state");
        Ok(Self { page, name: name.into(), url: url.clone(), home, state, callback, metadata, client, manager, store })
    }

    /// Waits for the browser, and returns the address that it came back to.
    pub async fn visit(&self) -> Result<Url, LoginError> {
        match tokio::time::timeout(FOR_THE_USER, self.callback.visit(&self.state)).await {
            Ok(visit) => visit.map_err(|error| LoginError::Port(self.callback.address.port().unwrap_or(0), error)),
            Err(_) => Err(LoginError::Unanswered(humantime::format_duration(FOR_THE_USER))),
        }
    }

    /// The same from the user, whose browser is on another machine. `None` unless it answers this login.
    pub fn pasted(&self, line: &str) -> Option<Url> {
        let (_, query) = line.trim().trim_matches(['"', '\'']).split_once('?')?;
        self.callback.address.join(&format!("?{query}")).ok().filter(|url| has_state(url, &self.state))
    }

    pub async fn finish(self, visited: &Url) -> Result<(), LoginError> {
        let Some(code) = parameter(visited, "code") else {
            let said = ["error", "error_description"].into_iter().filter_map(|name| parameter(visited, name));
            let said = Vec::from_iter(said).join(": ");
            return Err(LoginError::Denied(if said.is_empty() { "no reason was given".into() } else { quoted(&said) }));
        };
        let issuer = parameter(visited, "iss");
        self.manager.exchange_code_for_token_with_issuer(&code, &self.state, issuer.as_deref()).await?;
        let record = Record {
            url: self.url.into(),
            resource: last_parameter(&self.page, "resource"),
            metadata: self.metadata,
            client: self.client,
            credentials: self.store.load().await?.ok_or(LoginError::Expired)?,
        };
        RecordFile::lock(&self.home, &self.name).await.write(&record)
    }
}

async fn discover(
    manager: &AuthorizationManager,
    fetcher: &Fetcher,
    url: &Url,
) -> Result<AuthorizationMetadata, LoginError> {
    // The library would ask with GET, which many servers turn down before they look for a token.
    let ping = hyper::Request::post(url.as_str())
        .header(header::CONTENT_TYPE, "application/json")
        .header(header::ACCEPT, "application/json, text/event-stream")
        .body(br#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#.to_vec());
    let reply = fetcher.fetch(ping.map_err(|_| LoginError::Address(quoted(url.as_str())))?).await?;
    let challenges = reply.headers().get_all(header::WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
    let challenge = Some(Vec::from_iter(challenges).join(", ")).filter(|challenge| !challenge.is_empty());
    let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await?;
    if !found.source.is_discovered() && reply.status() != StatusCode::UNAUTHORIZED {
        return Err(LoginError::NotOffered);
    }
    // Before the user is sent anywhere.
    address::checked(&found.metadata.authorization_endpoint, url)?;
    address::checked(&found.metadata.token_endpoint, url)?;
    Ok(found.metadata)
}

async fn register(
    manager: &mut AuthorizationManager,
    name: &str,
    callback: &Url,
    scopes: &[&str],
) -> Result<Client, LoginError> {
    match manager.register_client("ash", callback.as_str(), scopes).await {
        Ok(config) => Ok(Client { id: config.client_id, secret: config.client_secret, own_port: None }),
        Err(AuthError::RegistrationFailed(cause)) => {
            let cause = format!("ash could not register itself ({})", quoted(&cause));
            Err(LoginError::NotRegistered { name: name.into(), cause })
        }
        Err(error) => Err(error.into()),
    }
}

fn last_parameter(url: &Url, name: &str) -> String {
    url.query_pairs().filter(|(key, _)| key == name).last().map(|(_, value)| value.into()).unwrap_or_default()
}
