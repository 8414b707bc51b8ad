//! What must hold of any text as another assistant's MCP servers, or as an entry of `network.allow_hosts`.

use std::sync::LazyLock;

use ash_shared::home::Home;
use serde_json::Value;
use url::Host;

use super::{Caller, McpServer, Settings, mcp_import, network::HostPattern};

const CANARY: &str = "plumOtterHeron";
const NOWHERE: &str = "/dev/null/nowhere";

#[allow(clippy::unwrap_used, reason = "a check that could not be set up must fail")]
pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let caller = Caller { cwd: "/".into(), time_zone: "UTC".into(), ..Caller::default() };
    let mut settings = Settings::load(&Home::at("/nonexistent".as_ref()).unwrap(), caller).unwrap();
    (settings.file.prompts.shell, settings.file.prompts.locked) = (false, true);
    settings.caller.cwd = NOWHERE.into();
    settings
});

pub fn check(input: &[u8]) {
    import(input);
    if let Ok(mut document) = serde_json::from_slice::<Value>(input)
        && !document.to_string().contains(CANARY)
    {
        plant(&mut document);
        assert!(!import(document.to_string().as_bytes()).contains(CANARY), "a value was taken over");
    }
    host_pattern(&String::from_utf8_lossy(input));
}

/// Returns all that would be stored or shown.
fn import(input: &[u8]) -> String {
    let mut all = String::new();
    for imported in mcp_import::read(input, "mcp.json".as_ref(), &SETTINGS).unwrap_or_default() {
        let mut shown = imported.remarks.iter().chain([&imported.name]).chain(imported.server.as_ref().err());
        assert!(!shown.any(|text| text.contains(char::is_control)));
        if let Ok(server) = &imported.server {
            assert!(McpServer::check_name(&imported.name).and(server.check()).is_ok(), "config.toml would not load");
            assert!(server.sandbox && server.read.is_empty() && server.effects.is_none(), "it was given rights");
        }
        all += &format!("{:?} {:?}", imported.server, imported.remarks);
    }
    all
}

/// In place of the value of every variable and header.
fn plant(value: &mut Value) {
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        if let ("env" | "headers", Some(pairs)) = (key.as_str(), field.as_object_mut()) {
            pairs.values_mut().for_each(|value| *value = format!("Bearer {CANARY}").into());
        }
        plant(field);
    }
}

fn host_pattern(text: &str) {
    let Ok(pattern) = HostPattern::try_from(text.to_owned()) else { return };
    let covers = |name: &str| pattern.covers(&Host::Domain(name.into()), 80);
    let is_suffix = text.trim().starts_with("*.");
    if covers("a.test") {
        assert!(!covers("a.example"), "it covers every host");
        assert_eq!(covers("ba.test"), is_suffix);
    }
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("config").iter().for_each(|seed| check(seed));
}
