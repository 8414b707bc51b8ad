//! The file tools for scratch, the workspace and the project, as the model sees them.

use serde::Deserialize;

use super::{
    CallError, Parsed,
    definition::{Tool, boolean, string},
};
use crate::policy::{Area, FileOperation, Intent};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    path: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Write {
    path: String,
    content: String,
    exact: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Append {
    path: String,
    content: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Note {
    path: String,
    content: String,
    purpose: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    path: String,
    old_text: String,
    new_text: String,
}

/// Those that change nothing but scratch.
pub fn harmless() -> [Tool; 5] {
    let append = |Append { path, content }| parsed(Area::Scratch, path, FileOperation::Append(content));
    [
        read("ash_read_scratch_file", "Read a temporary file of this conversation.", Area::Scratch),
        write("ash_write_scratch_file", "Write a temporary file for this conversation.", Area::Scratch),
        Tool::new("ash_append_scratch_file", "Add to a temporary file.", [string("path"), string("content")], append),
        edit("ash_edit_scratch_file", "Replace old_text, which must match once, in a temporary file.", Area::Scratch),
        read("ash_read_workspace_file", "Read a note that you kept earlier. inventory.md lists them.", Area::Workspace),
    ]
}

/// Those whose changes outlast the conversation.
pub fn lasting() -> [Tool; 3] {
    [
        Tool::new(
            "ash_write_workspace_file",
            "Keep a note for later conversations, when the user asks you to remember something.",
            [string("path"), string("content"), string("purpose")],
            |Note { path, content, purpose }| {
                parsed(Area::Workspace, path, FileOperation::Write { content, purpose: Some(purpose), exact: false })
            },
        ),
        write(
            "ash_write_project_file",
            "Create or replace a file; path is relative to the project's root. It keeps its line ends unless exact is \
             true. The user reviews it after your answer.",
            Area::Project,
        ),
        edit(
            "ash_edit_project_file",
            "Replace old_text, which must match once, in a file; path is relative to the project's root. The user \
             reviews it after your answer.",
            Area::Project,
        ),
    ]
}

fn read(name: &str, description: &str, area: Area) -> Tool {
    Tool::new(name, description, [string("path")], move |Read { path }| parsed(area, path, FileOperation::Read))
}

fn write(name: &str, description: &str, area: Area) -> Tool {
    Tool::new(
        name,
        description,
        [string("path"), string("content"), boolean("exact?")],
        move |Write { path, content, exact }| {
            parsed(area, path, FileOperation::Write { content, purpose: None, exact: exact == Some(true) })
        },
    )
}

fn edit(name: &str, description: &str, area: Area) -> Tool {
    Tool::new(name, description, [string("path"), string("old_text"), string("new_text")], move |edit: Edit| {
        parsed(area, edit.path, FileOperation::Edit { old: edit.old_text, new: edit.new_text })
    })
}

fn parsed(area: Area, path: String, operation: FileOperation) -> Result<Parsed, CallError> {
    let verb = match &operation {
        FileOperation::Read => "read",
        FileOperation::Write { .. } => "write",
        FileOperation::Append(_) => "append to",
        FileOperation::Edit { old, .. } if old.is_empty() => return Err(CallError::Invalid("old_text is empty")),
        FileOperation::Edit { .. } => "edit",
    };
    let place = match area {
        Area::Scratch => "scratch file ",
        Area::Workspace => "note ",
        Area::Project => "",
    };
    Ok(Parsed { summary: format!("{verb} {place}{path}"), intent: Intent::File { area, path, operation } })
}
