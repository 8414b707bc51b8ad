//! The folder that an imported server's command was written for. Other assistants start a server in the project.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::Caller;
use crate::domain::decode;

/// Where assistants keep a project's servers, beside `.mcp.json` at its top.
const SETTINGS_FOLDERS: [&str; 8] =
    [".vscode", ".cursor", ".roo", ".kilocode", ".gemini", ".amazonq", ".claude", ".vs"];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// Each of these finds what it runs by the folder that it is in.
const PROJECT_RUNNERS: [(&str, &str); 9] = [
    ("poetry", "run"),
    ("pipenv", "run"),
    ("pdm", "run"),
    ("pixi", "run"),
    ("bundle", "exec"),
    ("deno", "task"),
    ("cargo", "run"),
    ("dotnet", "run"),
    ("swift", "run"),
];
/// These take their first word for a task of the project.
const TASK_RUNNERS: [&str; 6] = ["make", "just", "mvn", "mvnw", "gradle", "gradlew"];
const BUILDERS: [&str; 7] = ["cargo", "dotnet", "swift", "mvn", "mvnw", "gradle", "gradlew"];
/// The flags with which a program goes to another folder.
const MOVING_FLAGS: [(&str, &str); 8] = [
    ("uv", "--directory"),
    ("uvx", "--directory"),
    ("poetry", "--directory"),
    ("npm", "--prefix"),
    ("pnpm", "--dir"),
    ("pnpm", "-C"),
    ("yarn", "--cwd"),
    ("bun", "--cwd"),
];
const MAX_PACKAGE_BYTES: u64 = 1 << 20;

/// What `${workspaceFolder}` and relative paths go by.
pub struct Workspace {
    pub folder: PathBuf,
    /// If not, the folder is only the current one.
    pub owns_the_file: bool,
}

impl Workspace {
    pub fn of(file: &Path, caller: &Caller) -> Self {
        let file = caller.cwd.join(file);
        let owner = match file.parent() {
            Some(parent) if SETTINGS_FOLDERS.iter().any(|name| parent.ends_with(name)) => parent.parent(),
            parent => parent.filter(|_| file.ends_with(".mcp.json")),
        };
        match owner.and_then(|folder| folder.canonicalize().ok()).filter(|folder| !is_broad(folder, caller)) {
            Some(folder) => Self { folder, owns_the_file: true },
            None => Self { folder: caller.cwd.clone(), owns_the_file: false },
        }
    }

    pub fn resolve(&self, path: &str, caller: &Caller) -> PathBuf {
        self.folder.join(caller.expand_home(path)).components().collect()
    }
}

/// Whether it is the home folder or above. A file from elsewhere must not open that to a server.
pub fn is_broad(folder: &Path, caller: &Caller) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    real(&caller.expand_home("~/")).starts_with(real(folder))
}

/// Whether the command would work otherwise, or not at all, in an empty folder.
pub fn depends_on(command: &[String], folder: &Path) -> bool {
    let is_there = |path: &str| !path.is_empty() && !path.starts_with(['/', '~']) && folder.join(path).exists();
    // A bare word may be a subcommand that only happens to share a folder's name.
    let is_path = |word: &str| word != "." && word.contains(['/', '.']) && is_there(word);
    let names_a_path = command.iter().any(|word| is_path(word.rsplit('=').next().unwrap_or_default()));
    let names_a_module = command.windows(2).filter(|pair| pair[0] == "-m").any(|pair| {
        let top = pair[1].split('.').next().unwrap_or_default();
        is_there(top) || is_there(&format!("{top}.py"))
    });
    let is_own = match (program(command), operands(command).next()) {
        ("npx" | "bunx" | "pnpm" | "yarn", Some(name)) if is_there(&format!("node_modules/.bin/{name}")) => true,
        ("npm" | "pnpm", Some("exec")) => is_there("package.json"),
        ("uv", Some("run")) => is_there("pyproject.toml"),
        ("go", Some("run")) => is_there("go.mod") && !command.iter().any(|word| word.contains('@')),
        ("sh" | "bash" | "zsh", Some(line)) if line.contains(' ') => shlex::split(line)
            .is_some_and(|words| (0..words.len()).any(|at| runs_a_project(&words[at..]) || is_path(&words[at]))),
        _ => false,
    };
    names_a_path || names_a_module || is_own || runs_a_project(command)
}

