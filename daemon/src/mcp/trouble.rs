//! Why a server cannot be used, in plain words and with the fix.

use std::{error::Error, sync::Arc, time::Duration};

use ash_shared::terminal_text::{shorten, strip};
use reqwest::StatusCode;
use rmcp::{
    ServiceError,
    service::ClientInitializeError,
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};

use serde_json::Value;

use super::oauth::Tokens;
use crate::{domain::Secret, mask::Masker, net};

const MAX_QUOTED_CHARS: usize = 300;
const DENIALS: [&str; 4] = ["permission denied", "read-only file system", "eacces", "erofs"];
const BARRED: [&str; 2] = ["not permitted", "eperm"];
const NO_ROUTE: [&str; 7] =
    ["eai_again", "enotfound", "getaddrinfo", "name resolution", "dns error", "could not resolve", "unreachable"];
const WRONG_FOLDER: [&str; 4] = ["package.json", "no module named", "cannot find module", "cargo.toml"];
/// A shorter one would match ordinary text.
const MIN_TOKEN_BYTES: usize = 8;
const MAX_SCOPE_BYTES: usize = 1000;
const NO_PROTOCOL: &str = "its reply is not MCP";

pub type HttpError = StreamableHttpError<reqwest::Error>;

pub enum Trouble {
    Status(StatusCode),
    /// With how long the server says to wait.
    RateLimited(Option<Duration>),
    /// A 403 that names the scopes which the token lacks.
    Scope(String),
    /// The token could not be read or refreshed.
    Login(String),
    Late(Duration),
    /// With the server's own message.
    Refusal(String),
    HungUp,
    Other(String),
}

/// What bears on the fix.
#[derive(Clone)]
pub struct Setup {
    pub name: String,
    pub is_remote: bool,
    pub bearer_env: Option<String>,
    pub login: Option<Arc<Tokens>>,
    pub has_cwd: bool,
    pub is_confined: bool,
    pub has_network: bool,
    /// Those in its `env` that have no value.
    pub unset: Vec<String>,
    pub secrets: Vec<Secret>,
}

impl From<ClientInitializeError> for Trouble {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::JsonRpcError(error) => Self::Refusal(error.message.into()),
            ClientInitializeError::UncorrelatedErrorResponse { .. } => Self::Refusal("it gave no reason".into()),
            ClientInitializeError::NoCompatibleProtocolVersion { .. } => {
                Self::Other("it speaks no revision of MCP that ash does".into())
            }
            ClientInitializeError::ConnectionClosed(_) => Self::HungUp,
            _ => Self::Other(NO_PROTOCOL.into()),
        }
    }
}

impl From<ServiceError> for Trouble {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::McpError(error) => match error.data.filter(|data| !data.is_null() && data != "") {
                Some(data) => Self::Refusal(format!("{}\n{data}", error.message)),
                None => Self::Refusal(error.message.into()),
            },
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Self::HungUp,
            _ => Self::Other(NO_PROTOCOL.into()),
        }
    }
}

impl From<DynamicTransportError> for Trouble {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        let http = error.downcast_ref::<HttpError>();
        let status = http.and_then(status_of).and_then(|code| StatusCode::from_u16(code).ok());
        match http {
            Some(StreamableHttpError::InsufficientScope(lack))
                if lack.www_authenticate_header.contains("insufficient_scope") =>
            {
                Self::Scope(lack.required_scope.clone().unwrap_or_default())
            }
            Some(StreamableHttpError::HttpStatus(error)) if error.status == 429 => {
                Self::RateLimited(error.retry_after.as_deref().and_then(net::retry_after))
            }
            _ if let Some(status) = status => Self::Status(status),
            Some(StreamableHttpError::SessionExpired | StreamableHttpError::TransportChannelClosed) => Self::HungUp,
            Some(StreamableHttpError::Io(error)) => Self::Login(error.to_string()),
            Some(StreamableHttpError::UnexpectedServerResponse(_)) => Self::Other(NO_PROTOCOL.into()),
            Some(StreamableHttpError::Client(error)) => {
                let cause = net::cause(error);
                let advice = net::certificate_advice(&cause).map(|advice| format!(". {advice}")).unwrap_or_default();
                Self::Other(format!("it cannot be reached ({cause}){advice}"))
            }
            Some(StreamableHttpError::UnexpectedContentType(_) | StreamableHttpError::Deserialize(_)) => {
                Self::Other(format!("{NO_PROTOCOL}. Check its url, which often ends in /mcp"))
            }
            _ => Self::Other(net::cause(&*error as &dyn Error)),
        }
    }
}

pub fn status_of(error: &HttpError) -> Option<u16> {
    match error {
        StreamableHttpError::AuthRequired(_) => Some(401),
        StreamableHttpError::InsufficientScope(_) => Some(403),
        StreamableHttpError::HttpStatus(error) => Some(error.status),
        StreamableHttpError::Client(error) => error.status().map(|status| status.as_u16()),
        // The library keeps any other status only in this text.
        StreamableHttpError::UnexpectedServerResponse(text) => text.strip_prefix("HTTP ")?.get(..3)?.parse().ok(),
        _ => None,
    }
}

impl Trouble {
    /// Whether a remote server's session is still good. Some servers answer 400 for one that they have forgotten.
    pub fn concerns_one_request(&self) -> bool {
        match self {
            Self::RateLimited(_) | Self::Scope(_) | Self::Login(_) | Self::Late(_) => true,
            Self::Status(status) => status.as_u16() >= 402 && status.as_u16() != 404,
            Self::Refusal(_) | Self::HungUp | Self::Other(_) => false,
        }
    }

