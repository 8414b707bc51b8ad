//! Reads the `mcpServers` JSON of other assistants. No value of a variable or a header is ever taken over.

use std::path::{Path, PathBuf};

use ash_shared::terminal_text::{reveal_line, shorten};
use jsonc_parser::{ParseOptions, errors::ParseError};
use serde_json::{Map, Value};

use super::{
    McpServer, Settings,
    mcp_folder::{self, Workspace},
    token_shape,
    value::{self, is_variable_name},
};
use crate::domain::decode;

const MAX_SERVERS: usize = 200;
const LISTS: [&str; 3] = ["/mcpServers", "/servers", "/mcp/servers"];
const NOT_EXPANDED: &str = "its command, cwd or url has a ${…}, which ash does not expand";
const SCRIPT_ENDINGS: [&str; 7] = [".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".jar"];
/// What editors allow in their settings. Anything looser could be read otherwise than the editor reads it.
const WITH_COMMENTS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is not valid JSON: {0}")]
    Syntax(ParseError),
    #[error("it has no servers under \"mcpServers\" or \"servers\"")]
    NoServers,
    #[error("it has over {MAX_SERVERS} servers")]
    TooMany,
}

pub struct Imported {
    pub name: String,
    /// The error says why it cannot be carried over.
    pub server: Result<McpServer, String>,
    /// What was left behind, and what to do about it.
    pub remarks: Vec<String>,
}

/// `file` is where the bytes are from.
pub fn read(bytes: &[u8], file: &Path, settings: &Settings) -> Result<Vec<Imported>, ImportError> {
    let document: Value =
        jsonc_parser::parse_to_serde_value(&decode(bytes).0, &WITH_COMMENTS).map_err(ImportError::Syntax)?;
    let workspace = &Workspace::of(file, &settings.caller);
    let shared = LISTS.into_iter().filter_map(|list| document.pointer(list)?.as_object()).flatten();
    let projects = document["projects"].as_object().into_iter().flatten();
    let local = projects.flat_map(|(_, project)| project["mcpServers"].as_object().into_iter().flatten());
    let servers: Vec<_> = shared.map(|it| (it, false)).chain(local.map(|it| (it, true))).collect();
    match servers.len() {
        0 => return Err(ImportError::NoServers),
        1..=MAX_SERVERS => {}
        _ => return Err(ImportError::TooMany),
    }
    let import = |((given, written), is_local): ((&String, &Value), bool)| {
        let name: String =
            given.trim().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-").chars().take(32).collect();
        let remarks = Vec::from_iter((name != *given).then(|| format!("it was named '{}'", shown(given))));
        let mut entry = Entry {
            name: &name,
            fields: written.as_object().cloned().unwrap_or_default(),
            settings,
            workspace,
            uses_workspace: false,
            remarks,
        };
        let server =
            if is_local { Err("it is for one project, and ash's servers are for all".into()) } else { entry.convert() };
        Imported { remarks: entry.remarks, name, server }
    };
    Ok(servers.into_iter().map(import).collect())
}

struct Entry<'a> {
    name: &'a str,
    /// Those that have not been used yet.
    fields: Map<String, Value>,
    settings: &'a Settings,
    workspace: &'a Workspace,
    /// Whether `${workspaceFolder}` has been replaced by a path.
    uses_workspace: bool,
    remarks: Vec<String>,
}

