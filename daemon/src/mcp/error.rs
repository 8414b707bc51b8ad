//! Why a server cannot be used.

/// Each follows "the MCP server NAME".
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("is still starting")]
    Starting,
    #[error("was stopped")]
    Stopped,
    #[error("is not running, so its tools are left out of this dry run. To start it: ash mcp list")]
    NotRunning,
    #[error("was not started: {0}")]
    Refused(String),
    #[error("failed: {0}")]
    Failed(String),
}

impl Unavailable {
    pub fn of(&self, server: &str) -> String {
        format!("the MCP server {server} {self}")
    }
}
