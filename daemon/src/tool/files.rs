//! The file tools for scratch, the workspace and the project, as the model sees them.

use serde::Deserialize;

use super::{
    CallError, Parsed,
    definition::{Tool, boolean, integer, string},
};
use crate::policy::{Area, FileOperation, Intent, Lines};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    path: String,
    from_line: Option<usize>,
    lines: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadNote {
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
pub fn harmless() -> [Tool; 6] {
    let append = |Append { path, content }| parsed(Area::Scratch, path, FileOperation::Append(content));
    [
        Tool::new(
            "ash_read_project_file",
            "Read a page of text, or see an image. In the project tools, path starts at its root.",
            [string("path"), integer("from_line?"), integer("lines?")],
            |read| parse_read(Area::Project, read),
        ),
        Tool::new("ash_read_scratch_file", "Read a temporary file.", [string("path"), integer("from_line?")], |read| {
            parse_read(Area::Scratch, read)
        }),
        write("ash_write_scratch_file", "Write a temporary file.", Area::Scratch),
        Tool::new("ash_append_scratch_file", "Add to a temporary file.", [string("path"), string("content")], append),
        edit("ash_edit_scratch_file", "Edit a temporary file.", Area::Scratch),
        Tool::new(
            "ash_read_workspace_file",
            "Read a kept note. inventory.md lists them.",
            [string("path")],
            |ReadNote { path }| parsed(Area::Workspace, path, FileOperation::Read(Lines::ALL)),
        ),
    ]
}

/// Those whose changes outlast the conversation.
pub fn lasting() -> [Tool; 3] {
    [
        Tool::new(
            "ash_write_workspace_file",
            "Keep a note for later conversations, if asked to remember.",
            [string("path"), string("content"), string("purpose")],
            |Note { path, content, purpose }| {
                parsed(Area::Workspace, path, FileOperation::Write { content, purpose: Some(purpose), exact: false })
            },
        ),
        write(
            "ash_write_project_file",
            "Create or replace a file. It keeps its line ends unless exact.",
            Area::Project,
        ),
        edit("ash_edit_project_file", "Replace old_text, which must match once.", Area::Project),
    ]
}

/// Models write 0 for an argument that they mean to leave out.
fn parse_read(area: Area, Read { path, from_line, lines }: Read) -> Result<Parsed, CallError> {
    let lines = Lines { from: from_line.unwrap_or(1).max(1), count: lines.filter(|&it| it > 0).unwrap_or(usize::MAX) };
    parsed(area, path, FileOperation::Read(lines))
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
        FileOperation::Read(_) => "read",
        FileOperation::Write { .. } => "write",
        FileOperation::Append(_) => "append to",
        FileOperation::Edit { .. } => "edit",
    };
    let place = match area {
        Area::Scratch => "scratch file ",
        Area::Workspace => "note ",
        Area::Project => "",
    };
    Ok(Parsed { summary: format!("{verb} {place}{path}"), intent: Intent::File { area, path, operation } })
}
