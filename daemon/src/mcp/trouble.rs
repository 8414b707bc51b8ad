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
const DENIALS: [&str; 6] = ["permission denied", "not permitted", "read-only file system", "eacces", "eperm", "erofs"];
const NO_ROUTE: [&str; 7] =
    ["eai_again", "enotfound", "getaddrinfo", "name resolution", "dns error", "could not resolve", "unreachable"];
const NO_PROTOCOL: &str = "its reply is not MCP";

pub enum Trouble {
    Status(StatusCode),
    /// With the server's own message.
    Refusal(String),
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
            ClientInitializeError::ConnectionClosed(_) => Self::Other("it hung up".into()),
            _ => Self::Other(NO_PROTOCOL.into()),
        }
    }
}

impl From<ServiceError> for Trouble {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::McpError(error) => Self::Refusal(error.message.into()),
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => Self::Other("it hung up".into()),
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
            Some(StreamableHttpError::HttpStatus(error)) => status(error.status),
            // The library keeps any other status only in this text.
            Some(StreamableHttpError::UnexpectedServerResponse(text)) => {
                status(text.strip_prefix("HTTP ").and_then(|rest| rest.get(..3)?.parse().ok()).unwrap_or(0))
            }
            Some(StreamableHttpError::Client(error)) => {
                Self::Other(format!("it cannot be reached ({})", net::cause(error)))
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
        matches!(self, Self::Refusal(_))
            || matches!(self, Self::Status(status) if [400, 404, 405].contains(&status.as_u16()))
    }
}

impl Setup {
    pub fn explain(&self, trouble: Trouble) -> String {
        let table = format!("[mcp.{}]", self.name);
        let status = match trouble {
            Trouble::Refusal(said) => return format!("it refused to serve: {}", self.quote(&said)),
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
        let with =
            |signs: &[&str]| lines.iter().rfind(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)));
        let (table, denial, no_route) = (format!("[mcp.{}]", self.name), with(&DENIALS), with(&NO_ROUTE));
        // A package manager ends by naming its log, and Node by naming its version.
        let is_telling = |line: &&String| line.to_lowercase().contains("error") && !line.starts_with("npm error code");
        let telling = lines.iter().find(is_telling).filter(|_| {
            lines.last().is_some_and(|last| ["npm ", "Node.js "].iter().any(|start| last.starts_with(start)))
        });
        let said =
            no_route.or(denial).or(telling).or(lines.last()).map(|line| format!(": {}", self.quote(line.trim())));
        let fix = match (denial, no_route) {
            (_, Some(_)) if self.is_confined && !self.has_network => {
                format!(". It has no network, so add \"network\" to effects under {table}")
            }
            (Some(_), None) if self.is_confined => format!(
                ". The sandbox refused it something. To let it read a folder, list that in read under {table}; to give it all \
                 your rights, set sandbox = false there"
            ),
            _ if !self.unset.is_empty() => {
                format!(". It is to be given {}, which you have not set", self.unset.join(", "))
            }
            _ if self.is_confined && !self.has_network => {
                format!(". If it must download anything, add \"network\" to effects under {table}")
            }
            _ => String::new(),
        };
        format!("{ending}{}{fix}", said.unwrap_or_default())
    }

    fn quote(&self, text: &str) -> String {
        shorten(
            &Masker::knowing(self.secrets.iter().cloned()).all(strip(text)).text.replace('\n', " "),
            MAX_QUOTED_CHARS,
        )
    }
}
