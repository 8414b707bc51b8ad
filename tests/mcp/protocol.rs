//! Both kinds of revision, and lists of tools that change.

use super::*;

#[test]
fn a_tool_that_a_server_adds_can_be_used_in_the_same_turn_under_either_revision() {
    for settings in ["effects = []", "effects = []\nenv = [\"MODERN\"]"] {
        let w = with_plain(settings).with("MODERN", "1");
        w.provider.script([plain("grow", "title"), plain("title", "grey heron")]);
        w.ask().exits(0).stderr.has("has added or changed").has("mcp_plain_title");
        let offered = |request: usize| w.provider.requests()[request].tools().contains(&"mcp_plain_title".into());
        assert_eq!([offered(0), offered(1)], [false, true], "{settings}");
        w.provider.last().newest().has("Grey Heron");
    }
}

fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

fn with_pages(pages: &Value, more_variables: &str) -> World {
    let w = with_plain(&format!("effects = []\nenv = [\"PAGES\", {more_variables}]")).with("MODERN", "1");
    let file = w.write(".ash/tools/pages.json", pages.to_string());
    w.with("PAGES", file)
}

fn offered(w: &World) -> Vec<String> {
    w.provider.last().tools().iter().filter_map(|name| Some(name.strip_prefix("mcp_plain_")?.into())).collect()
}

#[test]
fn a_long_list_is_read_to_its_end_past_a_malformed_tool() {
    let mut pages = Vec::from_iter((0..40).map(|at| json!({"tools": [], "nextCursor": (at + 1).to_string()})));
    pages[3]["tools"] = json!([{"name": "broken", "inputSchema": "object"}, tool("beside"), null]);
    pages.push(json!({"tools": [tool("last")]}));
    for variables in ["", "\"MODERN\""] {
        let w = with_pages(&json!(pages), variables);
        w.ask().exits(0).stderr.has("broken of the MCP server plain: left out");
        assert_eq!(offered(&w), ["beside", "last"]);
        w.ask().exits(0).stderr.lacks("broken");
        w.ash(&["mcp", "list"]).exits(0).stderr.has("broken");
    }
}

#[test]
fn a_list_that_breaks_off_keeps_its_earlier_pages() {
    for (next, said) in [("0", Some("in a circle")), ("1", Some("not a list of tools")), ("", None)] {
        let w = with_pages(&json!([{"tools": [tool("first")], "nextCursor": next}, {"tools": 7}]), "");
        let stderr = w.ask().exits(0).stderr;
        assert_eq!(offered(&w), ["first"]);
        assert_eq!(stderr.contains("broke off"), said.is_some(), "{stderr}");
        stderr.has(said.unwrap_or_default());
        if next == "1" {
            w.write(".ash/tools/pages.json", json!([{"tools": [tool("first"), tool("second")]}]).to_string());
            w.ask().ok();
            assert_eq!(offered(&w), ["first", "second"]);
        }
    }
}

#[test]
fn a_list_is_read_again_once_its_time_is_up() {
    for (ttl, expected) in [(0, "second"), (3_600_000, "first")] {
        let w = with_pages(&json!([{"tools": [tool("first")], "ttlMs": ttl}]), "\"MODERN\"");
        w.ask().ok();
        w.write(".ash/tools/pages.json", json!([{"tools": [tool("second")], "ttlMs": ttl}]).to_string());
        w.ask().ok();
        assert_eq!(offered(&w), [expected]);
    }
}
