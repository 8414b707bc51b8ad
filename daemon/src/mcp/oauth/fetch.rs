//! Makes the HTTP requests of a login: only to addresses that it may use, and with no redirect.

use std::time::Duration;

use rmcp::transport::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use url::{Url, form_urlencoded};

use super::{LoginError, address, error::quoted};
use crate::{
    config::Settings,
    net::{self, Http},
};

const MAX_BYTES: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);

pub type Request = hyper::Request<Vec<u8>>;
pub type Response = hyper::Response<Vec<u8>>;

pub struct Fetcher {
    server: Url,
    settings: Settings,
    http: Http,
    /// For a refresh. The library would send it as a parsed URL, which may have one `/` more than was authorized.
    resource: Option<String>,
}

impl Fetcher {
    pub fn new(server: Url, settings: Settings) -> Self {
        Self { server, settings, http: Http::default(), resource: None }
    }

    pub fn for_resource(self, resource: String) -> Self {
        Self { resource: Some(resource), ..self }
    }

    pub async fn fetch(&self, request: Request) -> Result<Response, LoginError> {
        let url = address::checked(&request.uri().to_string(), &self.server)?;
        let client = self.http.client(&url, None, &self.settings);
        let client = client.map_err(|error| LoginError::Protocol(error.to_string()))?;
        let origin = url.origin().ascii_serialization();
        let failed = |error: reqwest::Error| {
            let cause = net::cause(&error);
            let advice = net::certificate_advice(&cause).map(|advice| format!(". {advice}")).unwrap_or_default();
            LoginError::Protocol(format!("{origin} cannot be reached ({}){advice}", quoted(&cause)))
        };
        let (head, mut body) = request.into_parts();
        if let Some(resource) = &self.resource {
            body = with_resource(&body, resource);
        }
        let is_the_server = url == self.server;
        let request = client.request(head.method, url).headers(head.headers).body(body).timeout(TIMEOUT);
        let mut received = request.send().await.map_err(failed)?;
        let mut response = Response::default();
        *response.status_mut() = received.status();
        *response.headers_mut() = received.headers().clone();
        // The server itself is only asked for its challenge, and may answer with a stream that never ends.
        while !is_the_server && let Some(chunk) = received.chunk().await.map_err(failed)? {
            if response.body().len() + chunk.len() > MAX_BYTES {
                return Err(LoginError::Protocol(format!("{origin} sent over {MAX_BYTES} bytes")));
            }
            response.body_mut().extend(chunk);
        }
        Ok(response)
    }
}

impl OAuthHttpClient for Fetcher {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move { Ok(self.fetch(request.request).await?) })
    }
}

fn with_resource(form: &[u8], resource: &str) -> Vec<u8> {
    let others = form_urlencoded::parse(form).filter(|(name, _)| name != "resource");
    form_urlencoded::Serializer::new(String::new())
        .extend_pairs(others)
        .append_pair("resource", resource)
        .finish()
        .into()
}
