//! What a decision is about.

use super::{Area, FileOperation, JobAction, McpCall, Offer, PythonSource, Scope, ShellCall, mcp, profile, program};
use crate::{config::Access, domain::Effect};

/// What a tool call asks for.
#[derive(Debug)]
pub enum Intent {
    /// One command, or the stages of a pipeline.
    Commands(Vec<Vec<String>>),
    Shell(ShellCall),
    Offer(Offer),
    Python {
        source: PythonSource,
        argv: Vec<String>,
    },
    File {
        area: Area,
        path: String,
        operation: FileOperation,
    },
    Fetch(url::Url),
    Ports(Option<u16>),
    Job(JobAction),
    Mcp(McpCall),
    /// To a sub-agent.
    Delegate(String),
}

impl Intent {
    /// Whether another call in the same round might depend on this one having finished.
    pub fn changes_files(&self, scope: &Scope) -> bool {
        let writes = |argv: &Vec<String>| {
            argv.split_first().is_some_and(|(name, args)| {
                profile(name, args, scope.settings).given_view(scope.has_view).effects.contains(&Effect::Write)
            })
        };
        match self {
            Self::Commands(stages) => stages.iter().any(writes),
            Self::Shell(_) => scope.has_view && scope.settings.tools.access == Access::Full,
            Self::Offer(_) => true,
            Self::Python { .. } => writes(&vec![program::PYTHON.into()]),
            Self::File { operation, .. } => !operation.is_read(),
            Self::Mcp(call) => mcp::effects_of(call, scope.settings).contains(&Effect::Write),
            Self::Job(action) => action.changes_jobs(),
            Self::Fetch(_) | Self::Ports(_) | Self::Delegate(_) => false,
        }
    }

    pub fn sees_project(&self) -> bool {
        self.starts_processes() || matches!(self, Self::Offer(_) | Self::File { area: Area::Project, .. })
    }

    pub fn starts_processes(&self) -> bool {
        matches!(self, Self::Commands(_) | Self::Shell(_) | Self::Python { .. } | Self::Delegate(_))
    }
}
