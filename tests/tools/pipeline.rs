//! `run_unix_pipeline`.

use crate::support::*;

#[test]
fn quotes_are_honoured_and_nothing_is_expanded() {
    let w = World::new().with("ASH_ALLOW", "echo,cat,grep");
    w.tool(pipeline(r#"echo "a  b" '$HOME' * | grep -E 'x|a  b'|cat"#), "ok").has("a  b $HOME *");
}

#[test]
fn it_takes_two_to_sixteen_stages() {
    let w = World::new();
    for (stages, status) in [(1, "refused"), (2, "ok"), (16, "ok"), (17, "refused")] {
        w.tool(pipeline(&format!("uname{}", " | cat".repeat(stages - 1))), status);
    }
}

#[test]
fn other_shell_syntax_is_refused() {
    let w = World::new();
    for line in ["ls || cat", "ls |", "| ls", "ls | cat > out", "ls | cat; ls", "ls | cat $(ls)", "ls | cat 'open"] {
        w.tool(pipeline(line), "refused");
    }
}

#[test]
fn every_stage_is_checked_before_any_starts() {
    let (w, site) = (World::new().with("ASH_ALLOW", "curl,cat"), Provider::start());
    let fetch = |rest| pipeline(&format!("curl -s {} | {rest}", site.origin()));
    let granted = ["--grant", "network"];
    w.tool_with(&granted, fetch("cat | sh"), "refused");
    w.tool_with(&granted, fetch("cat .env"), "refused");
    w.tool(fetch("cat"), "refused");
    assert_eq!(site.count(), 0);
    w.tool_with(&granted, fetch("cat"), "ok").has(ANSWER);
}

#[test]
fn a_reader_that_stops_early_is_no_failure() {
    World::new().with("ASH_ALLOW", "yes,head").tool(pipeline("yes heron | head -n 2"), "ok").has("heron\nheron");
}

#[test]
fn the_complaint_of_an_early_stage_is_reported() {
    let w = World::new();
    w.attempt(w.look(&[]), pipeline("cat missing.txt | wc -l")).result.has("No such file");
}

#[test]
fn a_timeout_ends_every_stage() {
    let w = World::new().with("ASH_ALLOW", "sleep").with("ASH_TOOL_TIMEOUT", "500ms");
    let sleep = Sleep::new();
    w.tool(pipeline(&format!("sleep {0} | sleep {0}", sleep.seconds)), "failed").has("time");
    until("every stage ends", || sleep.running() == 0);
}
