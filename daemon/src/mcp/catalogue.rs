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
    terminal_text::{is_invisible, reveal_line, shorten, strip},
};
use serde_json::Value;

use crate::domain::{Json, ToolSpec};

const MAX_TOOLS: usize = 100;
/// The longest that every provider takes.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 16 << 10;
const MAX_SCHEMA_BYTES: usize = 16 << 10;
const MAX_NAMED: usize = 10;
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
    /// By what is wrong with them.
    flawed: BTreeMap<Flaw, Named>,
    /// Why the list could not be read to its end.
    unfinished: Option<String>,
    reviewed: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Flaw {
    NoName,
    NoSchema,
    LargeSchema,
    Invisible,
    TooMany,
    /// The tool is still offered.
    LongDescription,
}

/// The first few of some tools.
#[derive(Default, PartialEq)]
struct Named {
    names: Vec<String>,
    others: usize,
}

impl Catalogue {
    pub(super) fn new(server: &str) -> Self {
        Self {
            server: server.into(),
            tools: Vec::new(),
            flawed: BTreeMap::new(),
            unfinished: None,
            reviewed: false.into(),
        }
    }

    /// Only the name, the description and the schema are read, so no fault in the rest of it matters.
    pub(super) fn add(&mut self, tool: &Value) {
        let Some(name) = tool["name"].as_str().filter(|name| !name.is_empty()) else {
            return self.note(Flaw::NoName, "a tool");
        };
        let description = tool["description"].as_str().unwrap_or_default();
        let schema = match usable(&tool["inputSchema"]) {
            Ok(schema) => schema,
            Err(flaw) => return self.note(flaw, name),
        };
        let digest = sha256(tool["inputSchema"].to_string() + description);
        if self.tools.iter().any(|known| known.tool == name && known.digest == digest) {
            return;
        }
        if self.tools.len() == MAX_TOOLS {
            return self.note(Flaw::TooMany, name);
        }
        let description = clean(description);
        if description.chars().count() > MAX_DESCRIPTION_CHARS {
            self.note(Flaw::LongDescription, name);
        }
        let spec = ToolSpec {
            name: portable(&self.server, name),
            description: shorten(&description, MAX_DESCRIPTION_CHARS),
            schema: Json::Parsed(schema.into()),
        };
        self.tools.push(Listed { spec, tool: name.into(), digest });
    }

    fn note(&mut self, flaw: Flaw, tool: &str) {
        let named = self.flawed.entry(flaw).or_default();
        if named.names.len() < MAX_NAMED {
            named.names.push(shorten(&reveal_line(tool), MAX_NAME_BYTES));
        } else {
            named.others += 1;
        }
    }

    pub(super) fn finish(&mut self, unfinished: Option<String>) {
        self.tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        self.unfinished = unfinished;
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let identity = |listed: &Listed| (listed.tool.clone(), listed.digest.clone());
        self.tools.iter().map(identity).eq(other.tools.iter().map(identity)) && self.losses() == other.losses()
    }

    /// What of the server's list the model does not get.
    pub fn losses(&self) -> Vec<String> {
        let server = &self.server;
        let mut notices = Vec::new();
        for (flaw, Named { names, others }) in &self.flawed {
            let others = if *others > 0 { format!(" and {others} more") } else { String::new() };
            let fate = match flaw {
                Flaw::NoName => "left out, for want of a name".into(),
                Flaw::NoSchema => "left out, for want of an object as inputSchema".into(),
                Flaw::LargeSchema => format!("left out, for a schema of over {MAX_SCHEMA_BYTES} bytes"),
                Flaw::Invisible => "left out, for invisible characters in the schema".into(),
                Flaw::TooMany => format!("left out, as a server may offer {MAX_TOOLS} tools"),
                Flaw::LongDescription => format!("description cut to {MAX_DESCRIPTION_CHARS} characters"),
            };
            notices.push(format!("{}{others} of the MCP server {server}: {fate}", names.join(", ")));
        }
        if let Some(cause) = &self.unfinished {
            notices.push(format!("the MCP server {server} may have more tools, but its list broke off: {cause}"));
        }
        notices
    }

    /// What the user should know of these tools. Only the first caller is told.
    pub fn review(&self, home: &Home) -> Vec<String> {
        if self.reviewed.swap(true, Ordering::Relaxed) {
            return Vec::new();
        }
        let server = &self.server;
        let mut notices = self.losses();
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
    strip(text).replace(is_invisible, "")
}

fn usable(schema: &Value) -> Result<Value, Flaw> {
    if !schema.is_object() {
        return Err(Flaw::NoSchema);
    }
    if schema.to_string().len() > MAX_SCHEMA_BYTES {
        return Err(Flaw::LargeSchema);
    }
    let mut schema = schema.clone();
    clean_descriptions(&mut schema);
    // Text that the user cannot see has no business in a name or a value either.
    if schema.to_string().contains(is_invisible) { Err(Flaw::Invisible) } else { Ok(schema) }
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_flaw_costs_only_its_own_tool_and_is_named() {
        let tool =
            |name: &str, description: String| json!({"name": name, "description": description, "inputSchema": {}});
        let mut catalogue = Catalogue::new("s");
        for tool in [
            json!(7),
            json!({"name": "bare\u{1b}"}),
            json!({"name": "odd", "description": 7, "annotations": "x", "inputSchema": {}}),
            json!({"name": "big", "inputSchema": {"description": "x".repeat(MAX_SCHEMA_BYTES)}}),
            tool("whole", "x".repeat(MAX_DESCRIPTION_CHARS)),
            tool("whole", "x".repeat(MAX_DESCRIPTION_CHARS)),
            tool("long", "x".repeat(MAX_DESCRIPTION_CHARS + 1)),
        ] {
            catalogue.add(&tool);
        }
        catalogue.finish(None);
        assert_eq!(Vec::from_iter(catalogue.tools.iter().map(|it| &it.tool)), ["long", "odd", "whole"]);
        assert_eq!(catalogue.tools[2].spec.description, "x".repeat(MAX_DESCRIPTION_CHARS));
        assert_eq!(
            catalogue.losses(),
            [
                "a tool of the MCP server s: left out, for want of a name".into(),
                format!(
                    "{} of the MCP server s: left out, for want of an object as inputSchema",
                    reveal_line("bare\u{1b}")
                ),
                "big of the MCP server s: left out, for a schema of over 16384 bytes".into(),
                "long of the MCP server s: description cut to 16384 characters".into(),
            ]
        );
    }
}
