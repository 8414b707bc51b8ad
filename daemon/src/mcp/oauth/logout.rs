//! Removes a login, and asks the authorization server to revoke it.

use std::time::Duration;

use ash_shared::home::Home;
use base64::prelude::*;
use hyper::header;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::{
    LoginError,
    fetch::{Fetcher, Request},
    record::{Record, RecordFile},
};
use crate::{config::Settings, domain::Secret};

const FOR_REVOKING: Duration = Duration::from_secs(5);

pub enum LoggedOut {
    ThereWasNoLogin,
    Revoked,
    /// The tokens are gone from this machine, but a copy of them would still work.
    OnlyRemoved,
}

/// It removes the tokens even if there are no settings with which to revoke them.
pub async fn log_out(home: &Home, name: &str, settings: Option<Settings>) -> Result<LoggedOut, LoginError> {
    let file = RecordFile::lock(home, name).await;
    let record = file.read().ok().flatten();
    if !file.remove()? {
        return Ok(LoggedOut::ThereWasNoLogin);
    }
    drop(file);
    let revoked = tokio::time::timeout(FOR_REVOKING, async { revoke(&record?, settings?).await }).await;
    Ok(if revoked == Ok(Some(())) { LoggedOut::Revoked } else { LoggedOut::OnlyRemoved })
}

/// As RFC 7009 has it. The refresh token decides, since many servers cannot revoke an access token.
async fn revoke(record: &Record, settings: Settings) -> Option<()> {
    let endpoint = record.metadata.additional_fields.get("revocation_endpoint")?.as_str()?;
    let fetcher = Fetcher::new(record.url.parse().ok()?, settings);
    let mut outcomes = Vec::new();
    for (kind, token) in [("refresh_token", record.refresh_token()), ("access_token", record.access_token())] {
        if let Some(token) = token {
            let reply = fetcher.fetch(request(endpoint, record, kind, &token)?).await;
            outcomes.push(reply.is_ok_and(|reply| reply.status().is_success()));
        }
    }
    outcomes.first()?.then_some(())
}

fn request(endpoint: &str, record: &Record, kind: &str, token: &Secret) -> Option<Request> {
    let mut request = hyper::Request::post(endpoint).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    let mut form = Serializer::new(String::new());
    form.extend_pairs([("token", token.expose()), ("token_type_hint", kind), ("client_id", &record.client.id)]);
    // The client proves itself as it does when it asks for a token.
    let methods = record.metadata.additional_fields.get("token_endpoint_auth_methods_supported");
    let takes = |method: &str| methods.and_then(|it| it.as_array()).is_some_and(|it| it.contains(&method.into()));
    match &record.client.secret {
        Some(secret) if takes("client_secret_post") && !takes("client_secret_basic") => {
            form.append_pair("client_secret", secret);
        }
        Some(secret) => {
            let [id, secret] =
                [&record.client.id, secret].map(|part| String::from_iter(byte_serialize(part.as_bytes())));
            let login = BASE64_STANDARD.encode(format!("{id}:{secret}"));
            request = request.header(header::AUTHORIZATION, format!("Basic {login}"));
        }
        None => {}
    }
    request.body(form.finish().into()).ok()
}