/// Whether it cannot start at all outside its project.
pub fn runs_a_project(command: &[String]) -> bool {
    let program = program(command);
    script(command).is_some()
        || TASK_RUNNERS.contains(&program)
        || operands(command).next().is_some_and(|verb| PROJECT_RUNNERS.contains(&(program, verb)))
}

/// The error says what the folder lacks.
pub fn check_script(command: &[String], folder: &Path) -> Result<(), &'static str> {
    let Some(script) = script(command) else { return Ok(()) };
    let file = folder.join("package.json");
    let status = file.metadata().ok().filter(fs::Metadata::is_file).ok_or("has no package.json")?;
    let bytes = if status.len() <= MAX_PACKAGE_BYTES { fs::read(&file).unwrap_or_default() } else { Vec::new() };
    let package: Value = serde_json::from_str(&decode(&bytes).0).unwrap_or_default();
    // Only plain npm is judged. The others run programs too, and a flag may choose another package.
    let is_plain = program(command) == "npm" && !command.iter().any(|it| it.starts_with("-w") || it.starts_with("--w"));
    let is_missing = package.is_object() && package["scripts"][script].is_null() && script != "start";
    if is_plain && is_missing { Err("has no such script in its package.json") } else { Ok(()) }
}

/// The position of the flag with which it goes to another folder.
pub fn moving_flag(command: &[String]) -> Option<usize> {
    let program = program(command);
    command.iter().position(|word| MOVING_FLAGS.contains(&(program, word.split('=').next().unwrap_or_default())))
}

/// That folder, if it exists. Its path is made whole, as the server will start there.
pub fn moves_to(command: &mut [String], from: &Path, caller: &Caller) -> Option<PathBuf> {
    let at = moving_flag(command)?;
    let (word, start) = match command[at].find('=') {
        Some(sign) => (&mut command[at], sign + 1),
        None => (command.get_mut(at + 1)?, 0),
    };
    let folder: PathBuf = from.join(caller.expand_home(&word[start..])).components().collect();
    if !folder.is_dir() {
        return None;
    }
    word.replace_range(start.., &folder.to_string_lossy());
    Some(folder)
}

/// Whether its paths are those of a container or of another machine.
pub fn runs_elsewhere(command: &[String]) -> bool {
    ["docker", "podman", "kubectl", "ssh"].contains(&program(command))
}

pub fn needs_no_sandbox(command: &[String]) -> Option<&'static str> {
    match program(command) {
        "docker" | "podman" => Some("a container cannot be started from the sandbox"),
        program if BUILDERS.contains(&program) && runs_a_project(command) => {
            Some("it builds in its folder, where the sandbox does not let it write")
        }
        _ => None,
    }
}

/// The script of `package.json` that it runs.
fn script(command: &[String]) -> Option<&str> {
    let program = program(command);
    let mut operands = operands(command);
    match operands.next().filter(|_| PACKAGE_MANAGERS.contains(&program))? {
        "run" | "run-script" => operands.next().filter(|name| !name.contains(['/', '.']) || program == "npm"),
        "start" => Some("start"),
        "dlx" | "exec" | "x" | "create" | "node" => None,
        name => Some(name).filter(|_| matches!(program, "pnpm" | "yarn")),
    }
}

fn program(command: &[String]) -> &str {
    command.first().and_then(|program| program.rsplit('/').next()).unwrap_or_default()
}

/// Its words that are neither a flag nor the value of one that is known to take one.
fn operands(command: &[String]) -> impl Iterator<Item = &str> {
    let takes_a_value = |flag: &str| {
        ["--loglevel", "--filter", "--workspace"].contains(&flag) || MOVING_FLAGS.iter().any(|(_, it)| *it == flag)
    };
    let pairs = command.windows(2).filter(move |pair| !pair[1].starts_with('-') && !takes_a_value(&pair[0]));
    pairs.map(|pair| pair[1].as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_needs_its_folder_only_if_it_names_something_there() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["pyproject.toml", "serve", "own.py", "conf.json"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        for (line, expected) in [
            ("npm run -s serve", true),
            ("/usr/bin/npm --silent start", true),
            ("pnpm serve", true),
            ("bash -c 'source x && npm run serve'", true),
            ("uv run server", true),
            ("cargo run -q", true),
            ("python3 -m own.main", true),
            ("server --config=conf.json", true),
            ("python3 -m installed", false),
            ("pnpm dlx server", false),
            ("npx -y @scope/server .", false),
            ("server serve", false),
        ] {
            assert_eq!(depends_on(&shlex::split(line).unwrap(), folder.path()), expected, "{line}");
        }
    }
}
