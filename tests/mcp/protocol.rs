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
