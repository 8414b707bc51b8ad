//! What an MCP server may do. It is long-lived, so it holds its confinement throughout, and each call counts as using that.

use std::{ffi::OsString, path::PathBuf};

use serde_json::{Map, Value};

use super::{Confinement, Process, Scope, is_local, table::Profile};
use crate::{
    config::{McpServer, Settings},
    domain::{Effect, Effects},
    paths::{Level, is_kernel},
};

#[derive(Debug)]
pub struct McpCall {
    /// As the model names it.
    pub name: String,
    pub server: String,
    /// As the server names it.
    pub tool: String,
    pub arguments: Map<String, Value>,
}

#[derive(Debug, thiserror::Error)]
pub enum McpRefusal {
    #[error("{0} is not installed")]
    NotInstalled(String),
    #[error("{0} is a relative path; give it in full")]
    Relative(String),
    #[error("its cwd, {0}, is not a folder")]
    NoFolder(String),
    #[error("this system has no sandbox. To run it with all your rights, set sandbox = false for it")]
    NoSandbox,
    #[error("it counts as using the network, and network.allow_external is false. If it does not, declare its effects")]
    Offline,
    #[error("{0} is secret, so no server may read it")]
    Secret(String),
}

pub fn mcp_effects(server: &McpServer, settings: &Settings) -> Effects {
    let mut effects = server.effects.clone().unwrap_or_else(|| [Effect::Network].into());
    effects.extend(server.url.iter().filter(|url| !is_local(url, settings.tools.strict)).map(|_| Effect::Network));
    effects
}

pub(super) fn effects_of(call: &McpCall, settings: &Settings) -> Effects {
    settings.file.mcp.get(&call.server).map_or_else(|| [Effect::Network].into(), |server| mcp_effects(server, settings))
}

/// The process of a server that has a command. In its arguments, `.` stands for the project.
pub fn mcp_process(server: &McpServer, scope: &Scope) -> Result<Process, McpRefusal> {
    let Scope { settings, disk, .. } = *scope;
    let effects = mcp_effects(server, settings);
    if effects.contains(&Effect::Network) && !settings.file.network.allow_external {
        return Err(McpRefusal::Offline);
    }
    let expand = |word: &String| match word.as_str() {
        "." => scope.project.clone().into(),
        word if word.starts_with("~/") => settings.caller.expand_home(word).into(),
        word => OsString::from(word),
    };
    let mut argv: Vec<_> = server.command.iter().map(expand).collect();
    let given = PathBuf::from(argv.first().cloned().unwrap_or_default());
    let name = given.to_string_lossy().into_owned();
    let program = match &name {
        _ if given.is_absolute() => Some(given).filter(|path| disk.has_file(path)),
        path if path.contains('/') => return Err(McpRefusal::Relative(name)),
        name => disk.find_program(name, settings),
    };
    let program = program.ok_or(McpRefusal::NotInstalled(name))?;
    // A virtual environment finds itself by this.
    argv[0] = program.clone().into();
    if let Some(cwd) = server.cwd.as_ref().filter(|cwd| !disk.has_folder(&settings.caller.expand_home(cwd))) {
        return Err(McpRefusal::NoFolder(cwd.clone()));
    }
    if !server.sandbox {
        return Ok(Process { program, argv, confinement: None, facts: scope.facts.clone() });
    }
    if scope.level == Level::Missing {
        return Err(McpRefusal::NoSandbox);
    }
    let files = argv[1..].iter().map(PathBuf::from).filter(|path| path.is_absolute() && disk.has_file(path));
    let folders = server.read.iter().chain(&server.cwd).map(|folder| settings.caller.expand_home(folder));
    let mut named = disk.resolve_all(&Vec::from_iter(files.chain(folders)));
    let granted = disk.resolve_all(&["tools", "plugins"].map(|folder| settings.home.join(folder)));
    named.retain(|path| !is_kernel(path) && !granted.iter().any(|folder| path.starts_with(folder)));
    if let Some(secret) = named.iter().find(|path| scope.is_secret_path(path)) {
        return Err(McpRefusal::Secret(secret.display().to_string()));
    }
    named.retain(|path| !scope.is_system(path));
    let opened = scope.with_opened(named.iter().filter(|path| scope.secrets.is_private(path)).cloned().collect());
    let may_write =
        |project: &PathBuf| effects.contains(&Effect::Write) && !scope.is_protected(project) && !is_kernel(project);
    let writable = Some(scope.project.clone()).filter(may_write);
    let confinement = Confinement::for_process(&opened, &program, &Profile::default(), &effects, named)
        .map(|confinement| Confinement { installs: true, writable, ..confinement });
    Ok(Process { program, argv, confinement, facts: scope.facts.clone() })
}
