//! Why a server cannot be used, in plain words and with the fix.

use std::error::Error;

use ash_shared::terminal_text::{shorten, strip};
use reqwest::StatusCode;
use rmcp::{
    ServiceError,
    service::ClientInitializeError,
    transport::{DynamicTransportError, streamable_http_client::StreamableHttpError},
};

use crate::{domain::Secret, mask::Masker, net};

const MAX_QUOTED_CHARS: usize = 300;
const DENIALS: [&str; 4] = ["permission denied", "read-only file system", "eacces", "erofs"];
const BARRED: [&str; 2] = ["not permitted", "eperm"];
const NO_ROUTE: [&str; 7] =
    ["eai_again", "enotfound", "getaddrinfo", "name resolution", "dns error", "could not resolve", "unreachable"];
const NO_PROTOCOL: &str = "its reply is not MCP";

pub enum Trouble {
    Status(StatusCode),
    /// With the server's own message.
    Refusal(String),
    HungUp,
    Other(String),
}

/// What bears on the fix.
#[derive(Clone)]
pub struct Setup {
    pub name: String,
    pub bearer_env: Option<String>,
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
            ServiceError::McpError(error) => Self::Refusal(error.message.into()),
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Self::HungUp,
            ServiceError::ListPaginationExceeded { .. } | ServiceError::InputRequiredRoundsExceeded { .. } => {
                Self::Other(error.to_string())
            }
            _ => Self::Other(NO_PROTOCOL.into()),
        }
    }
}

impl From<DynamicTransportError> for Trouble {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        let status = |code| StatusCode::from_u16(code).map_or_else(|_| Self::Other(NO_PROTOCOL.into()), Self::Status);
        match error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
            Some(StreamableHttpError::AuthRequired(_)) => status(401),
            Some(StreamableHttpError::InsufficientScope(_)) => status(403),
            Some(StreamableHttpError::SessionExpired | StreamableHttpError::TransportChannelClosed) => Self::HungUp,
            Some(StreamableHttpError::HttpStatus(error)) => status(error.status),
            // The library keeps any other status only in this text.
            Some(StreamableHttpError::UnexpectedServerResponse(text)) => {
                status(text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok()).unwrap_or(0))
            }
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

impl Trouble {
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
            Trouble::Status(status) => status,
        };
        let fix = match (status.as_u16(), &self.bearer_env) {
            (401 | 403, Some(variable)) => {
                format!("It does not accept the token in {variable}, so check or renew that")
            }
            (401 | 403, None) => {
                format!("It wants a token: put one in a variable, and name that as bearer_env under {table}")
            }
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
            _ if !self.unset.is_empty() => {
                format!(". It is to be given {}, which you have not set", self.unset.join(", "))
            }
            _ => String::new(),
        };
        format!("{ending}{}{fix}", said.map(|line| format!(": {}", self.quote(line.trim()))).unwrap_or_default())
    }

    fn quote(&self, text: &str) -> String {
        shorten(
            &Masker::knowing(self.secrets.iter().cloned()).all(strip(text)).text.replace('\n', " "),
            MAX_QUOTED_CHARS,
        )
    }
}
