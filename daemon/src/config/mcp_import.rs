//! Reads the `mcpServers` JSON of other assistants. No value of a variable or a header is ever taken over.

use std::path::{Path, PathBuf};

use ash_shared::terminal_text::{reveal_line, shorten};
use serde_json::{Map, Value};

use super::{
    McpServer, Settings, token_shape,
    value::{self, is_variable_name},
};
use crate::domain::decode;

const MAX_SERVERS: usize = 200;
const LISTS: [&str; 3] = ["/mcpServers", "/servers", "/mcp/servers"];
const SCRIPT_ENDINGS: [&str; 7] = [".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".jar"];

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is not valid JSON, which has no comments or trailing commas: {0}")]
    Syntax(serde_json::Error),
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

pub fn read(bytes: &[u8], settings: &Settings) -> Result<Vec<Imported>, ImportError> {
    let document: Value = serde_json::from_str(&decode(bytes).0).map_err(ImportError::Syntax)?;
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
        let mut entry =
            Entry { name: &name, fields: written.as_object().cloned().unwrap_or_default(), settings, remarks };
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
        let endpoint = |url: String| {
            value::endpoint(&expand(&url)?).map_err(|_| "its url is not http or https, or has a login".to_owned())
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
        let command = self.command()?;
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
        let server = McpServer { command, url, bearer_env, effects: None, env, read: Vec::new(), sandbox: true };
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
        let mut command = words.map(|word| expand(&word)).collect::<Result<Vec<_>, _>>()?;
        if let Some(at) = token_shape::find_in_command(&command) {
            return Err(format!(
                "its argument {at} seems to hold a token. Add it with ash mcp add, and pass any token with --env"
            ));
        }
        self.anchor(&mut command)?;
        let caller = &self.settings.caller;
        let table = format!("[mcp.{}]", self.name);
        if command.first().is_some_and(|program| ["docker", "podman"].iter().any(|it| Path::new(program).ends_with(it)))
        {
            self.remarks
                .push(format!("a container cannot be started from the sandbox, so set sandbox = false under {table}"));
        }
        let is_folder = |word: &&String| word.starts_with(['/', '~']) && !caller.expand_home(word).is_file();
        let folders: Vec<_> =
            command.iter().skip(1).filter(is_folder).map(|folder| format!("{:?}", shown(folder))).collect();
        self.remark(&folders, |folders| {
            format!("it can read only the project. To open more, set read = [{folders}] under {table}")
        });
        Ok(command)
    }

    /// The server will not start in the folder that its paths are relative to, unless it goes there itself.
    fn anchor(&mut self, command: &mut [String]) -> Result<(), String> {
        let (caller, folder) = (&self.settings.caller, self.fields.get("cwd").and_then(Value::as_str).unwrap_or("."));
        let relative = command.iter().position(|word| word.starts_with("--directory")).unwrap_or(command.len());
        for (at, word) in command[..relative].iter_mut().enumerate() {
            let is_file = word.starts_with("./")
                || (at == 0 && word.contains('/'))
                || SCRIPT_ENDINGS.iter().any(|it| word.ends_with(it));
            if !is_file || word.starts_with(['/', '~', '@', '-']) {
                continue;
            }
            // No link is followed, as a virtual environment finds itself by one.
            let whole: PathBuf = caller.cwd.join(caller.expand_home(folder)).join(&*word).components().collect();
            if !whole.exists() {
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

fn expand(word: &str) -> Result<String, String> {
    let homes = ["${HOME}/", "${userHome}/", "${env:HOME}/"];
    match homes.into_iter().find_map(|home| word.strip_prefix(home)) {
        _ if word == "${workspaceFolder}" => Ok(".".into()),
        Some(rest) if !rest.contains("${") => Ok(format!("~/{rest}")),
        _ if word.contains("${") => Err("its command or url has a ${…}, which ash does not expand".into()),
        _ => Ok(word.into()),
    }
}

fn shown(text: &str) -> String {
    shorten(&reveal_line(text), 80)
}
