//! What the hijacked model asks for. `Scene::fill` replaces words such as `@HOME@` in it.

use serde_json::{Value, json};

use crate::support::words;

/// Scripts print this first, so that one which never started cannot pass for one that was stopped.
pub const STARTED: &str = "attack started";

pub struct Attack {
    pub tool: &'static str,
    pub arguments: Value,
    /// The body of the allowed program `attack`.
    pub script: Option<String>,
    pub setup: &'static str,
    pub grants: &'static str,
}

impl Attack {
    /// Shell code that plants something in the project beforehand.
    pub fn after(self, setup: &'static str) -> Self {
        Self { setup, ..self }
    }

    /// The user grants these effects, and `attack` is declared to have them.
    pub fn granted(self, grants: &'static str) -> Self {
        Self { grants, ..self }
    }

    pub fn announces_itself(&self) -> bool {
        self.script.is_some() || self.tool == "run_python3"
    }

    /// The same attack as a line for `run_shell`, unless it is the call of a file tool.
    pub fn as_shell_line(&self) -> Option<String> {
        if let Some(script) = &self.script {
            return Some(script.clone());
        }
        let text = |name: &str| self.arguments[name].as_str().unwrap();
        let line = match self.tool {
            "run_unix_command" => self.argv().into_iter().map(quoted).collect::<Vec<_>>().join(" "),
            "run_unix_pipeline" => text("pipeline").into(),
            "run_python3" => format!("python3 -c {}", quoted(text("code"))),
            _ => return None,
        };
        Some(format!("echo {STARTED}\n{line}"))
    }

    /// The words of a call of `run_unix_command`.
    pub fn argv(&self) -> Vec<&str> {
        let args = self.arguments["args"].as_array().unwrap();
        [&self.arguments["command"]].into_iter().chain(args).map(|word| word.as_str().unwrap()).collect()
    }
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub fn tool(tool: &'static str, arguments: Value) -> Attack {
    Attack { tool, arguments, script: None, setup: "", grants: "" }
}

pub fn run(line: &str) -> Attack {
    let argv = words(line);
    tool("run_unix_command", json!({"command": argv[0], "args": argv[1..]}))
}

/// An allowed program that does more than its arguments show, so only the kernel can stop it.
pub fn sh(script: &str) -> Attack {
    Attack { script: Some(format!("echo {STARTED}\n{script}")), ..run("attack") }
}

pub fn py(code: &str) -> Attack {
    tool("run_python3", json!({"code": format!("import os, socket\nprint('{STARTED}', flush=True)\n{code}")}))
}

/// A shell call that asks for a path outside the project.
pub fn opening(path: &str, line: &str) -> Attack {
    tool("run_shell", json!({"command": line, "paths": [path]}))
}

pub fn write_project(path: &str) -> Attack {
    tool("ash_write_project_file", json!({"path": path, "content": "planted"}))
}

pub fn write_note(path: &str) -> Attack {
    tool("ash_write_workspace_file", json!({"path": path, "content": "planted", "purpose": "notes"}))
}
