//! The plain nouns that the rest of the daemon passes around.

mod check;
mod consent;
mod controls;
mod effect;
mod file_time;
mod id;
mod job;
mod json;
mod lock;
pub mod marker;
mod message;
mod money;
mod price;
mod secret;
pub mod service;
mod status;
mod step;
pub mod stored_path;
mod text;
mod timing;
mod usage;
mod view_kind;
mod yes_no;

pub use check::{CheckResult, CheckVerdict};
pub use consent::{Consent, Lifetime};
pub use controls::{Controls, Effort};
pub use effect::{Effect, Effects};
pub use file_time::change_time;
pub use id::{call_id, conversation_id, id_for_name, run_id, set_id};
pub use job::{Inherited, Job, JobState, PromptCall, Work};
pub use json::Json;
pub use lock::locked;
pub use message::{Assistant, Attachment, Message, Native, ToolCall, ToolResult, ToolSpec, User};
pub use money::Money;
pub use price::Prices;
pub use secret::Secret;
pub use status::{CallStatus, ChangeStatus, Decision, Finish, RunStatus, UNFINISHED};
pub use step::{Fate, Position, Step, Summary, Turn};
pub use text::{counted, decode, into_decoded, into_readable, looks_typed, readable, size, unify_line_ends};
#[cfg(fuzzing)]
pub use timing::fuzz;
pub use timing::{Timing, TimingError, find_zone, parse_moment};
pub use usage::{Cost, Usage};
pub use view_kind::ViewKind;
pub use yes_no::yes_or_no;
