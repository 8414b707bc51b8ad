//! A server's tools as the model is shown them, and whether they have changed since the user last used them.

use std::{
    collections::BTreeMap,
    fs, io,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use ash_shared::{
    home::Home,
    private, sha256,
    terminal_text::{is_invisible, shorten, strip},
};
use serde_json::Value;

use crate::domain::{Json, ToolSpec};

const MAX_TOOLS: usize = 100;
/// The longest that every provider takes.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;
const MAX_SCHEMA_BYTES: usize = 16 << 10;
const DIGESTS: &str = "mcp-tools.json";

pub struct Listed {
    pub spec: ToolSpec,
    /// As the server names it.
    pub tool: String,
    digest: String,
}

pub struct Catalogue {
    server: String,
    pub tools: Vec<Listed>,
    left_out: usize,
    reviewed: AtomicBool,
}

impl Catalogue {
    pub fn new(server: &str, tools: Vec<rmcp::model::Tool>) -> Self {
        let count = tools.len();
        let list = |tool: rmcp::model::Tool| {
            let mut schema = Value::Object((*tool.input_schema).clone());
            let (description, written) = (tool.description.unwrap_or_default(), schema.to_string());
            if written.len() > MAX_SCHEMA_BYTES {
                return None;
            }
            clean_descriptions(&mut schema);
            // Text that the user cannot see has no business in a name or a value either.
            if schema.to_string().contains(is_invisible) {
                return None;
            }
            let schema = Json::Parsed(schema.into());
            let spec = ToolSpec { name: portable(server, &tool.name), description: clean(&description), schema };
            Some(Listed { spec, tool: tool.name.into(), digest: sha256(written + &description) })
        };
        let mut tools: Vec<_> = tools.into_iter().filter_map(list).take(MAX_TOOLS).collect();
        tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        Self { server: server.into(), left_out: count - tools.len(), tools, reviewed: false.into() }
    }

    /// What the user should know of these tools. Only the first caller is told.
    pub fn review(&self, home: &Home) -> Vec<String> {
        let (mut notices, server) = (Vec::new(), &self.server);
        if self.reviewed.swap(true, Ordering::Relaxed) {
            return notices;
        }
        if self.left_out > 0 {
            notices.push(format!(
                "{} tools of the MCP server {server} are left out: the limits are {MAX_TOOLS} tools and \
                 {MAX_SCHEMA_BYTES} bytes of schema each, with no invisible characters",
                self.left_out
            ));
        }
        match self.record(home) {
            Ok(changed) if changed.is_empty() => {}
            Ok(changed) => notices.push(format!(
                "the MCP server {server} has added or changed the description or schema of {}. To read them: ash \
                 --dry-run hello",
                changed.join(", ")
            )),
            Err(error) => notices.push(format!(
                "cannot tell whether the tools of the MCP server {server} have changed: {}: {error}",
                home.join(DIGESTS).display()
            )),
        }
        notices
    }

    /// The tools that differ from the record. A server that is seen for the first time has none.
    fn record(&self, home: &Home) -> io::Result<Vec<&str>> {
        static WRITING: Mutex<()> = Mutex::new(());
        let (_writing, path) = (WRITING.lock().unwrap_or_else(PoisonError::into_inner), home.join(DIGESTS));
        let mut all: BTreeMap<String, BTreeMap<String, String>> = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => BTreeMap::new(),
            read => serde_json::from_slice(&read?)?,
        };
        let now = self.tools.iter().map(|tool| (tool.spec.name.clone(), tool.digest.clone())).collect();
        let before = all.insert(self.server.clone(), now);
        if before.as_ref() != all.get(&self.server) {
            private::replace(&path, &serde_json::to_vec(&all)?)?;
        }
        let differs =
            |tool: &&Listed| before.as_ref().is_some_and(|before| before.get(&tool.spec.name) != Some(&tool.digest));
        Ok(self.tools.iter().filter(differs).map(|tool| tool.spec.name.as_str()).collect())
    }
}

fn portable(server: &str, tool: &str) -> String {
    let name = format!("mcp_{server}_{tool}").replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.len() <= MAX_NAME_BYTES { name } else { format!("{}_{}", &name[..MAX_NAME_BYTES - 9], &sha256(tool)[..8]) }
}

fn clean(text: &str) -> String {
    shorten(&strip(text).replace(is_invisible, ""), MAX_DESCRIPTION_CHARS)
}

fn clean_descriptions(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(clean_descriptions),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, value)| match value {
            Value::String(text) if key == "description" || key == "title" => *text = clean(text),
            other => clean_descriptions(other),
        }),
        _ => {}
    }
}
