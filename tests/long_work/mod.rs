//! The context window, the cap on rounds, paging, AGENTS.md and skills: docs/asking.md.

mod project_notes;
mod reading;
mod rounds;
mod skills;
mod window;

use serde_json::json;

use crate::support::{Step, call};

fn read(path: &str) -> Step {
    call("ash_read_project_file", &json!({"path": path}))
}
