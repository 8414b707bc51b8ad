//! Why a login cannot be made or used.

use std::{io, path::PathBuf};

use ash_shared::terminal_text::{reveal_line, shorten};

/// Each follows "cannot log in to NAME:", or "the MCP server NAME failed:".
#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("ash uses no such address for a login: {0}. It must be https, or on this machine if the server is too")]
    Address(String),
    #[error("it does not ask for a login, and names nowhere to make one")]
    NotOffered,
    #[error(
        "{cause}. Register ash with the provider yourself, with the redirect address http://127.0.0.1:PORT/callback, and \
         run: ash mcp login {name} --client-id ID --port PORT. Or put a token in a variable, and name that as bearer_env \
         under [mcp.{name}]"
    )]
    NotRegistered { name: String, cause: String },
    #[error("cannot listen on 127.0.0.1:{0}: {1}. Choose another --port")]
    Port(u16, io::Error),
    #[error("it was refused: {0}")]
    Denied(String),
    #[error("no answer came from the browser within {0}")]
    Unanswered(humantime::FormattedDuration),
    #[error("its login has expired")]
    Expired,
    #[error("its token cannot be refreshed: {cause}. Try again later, or run: ash mcp login {name}")]
    NotRefreshed { name: String, cause: String },
    #[error("{} is damaged. Run: ash mcp login {name}", path.display())]
    Damaged { name: String, path: PathBuf },
    #[error("cannot use {}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Protocol(String),
}

impl From<rmcp::transport::AuthError> for LoginError {
    fn from(error: rmcp::transport::AuthError) -> Self {
        let mut text = error.to_string();
        if let rmcp::transport::AuthError::DiscoveryRequestFailed { source, .. } = &error {
            text += &format!(": {source}");
        }
        Self::Protocol(quoted(&text))
    }
}

/// For text that may be a server's.
pub fn quoted(text: &str) -> String {
    shorten(&reveal_line(text), 400)
}
