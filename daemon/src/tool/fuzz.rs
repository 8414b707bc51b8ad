//! What must hold of any text that a tool reads: a pipeline, a page, a file to edit, a script's docs.

use serde_json::{Map, Value, json};

use super::{Toolbox, command, html, pipeline::split, rewrite, scripts::typed_tool};
use crate::domain::{ToolCall, readable, unify_line_ends};

pub fn pipeline(input: &[u8]) {
    let Ok(stages) = split(&String::from_utf8_lossy(input)) else { return };
    assert!((2..=16).contains(&stages.len()) && stages.iter().all(|stage| !stage.is_empty()));
    if let Ok(parsed) = command::parsed(stages.clone()) {
        assert_eq!(split(&parsed.summary), Ok(stages), "the user is shown other words than those that run");
    }
}

pub fn text(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    page(&text);
    if let [file, old, new] = text.splitn(3, '|').collect::<Vec<_>>()[..] {
        edit(file, &unify_line_ends(old), &unify_line_ends(new));
    }
    if let Ok(docs) = serde_json::from_str(&text) {
        script(&docs);
    }
}

fn page(text: &str) {
    let shown = html::to_text(text);
    assert_eq!(shown, shown.trim());
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
    let shown = html::to_text(&format!("<style>{escaped}</style><p>{escaped}</p>"));
    assert!(shown.split_whitespace().eq(text.split_whitespace()), "words were lost or added: {shown:?}");
}

/// Whatever its line ends, the file then reads as the model meant it to.
fn edit(file: &str, old: &str, new: &str) {
    if let Ok(edited) = rewrite::edit(file, old, new) {
        assert_eq!(unify_line_ends(&edited), unify_line_ends(file).replacen(old, new, 1));
    }
    assert_eq!(unify_line_ends(&rewrite::append(file, new)), unify_line_ends(file) + new);
    // An escape sequence may run on into the next line, and the mark of byte order is the file's own.
    if !file.contains(['\x1b', '\u{feff}']) {
        assert_eq!(readable(&rewrite::replace(file, &readable(new))), readable(new));
    }
}

/// Every provider takes its definition, and the model can make up no flag.
fn script(docs: &Map<String, Value>) {
    let Ok(tool) = typed_tool("script", docs) else { return };
    let mut tools = Toolbox::from_iter([tool]);
    for spec in tools.specs().iter() {
        let schema = json!(spec.schema);
        assert!(schema["type"] == "object" && schema["additionalProperties"] == false);
        assert!(["allOf", "anyOf", "oneOf", "not", "$ref"].iter().all(|key| schema.get(key).is_none()));
        assert!(!spec.description.trim().is_empty() && !spec.name.starts_with("mcp_"));
        let parse = |arguments: &str| {
            tools.parse(&ToolCall { id: String::new(), name: spec.name.clone(), arguments: arguments.into() })
        };
        assert!(parse(r#"{"made up": 1}"#).is_err() && parse(r#"{"id": "-x"}"#).is_err());
    }
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("pipeline").iter().for_each(|seed| pipeline(seed));
    crate::seeds::of("tool").iter().for_each(|seed| text(seed));
}
