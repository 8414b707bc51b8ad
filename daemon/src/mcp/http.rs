//! The HTTP client of one remote server, which puts its token on each request.

use std::{collections::HashMap, io, sync::Arc};

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    model::ClientJsonRpcMessage,
    transport::common::client_side_sse::BoxedSseResponse,
    transport::streamable_http_client::{
        AuthRequiredError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
        StreamableHttpResponseLimits,
    },
};

use super::{
    metered::MAX_BYTES,
    oauth::{LoginError, Tokens},
    trouble::{HttpError, status_of},
};
use crate::domain::Secret;

type Headers = HashMap<HeaderName, HeaderValue>;

/// It follows no redirect, so a token goes to the server's origin alone.
#[derive(Clone)]
pub struct Remote {
    pub client: reqwest::Client,
    pub bearer: Bearer,
}

#[derive(Clone)]
pub enum Bearer {
    Fixed(Secret),
    /// That of the user's login, if there is one.
    Login(Arc<Tokens>),
}

impl Remote {
    /// A token that the server turns down is refreshed, once.
    async fn authorized<T, F>(&self, send: impl Fn(Option<String>) -> F) -> Result<T, HttpError>
    where
        F: Future<Output = Result<T, HttpError>>,
    {
        let tokens = match &self.bearer {
            Bearer::Fixed(token) => return send(Some(token.expose().into())).await,
            Bearer::Login(tokens) => tokens,
        };
        let Some(token) = tokens.access(None).await.map_err(unauthorized)? else { return send(None).await };
        match send(Some(token.expose().into())).await {
            Err(error) if status_of(&error) == Some(401) => {}
            sent => return sent,
        }
        let fresh = tokens.access(Some(token)).await.map_err(unauthorized)?;
        send(fresh.map(|token| token.expose().into())).await
    }
}

fn unauthorized(error: LoginError) -> HttpError {
    match error {
        // The library stops reopening its stream of events at this one.
        LoginError::Expired => StreamableHttpError::AuthRequired(AuthRequiredError::new(String::new())),
        other => StreamableHttpError::Io(io::Error::other(other)),
    }
}

impl StreamableHttpClient for Remote {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let mut limits = StreamableHttpResponseLimits::default();
        limits.max_sse_event_size = MAX_BYTES;
        limits.max_json_response_size = MAX_BYTES;
        self.authorized(|token| {
            self.client.post_message_with_response_limits(
                uri.clone(),
                message.clone(),
                session.clone(),
                token,
                headers.clone(),
                limits,
            )
        })
        .await
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.authorized(|token| self.client.delete_session(uri.clone(), session.clone(), token, headers.clone())).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        self.authorized(|token| {
            self.client.get_stream_with_max_sse_event_size(
                uri.clone(),
                session.clone(),
                last_event.clone(),
                token,
                headers.clone(),
                MAX_BYTES,
            )
        })
        .await
    }
}
