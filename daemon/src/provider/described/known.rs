//! Which models have no tool calling, and what the user is told of that.

use std::time::Duration;

use crate::{
    config::Target,
    domain::{ToolSpec, counted},
    provider::{DAY, Memory, lookup::Facts},
};

/// The server may be restarted with tools, or with another model under the same name.
const UNTIL_ASKED_AGAIN: Duration = Duration::from_secs(600);

static REFUSED: Memory<()> = Memory::new();
static ANNOUNCED: Memory<()> = Memory::new();

/// For a server that has refused tools. `false` if that was known.
pub fn describe_tools_to(target: &Target) -> bool {
    let is_new = !has_refused_tools(target);
    REFUSED.keep(target, (), UNTIL_ASKED_AGAIN);
    is_new
}

/// `target` is the one that was chosen, in whichever format it is then asked.
pub fn lacks_tools(target: &Target, facts: Facts) -> bool {
    facts.lacks_tools || has_refused_tools(target)
}

fn has_refused_tools(target: &Target) -> bool {
    REFUSED.get(target).is_some()
}

/// Once a day for each model.
pub fn announcement(target: &Target) -> Option<String> {
    if ANNOUNCED.get(target).is_some() {
        return None;
    }
    ANNOUNCED.keep(target, (), DAY);
    Some(format!(
        "{} has no tool calling, so ash gives it a simpler way to run commands and edit files, and no other tools",
        target.model
    ))
}

/// What the user must know if tools that they have added are left out.
pub fn shortfall(target: &Target, offered: &[ToolSpec]) -> Option<String> {
    let added = offered.iter().filter(|tool| tool.is_from_mcp()).count();
    let left_out = counted(added, "MCP tool");
    (added > 0).then(|| format!("{} has no tool calling, so it answers without {left_out}", target.model))
}
