//! The tools offered to the model. A call is parsed into an intent, which `policy` turns into what is run.

mod command;
mod process;
mod scratch;

use ash_shared::terminal_text::shorten;
pub use scratch::Scratch;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    config::Settings,
    model::{ToolCall, ToolSpec},
    policy::{Action, Authorized, Intent},
};

const MAX_ARGUMENT_BYTES: usize = 1 << 20;

/// What a running tool may use.
pub struct Context<'a> {
    pub settings: &'a Settings,
    pub scratch: &'a Scratch,
}

/// A call that is well formed.
pub struct Parsed {
    pub intent: Intent,
    /// The call as the user would write it.
    pub summary: String,
}

pub struct Outcome {
    /// Untrusted: it may hold anything that the tool read.
    pub text: String,
    /// How it ended, in a few words.
    pub detail: String,
    pub failed: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("there is no tool named '{0}'")]
    Unknown(String),
    #[error("the arguments are over {MAX_ARGUMENT_BYTES} bytes")]
    TooLarge,
    #[error("the arguments are not a valid JSON object: {0}")]
    NotJson(serde_json::Error),
    #[error("the arguments do not fit the tool's schema: {}", shorten(&.0.to_string(), 200))]
    Schema(serde_json::Error),
}

/// In a fixed order, so that the start of a request is the same each time and providers can cache it.
pub fn offered(settings: &Settings) -> Vec<ToolSpec> {
    vec![command::spec(settings)]
}

pub fn parse(call: &ToolCall, offered: &[ToolSpec]) -> Result<Parsed, CallError> {
    let unknown = || CallError::Unknown(shorten(&call.name, 64));
    offered.iter().find(|spec| spec.name == call.name).ok_or_else(unknown)?;
    if call.arguments.len() > MAX_ARGUMENT_BYTES {
        return Err(CallError::TooLarge);
    }
    let arguments = Value::Object(call.parse_arguments().map_err(CallError::NotJson)?);
    match call.name.as_str() {
        command::NAME => command::parse(arguments),
        _ => Err(unknown()),
    }
}

pub async fn run(authorized: Authorized, context: &Context<'_>) -> Outcome {
    match authorized.into_action() {
        Action::Processes(processes) => process::run(processes, context).await,
    }
}

fn typed<T: DeserializeOwned>(arguments: Value) -> Result<T, CallError> {
    serde_json::from_value(arguments).map_err(CallError::Schema)
}