    /// Whether it may only have turned down the handshake, which revision 2026-07-28 does not have.
    pub fn may_want_discovery(&self) -> bool {
        matches!(self, Self::Refusal(_) | Self::HungUp)
            || matches!(self, Self::Status(status) if [400, 404, 405].contains(&status.as_u16()))
    }
}

impl Setup {
    pub fn explain(&self, trouble: Trouble) -> String {
        let table = format!("[mcp.{}]", self.name);
        let status = match trouble {
            Trouble::Refusal(said) => return format!("it refused to serve: {}", self.quote(&said)),
            Trouble::HungUp => return "it hung up. It is started afresh when it is next needed".into(),
            Trouble::Other(cause) => return self.quote(&cause),
            Trouble::Login(cause) => return cause,
            Trouble::Late(limit) => return format!("timed out after {}", humantime::format_duration(limit)),
            Trouble::RateLimited(Some(wait)) if !wait.is_zero() => {
                let wait = humantime::format_duration(Duration::from_secs(wait.as_secs().max(1)));
                return format!("it answered {}. Try again in {wait}", StatusCode::TOO_MANY_REQUESTS);
            }
            Trouble::RateLimited(_) => StatusCode::TOO_MANY_REQUESTS,
            Trouble::Scope(scopes) if self.login.is_some() && are_plain(&scopes) => {
                return format!(
                    "its login does not allow that. To ask for more: ash mcp login {} --scope='{scopes}'",
                    self.name
                );
            }
            Trouble::Scope(_) => StatusCode::FORBIDDEN,
            Trouble::Status(status) => status,
        };
        let fix = match (status.as_u16(), &self.bearer_env) {
            (401 | 403, Some(variable)) => {
                format!("It does not accept the token in {variable}, so check or renew that")
            }
            (401 | 403, None) => format!(
                "To log in, run 'ash mcp login {}'. If it takes a fixed token instead, put that in a variable, and name \
                 it as bearer_env under {table}",
                self.name
            ),
            (300..=399, _) => format!(
                "ash follows no redirect, so that a token goes nowhere else. Put the final address in url under {table}; often \
                 only a closing / differs"
            ),
            (429 | 500.., _) => "Try again later".into(),
            _ => format!("Check url under {table}, which often ends in /mcp"),
        };
        format!("it answered {status}. {fix}")
    }

    /// For a process that has ended. `lines` are the last that it wrote.
    pub fn explain_death(&self, ending: &str, lines: &[String]) -> String {
        // The first, as Node follows an error with its fields.
        let with = |signs: &[&str]| {
            let mut telling = lines.iter().filter(|line| !line.starts_with("npm error code"));
            telling.find(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)))
        };
        let (table, is_offline) = (format!("[mcp.{}]", self.name), self.is_confined && !self.has_network);
        // Seccomp refuses a socket with EPERM, where Landlock refuses a file with EACCES.
        let (no_route, denial) =
            (with(&NO_ROUTE).or(with(&BARRED).filter(|_| is_offline)), with(&DENIALS).or(with(&BARRED)));
        // A package manager ends by naming its log, and Node by naming its version.
        let ends_vainly = lines.last().is_some_and(|last| last.starts_with("npm ") || last.starts_with("Node.js "));
        let said = no_route.or(denial).or(with(&["error"]).filter(|_| ends_vainly)).or(lines.last());
        let fix = match (no_route, denial) {
            (Some(_), _) if is_offline => format!(". It has no network, so add \"network\" to effects under {table}"),
            (None, Some(_)) if self.is_confined => format!(
                ". The sandbox refused it that. To let it read a folder, list that in read under {table}. To let it write \
                 outside the project, give it all your rights with sandbox = false there"
            ),
            _ if with(&["407 ", "proxy auth"]).is_some() => {
                format!(". It gets your proxy's login only if you list https_proxy in env under {table}")
            }
            _ if !self.has_cwd && with(&WRONG_FOLDER).is_some() => {
                format!(". It starts in an empty folder. If it needs its own, set cwd under {table}")
            }
            _ if !self.unset.is_empty() => {
                format!(". It is to be given {}, which you have not set", self.unset.join(", "))
            }
            _ => String::new(),
        };
        format!("{ending}{}{fix}", said.map(|line| format!(": {}", self.quote(line.trim()))).unwrap_or_default())
    }

    /// A turn's masker knows the tokens in variables, but not those of a login, which change.
    pub fn without_login(&self, text: String) -> String {
        let mut value = Value::String(text);
        self.hide_login_in(&mut value);
        value.as_str().unwrap_or_default().into()
    }

    pub fn hide_login_in(&self, value: &mut Value) {
        let secrets = self.login.iter().flat_map(|login| login.secrets());
        for secret in secrets.filter(|secret| secret.expose().len() >= MIN_TOKEN_BYTES) {
            hide(&secret, value);
        }
    }

    fn quote(&self, text: &str) -> String {
        let text = self.without_login(strip(text));
        shorten(&Masker::knowing(self.secrets.iter().cloned()).all(text).text.replace('\n', " "), MAX_QUOTED_CHARS)
    }
}

fn hide(secret: &Secret, value: &mut Value) {
    match value {
        Value::String(text) if text.contains(secret.expose()) => *text = secret.mask_in(text),
        Value::Array(items) => items.iter_mut().for_each(|item| hide(secret, item)),
        Value::Object(fields) => fields.values_mut().for_each(|field| hide(secret, field)),
        _ => {}
    }
}

/// Whether they can stand between single quotes in a command for any shell.
fn are_plain(scopes: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " :/._-*@+=#".contains(c);
    (1..=MAX_SCOPE_BYTES).contains(&scopes.trim().len()) && scopes.chars().all(is_plain)
}
