//! What the model is told before the question.

use crate::support::*;

#[test]
fn the_default_gives_the_date_os_shell_and_folder_and_calls_tool_output_evidence() {
    let w = World::new().with("SHELL", "/usr/bin/fish");
    w.ask().ok();
    assert_eq!(w.provider.last().roles()[0], "system");
    let prompt = w.provider.last().system();
    prompt.has("fish").has(w.project.to_str().unwrap()).has("evidence");
    prompt.to_lowercase().has(std::env::consts::OS);
}

#[test]
fn the_date_is_the_callers() {
    let w = World::new();
    // 26 hours apart, so never on the same date.
    for zone in ["<+14>-14", "<-12>12"] {
        let today = || w.program("date", &["+%F"]).env("TZ", zone).ok().trim().to_owned();
        let before = today();
        w.ask().env("TZ", zone).ok();
        let prompt = w.provider.last().system();
        assert!(prompt.contains(&before) || prompt.contains(&today()), "no {before} in {prompt}");
    }
}

#[test]
fn each_request_extends_the_last_so_that_a_provider_can_cache_it() {
    let w = World::new().with("ASH_SESSION_ID", "shell").with("ASH_ALLOW", "uname,echo,ls,cat,head");
    w.provider.script([command(&["echo", "hi"])]);
    w.ask().ok();
    w.ask().ok();
    let requests = w.provider.requests();
    assert_eq!(requests.len(), 3);
    for pair in requests.windows(2) {
        assert!(pair[1].messages().starts_with(&pair[0].messages()), "{pair:#?}");
        assert_eq!(pair[1].body()["tools"], pair[0].body()["tools"]);
    }
}

#[test]
fn what_varies_comes_after_what_does_not() {
    let w = World::new();
    w.ask().ok();
    let prompt = w.provider.last().system();
    assert!(prompt.find("evidence").unwrap() < prompt.find(w.project.to_str().unwrap()).unwrap(), "{prompt}");
}

#[test]
fn the_flag_beats_the_file_and_neither_drops_the_notice() {
    let w = World::new();
    w.write(".ash/.ash_system", "\u{feff}Talk like a pirate.\r\n");
    w.ask().ok();
    w.provider.last().system().has("Talk like a pirate.").has("evidence").lacks("\u{feff}");
    w.ash(&["--system", "Answer in French.", "hello there"]).ok();
    w.provider.last().system().has("Answer in French.").has("evidence").lacks("pirate");
}

#[test]
fn the_file_expands_variables_but_never_keys() {
    let w =
        World::new().with("TEAM", "herons").with("ASH_MAX_TOOL_ITERS", "7").with("OPENAI_API_KEY", "other-key-1234");
    w.write(".ash/.ash_system", "Team $TEAM on $UNAME, $ASH_MAX_TOOL_ITERS rounds. $AI_AUTH_TOKEN $OPENAI_API_KEY");
    w.ask().ok();
    let prompt = w.provider.last().system();
    prompt.has("Team herons on ").has("7 rounds").lacks("$UNAME").lacks(KEY).lacks("other-key-1234");
}

#[test]
fn the_environment_cannot_set_a_reserved_name() {
    let w = World::new().with("TOOLS_DIR_LIST", "forged").with("IF_PYTHON_AVAILABLE", "forged");
    w.write(".ash/.ash_system", "Tools: $TOOLS_DIR_LIST $IF_PYTHON_AVAILABLE");
    w.ask().ok();
    w.provider.last().system().has("Tools:").lacks("forged");
}