impl Entry<'_> {
    fn convert(&mut self) -> Result<McpServer, String> {
        McpServer::check_name(self.name)?;
        if self.take(&["disabled"]) == true || self.take(&["enabled"]) == false {
            return Err("it is disabled".into());
        }
        let (kind, url) =
            (self.text(&["type", "transport", "transportType"])?, self.text(&["url", "serverUrl", "httpUrl"])?);
        let endpoint = |url: String| match url.contains("${") {
            true => Err(NOT_EXPANDED),
            false => value::endpoint(&url).map_err(|_| "its url is not http or https, or has a login"),
        };
        let url = url.map(endpoint).transpose()?;
        let is_sse = |kind: String| kind.trim().eq_ignore_ascii_case("sse");
        if kind
            .map_or_else(|| url.as_ref().is_some_and(|url| url.path().trim_end_matches('/').ends_with("/sse")), is_sse)
        {
            return Err(
                "it uses the older SSE transport. Add its streamable HTTP address, which often ends in /mcp".into()
            );
        }
        if url.as_ref().is_some_and(token_shape::is_in_url) {
            return Err(
                "its url seems to hold a token. Add it with ash mcp add, and pass any token with --bearer-env".into()
            );
        }
        let mut command = self.command()?;
        let cwd = if command.is_empty() { None } else { self.place(&mut command)? };
        let (env, bearer_env) = if url.is_some() { (Vec::new(), self.bearer()?) } else { (self.variables()?, None) };
        let (set, unset): (Vec<_>, Vec<_>) = env
            .iter()
            .chain(&bearer_env)
            .map(String::as_str)
            .partition(|name| self.settings.variables.get(name).is_some());
        let env_file = self.settings.home.join(".ash_env");
        self.remark(&set, |names| format!("it will be given your {names}"));
        self.remark(&unset, |names| {
            format!("no value was copied, so set {names} in your environment or in {}", env_file.display())
        });
        let left: Vec<_> = self.fields.keys().map(|key| shown(key)).collect();
        self.remark(&left, |keys| format!("left out: {keys}"));
        let server = McpServer { command, url, bearer_env, effects: None, env, read: Vec::new(), cwd, sandbox: true };
        Ok(server.check().map(|()| server)?)
    }

    fn command(&mut self) -> Result<Vec<String>, String> {
        let args = match self.take(&["args"]) {
            Value::Null => Some(Vec::new()),
            args => args.as_array().and_then(|args| args.iter().map(scalar).collect()),
        };
        let args = args.ok_or("its args are not a list of words")?;
        let Some(program) = self.text(&["command"])?.filter(|program| !program.trim().is_empty()) else {
            return Ok(Vec::new());
        };
        let line = (args.is_empty() && !Path::new(&program).exists()).then(|| shlex::split(&program)).flatten();
        let words = line.unwrap_or_else(|| vec![program]).into_iter().chain(args);
        let command = words.map(|word| self.expand(&word)).collect::<Result<Vec<_>, _>>()?;
        if let Some(at) = token_shape::find_in_command(&command) {
            return Err(format!(
                "its argument {at} seems to hold a token. Add it with ash mcp add, and pass any token with --env"
            ));
        }
        Ok(command)
    }

    /// Returns the folder in which it must start, if it needs one.
    fn place(&mut self, command: &mut [String]) -> Result<Option<String>, String> {
        let caller = &self.settings.caller;
        let written = self.text(&["cwd"])?.filter(|cwd| !cwd.trim().is_empty());
        let written = written.map(|cwd| self.expand(&cwd)).transpose()?;
        let mut folder = self.workspace.resolve(written.as_deref().unwrap_or("."), caller);
        if !folder.is_dir() {
            return Err(format!("its cwd, {}, is not a folder", shown(&folder.to_string_lossy())));
        }
        let is_needed = written.is_some() || self.uses_workspace || mcp_folder::depends_on(command, &folder);
        self.anchor(command, &folder)?;
        let moves_to = mcp_folder::moves_to(command, &folder, caller);
        let is_needed = is_needed || moves_to.is_some();
        folder = moves_to.unwrap_or(folder);
        mcp_folder::check_script(command, &folder)
            .map_err(|lack| format!("{} {lack}. Import from its folder", shown(&folder.to_string_lossy())))?;

        // So that neither a link nor `..` makes it seem to be elsewhere.
        let folder = folder.canonicalize().map_err(|error| format!("{}: {error}", whole(&folder)))?;
        let cwd = Some(folder).filter(|_| is_needed).filter(|folder| !mcp_folder::is_broad(folder, caller));
        if cwd.is_none() && mcp_folder::runs_a_project(command) {
            return Err(
                "it would start in your home folder or above, and could read that. Add it with ash mcp add --cwd"
                    .into(),
            );
        }
        match &cwd {
            Some(cwd) if self.workspace.owns_the_file && !cwd.starts_with(&self.workspace.folder) => {
                return Err(format!(
                    "it would start in {}, outside its project, and could read that. Add it with ash mcp add --cwd",
                    whole(cwd)
                ));
            }
            Some(cwd) => self.remarks.push(format!("it starts in {}, and can read that", whole(cwd))),
            None if written.is_some() => {
                self.remarks.push("left out: cwd, which would let it read your home folder".into())
            }
            None => {}
        }
        self.remark_on_rights(command, cwd.as_deref());
        Ok(cwd.map(|folder| folder.to_string_lossy().into()))
    }

    fn remark_on_rights(&mut self, command: &[String], cwd: Option<&Path>) {
        let caller = &self.settings.caller;
        let table = format!("[mcp.{}]", self.name);
        let program = command.first().map_or("", String::as_str);
        if !program.contains('/') && !caller.search_path().iter().any(|folder| folder.join(program).is_file()) {
            self.remarks.push(format!("{} is not installed, so it cannot start yet", shown(program)));
        }
        if let Some(obstacle) = mcp_folder::needs_no_sandbox(command) {
            self.remarks.push(format!("{obstacle}, so set sandbox = false under {table}"));
        }
        let named = command.iter().skip(1).filter(|word| word.starts_with(['/', '~']));
        let files = named.filter_map(|word| caller.expand_home(word).canonicalize().ok()).filter(|it| it.is_file());
        let outside: Vec<_> =
            files.filter(|file| !file.starts_with(&self.workspace.folder)).map(|it| whole(&it)).collect();
        self.remark(&outside, |files| format!("it can read {files}"));
        let is_closed = |path: PathBuf| !path.is_file() && !cwd.is_some_and(|cwd| path.starts_with(cwd));
        let is_folder = |word: &&String| word.starts_with(['/', '~']) && is_closed(caller.expand_home(word));
        let folders: Vec<_> =
            command.iter().skip(1).filter(is_folder).map(|folder| format!("{:?}", shown(folder))).collect();
        self.remark(&folders, |folders| {
            format!("it can read only the project. To open more, set read = [{folders}] under {table}")
        });
    }

    /// Makes the paths of its program and its scripts whole, unless it goes to another folder itself.
    fn anchor(&mut self, command: &mut [String], folder: &Path) -> Result<(), String> {
        let relative = mcp_folder::moving_flag(command).unwrap_or(command.len());
        let is_here = !mcp_folder::runs_elsewhere(command);
        for (at, word) in command[..relative].iter_mut().enumerate() {
            let is_code = (at == 0 && word.contains('/')) || SCRIPT_ENDINGS.iter().any(|it| word.ends_with(it));
            if is_code && is_here && word.starts_with(['/', '~']) && !self.settings.caller.expand_home(&*word).exists()
            {
                return Err(format!("{} does not exist", shown(word)));
            }
            if !(is_code || word.starts_with("./")) || word.starts_with(['/', '~', '@', '-']) {
                continue;
            }
            // No link is followed, as a virtual environment finds itself by one.
            let whole: PathBuf = folder.join(&*word).components().collect();
            // Any other file may be one that it will make.
            if is_code && !whole.exists() {
                return Err(format!("{} is a relative path, and is not here. Import from its folder", shown(word)));
            }
            self.remarks.push(format!("{} is taken to be {}", shown(word), shown(&whole.to_string_lossy())));
            *word = whole.to_string_lossy().into();
        }
        Ok(())
    }

    fn variables(&mut self) -> Result<Vec<String>, String> {
        let (passed, left): (Vec<_>, Vec<_>) = self
            .pairs("env")?
            .into_iter()
            .partition(|(name, _)| is_variable_name(name) && name != "PATH" && name != "HOME");
        self.remark(&Vec::from_iter(left.iter().map(|(name, _)| shown(name))), |names| {
            format!("left out of env: {names}")
        });
        let renamed =
            passed.iter().filter_map(|(name, value)| Some((name, variable_in(value).filter(|it| it != name)?)));
        let renamed: Vec<_> = renamed.map(|(name, source)| format!("{name} from {source}")).collect();
        self.remark(&renamed, |pairs| format!("ash passes a variable under its own name, so it does not take {pairs}"));
        Ok(passed.into_iter().map(|(name, _)| name).collect())
    }

    /// A name that it makes up must not be that of another token of the user's.
    fn bearer(&mut self) -> Result<Option<String>, String> {
        let (mut variable, mut left) = (None, Vec::new());
        for (header, value) in self.pairs("headers")? {
            match value.trim().split_once(' ') {
                Some((scheme, token))
                    if scheme.eq_ignore_ascii_case("bearer") && header.eq_ignore_ascii_case("authorization") =>
                {
                    let own = || format!("MCP_{}_BEARER", self.name.to_uppercase().replace('-', "_"));
                    variable = Some(variable_in(token).map_or_else(own, String::from));
                }
                _ => left.push(shown(&header)),
            }
        }
        self.remark(&left, |headers| format!("left out of headers: {headers}"));
        Ok(variable)
    }

    fn expand(&mut self, word: &str) -> Result<String, String> {
        const HOMES: [&str; 3] = ["${HOME}", "${userHome}", "${env:HOME}"];
        const WORKSPACES: [&str; 3] = ["${workspaceFolder}", "${workspaceRoot}", "${CLAUDE_PROJECT_DIR}"];
        // In a file that is for every project, it is whichever is current.
        if WORKSPACES.contains(&word) && !self.workspace.owns_the_file {
            return Ok(".".into());
        }
        let mut word = word.replace("${pathSeparator}", "/").replace("${/}", "/");
        if let Some(rest) = HOMES.into_iter().find_map(|home| word.strip_prefix(home)?.strip_prefix('/')) {
            word = format!("~/{rest}");
        }
        for home in HOMES {
            word = word.replace(home, &self.settings.caller.expand_home("~/").components().as_path().to_string_lossy());
        }
        for workspace in WORKSPACES {
            self.uses_workspace |= word.contains(workspace);
            word = word.replace(workspace, &self.workspace.folder.to_string_lossy());
        }
        if word.contains("${") { Err(NOT_EXPANDED.into()) } else { Ok(word) }
    }

    fn take(&mut self, keys: &[&str]) -> Value {
        let values: Vec<_> = keys.iter().filter_map(|key| self.fields.shift_remove(*key)).collect();
        values.into_iter().find(|value| !value.is_null()).unwrap_or_default()
    }

    fn text(&mut self, keys: &[&str]) -> Result<Option<String>, String> {
        let value = Some(self.take(keys)).filter(|value| !value.is_null());
        value
            .map(|value| value.as_str().map(String::from).ok_or_else(|| format!("its {} is not text", keys[0])))
            .transpose()
    }

    fn pairs(&mut self, key: &str) -> Result<Vec<(String, String)>, String> {
        match self.take(&[key]) {
            Value::Null => Ok(Vec::new()),
            Value::Object(pairs) => {
                Ok(pairs.into_iter().map(|(name, value)| (name, scalar(&value).unwrap_or_default())).collect())
            }
            _ => Err(format!("its {key} is not an object")),
        }
    }

    fn remark<T: std::borrow::Borrow<str>>(&mut self, items: &[T], say: impl FnOnce(String) -> String) {
        self.remarks.extend((!items.is_empty()).then(|| say(items.join(", "))));
    }
}

fn scalar(value: &Value) -> Option<String> {
    value.as_str().map(String::from).or_else(|| (value.is_number() || value.is_boolean()).then(|| value.to_string()))
}

/// As in `${NAME}` or `${env:NAME}`.
fn variable_in(value: &str) -> Option<&str> {
    let name = value.trim().strip_prefix("${")?.strip_suffix('}')?.trim_start_matches("env:");
    is_variable_name(name).then_some(name)
}

fn shown(text: &str) -> String {
    shorten(&reveal_line(text), 80)
}

/// For a path that is opened to a server. Its end matters most.
fn whole(path: &Path) -> String {
    reveal_line(&path.to_string_lossy())
}
