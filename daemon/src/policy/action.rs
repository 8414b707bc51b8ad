//! What a decision lets run.

use super::{FileAction, JobAction, McpCall, Offer, Process, Shell};

/// Exactly what will be done.
#[derive(Debug)]
pub enum Action {
    Processes(Vec<Process>),
    Shell(Box<Shell>),
    /// By the client, as the user.
    Offer(Offer),
    File(FileAction),
    Fetch(url::Url),
    Ports(Option<u16>),
    Job(JobAction),
    Mcp(McpCall),
    /// To a sub-agent.
    Delegate(String),
}

impl Action {
    /// Whether it starts a process that can reach any host. A shell reaches only those that its proxy allows.
    pub fn has_whole_network(&self) -> bool {
        let Self::Processes(processes) = self else { return false };
        processes.iter().any(Process::has_whole_network)
    }
}
