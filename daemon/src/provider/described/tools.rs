//! The few tools that are described.

use crate::domain::ToolSpec;

pub const SHELL: &str = "run_shell";
pub const READ: &str = "ash_read_project_file";
pub const EDIT: &str = "ash_edit_project_file";
/// Given a tool that writes a whole file, a small model overwrites what it was to change. So that is only for want of a shell.
const BESIDE_A_SHELL: [&str; 3] = [SHELL, READ, EDIT];
const WITHOUT_A_SHELL: [&str; 4] = ["run_unix_command", READ, EDIT, "ash_write_project_file"];

pub fn choose(offered: &[ToolSpec]) -> Vec<&ToolSpec> {
    let named = |name: &&str| offered.iter().find(|tool| tool.name == *name);
    let wanted = if named(&SHELL).is_some() { &BESIDE_A_SHELL[..] } else { &WITHOUT_A_SHELL };
    wanted.iter().filter_map(named).collect()
}

pub fn purpose(tool: &ToolSpec) -> &str {
    match tool.name.as_str() {
        SHELL => "To run a bash command, which can create, copy, move, delete, search and change files:",
        READ => "To read a file:",
        EDIT => "To replace a piece of a file that you have read:",
        _ => &tool.description,
    }
}
