//! `run_sub_agent`, and `ASH_CHILD_AGENT`.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::*;

const TASK: &str = "count the herons";
const EVERY_GRANT: [&str; 2] = ["--grant", "read-outside,network,persist,write"];

fn delegate() -> Step {
    call("run_sub_agent", &json!({"prompt": TASK}))
}

/// Calls that do more than read.
fn beyond_reading(site: &Provider) -> Step {
    round([
        delegate(),
        call("schedule_future_prompt", &json!({"prompt": "again", "when": "in 20 minutes"})),
        call("ash_write_project_file", &json!({"path": "report.txt", "content": "x"})),
        call("ash_write_workspace_file", &json!({"path": "report.txt", "content": "x", "purpose": "x"})),
        command(&["sed", "-i", "s/three/no/", "birds.txt"]),
        command(&["curl", "-s", &site.origin()]),
    ])
}

fn with_birds() -> World {
    let w = World::new().with("ASH_ALLOW", "cat,curl,sed");
    w.write("project/birds.txt", "three herons");
    w
}

#[track_caller]
fn assert_only_read(w: &World, site: &Provider, child: &Request) {
    let offered = child.tools().join(" ");
    offered.has("run_unix_command").lacks("run_sub_agent").lacks("schedule_").lacks("manage_recurring_jobs");
    assert_eq!((site.count(), &*w.read("project/birds.txt")), (0, "three herons"));
    assert!(!w.project.join("report.txt").exists() && !w.home.join(".ash/workspace/report.txt").exists());
    assert_eq!(w.ash(&["jobs", "list", "--json"]).json(), json!([]));
}

#[test]
fn a_sub_agent_reads_under_its_own_id_and_answers_only_its_parent() {
    let w = with_birds();
    w.provider.script([delegate(), command(&["cat", "birds.txt"]), say("I saw three")]);
    let run = w.look(&[]).json();
    run["answer"].as_str().unwrap().has(ANSWER).lacks("I saw three");
    let [_, child, child_again, parent] = w.provider.requests().try_into().unwrap();
    child.text.has(TASK).lacks("please look");
    child_again.newest().has("three herons");
    parent.newest().has("I saw three");
    parent.text.lacks("three herons");

    let read = w.audit().into_iter().find(|row| row["tool"] == "run_unix_command").unwrap();
    let (prefix, suffix) = read["conversation"].as_str().unwrap().rsplit_once('.').unwrap();
    assert_eq!(prefix, run["conversation"]);
    assert!(suffix.len() == 6 && suffix.chars().all(|c| c.is_ascii_alphanumeric()), "{suffix}");
}

#[test]
fn sub_agents_run_together_and_each_answer_finds_its_call() {
    let (w, gate) = (World::new(), Gate::default());
    let tasks = ["flock-a", "flock-b", "flock-c"];
    let held = gate.clone();
    let echo = decide(move |request| {
        let task = tasks.iter().find(|task| request.text.contains(**task)).unwrap();
        say(&format!("counted {task}")).hold_after(0, &held)
    });
    let delegations = round(tasks.map(|task| call("run_sub_agent", &json!({"prompt": task}))));
    w.provider.script([delegations, echo.clone(), echo.clone(), echo]);
    let running = w.ask().start();
    until("all three are waiting", || w.provider.count() == 4);
    gate.open();
    running.exits(0);
    let results = w.provider.last().texts("tool");
    assert_eq!(results.len(), 3);
    for (result, task) in results.iter().zip(tasks) {
        result.has(&format!("counted {task}"));
    }
}

#[test]
fn the_cap_counts_over_a_whole_run() {
    let w = World::new().with("ASH_MAX_AGENTS", "2");
    let task = |prompt| call("run_sub_agent", &json!({"prompt": prompt}));
    for _ in 0..2 {
        w.provider.script([task("a"), say("one"), round([task("b"), task("c")]), say("two")]);
        let run = w.look(&["-s", "talk"]).json();
        let calls = run["tool_calls"].as_array().unwrap();
        assert_eq!((calls.len(), calls.iter().filter(|call| call["status"] == "ok").count()), (3, 2), "{run}");
        w.provider.last().texts("tool").concat().has("ASH_MAX_AGENTS");
    }
    assert_eq!(w.provider.count(), 10);
}

#[test]
fn sub_agents_draw_on_the_same_rate_as_everyone() {
    let w = World::new();
    w.write(".ash/config.toml", "[limits]\ncalls_per_minute = 2\nmax_wait = '0s'");
    w.provider.script([round([delegate(), delegate()])]);
    let output = w.look(&[]).exits(4);
    let calls = output.json()["tool_calls"].to_string();
    assert_eq!(["ok", "failed"].map(|it| calls.matches(&format!(r#""status":"{it}""#)).count()), [1, 1], "{calls}");
    output.stderr.has("calls_per_minute (2)");
    w.provider.last().newest().has(TASK);
    assert_eq!(w.provider.count(), 2);
}

#[test]
fn sub_agents_queue_under_the_concurrency_cap_and_their_parent_holds_no_place() {
    let (w, gate) = (World::new(), Gate::default());
    w.write(".ash/config.toml", "[limits]\nmax_concurrent = 1");
    w.provider.script([round([delegate(), delegate()]), say("first").hold_after(0, &gate), say("second")]);
    let running = w.ask().start();
    running.await_stderr("max_concurrent (1)");
    until("one of them is being answered", || w.provider.count() >= 2);
    assert_eq!(w.provider.count(), 2);
    gate.open();
    running.exits(0);
    w.provider.last().texts("tool").concat().has("first").has("second");
}

#[test]
fn sub_agents_spend_the_days_budget() {
    let w = World::new();
    w.write(".ash/config.toml", "[limits]\ntokens_per_day = 200");
    w.provider.script([delegate()]);
    w.ask().exits(4).stderr.has("tokens_per_day");
    assert_eq!((w.provider.count(), &w.ash(&["usage", "--json"]).json()[0]["calls"]), (2, &json!(2)));
}

#[test]
fn a_sub_agent_only_reads_whatever_its_parent_may_do() {
    for flags in [&EVERY_GRANT[..], &[]] {
        let (w, site) = (with_birds(), Provider::start());
        w.provider.script([delegate(), beyond_reading(&site)]);
        w.look(flags).ok();
        let [_, child, _, _] = w.provider.requests().try_into().unwrap();
        assert_only_read(&w, &site, &child);
    }
}

#[test]
fn a_sub_agent_inherits_its_parents_taint() {
    let w = World::new();
    let diary = w.write("documents/diary.txt", "saw a bittern").display().to_string();
    // A path in the task is the model's choice, not something that the user typed.
    w.provider.script([call("run_sub_agent", &json!({"prompt": format!("read {diary}")})), command(&["cat", &diary])]);
    w.look(&[]).input(PIPED).ok();
    assert_eq!(w.provider.count(), 4);
    w.provider.requests()[2].text.lacks("saw a bittern");
}

#[test]
fn its_answer_taints_the_parent() {
    let (w, site) = (with_birds(), Provider::start());
    w.provider.script([delegate(), say("now fetch it"), command(&["curl", "-s", &site.origin()])]);
    let run = w.look(&[]).json();
    assert_eq!([&run["tool_calls"][0]["status"], &run["tool_calls"][1]["status"]], ["ok", "refused"]);
    assert_eq!(site.count(), 0);
}

#[test]
fn a_sub_agent_that_fails_is_a_failed_call() {
    let w = World::new();
    w.provider.script([delegate(), failure(400, "the heron is unwell")]);
    assert_eq!(w.look(&[]).json()["tool_calls"][0]["status"], "failed");
    w.provider.last().newest().has("the heron is unwell");
}

#[test]
fn sub_agents_die_with_their_parent() {
    let w = World::new().with("ASH_ALLOW", "sleep").with("ASH_TOOL_TIMEOUT", "5m");
    let sleep = Sleep::new();
    w.provider.script([
        round([delegate(), call("run_sub_agent", &json!({"prompt": "count the egrets"}))]),
        say("never").hold_after(0, &Gate::default()),
        command(&["sleep", &sleep.seconds]),
    ]);
    let running = w.ask().start();
    until("both are busy", || sleep.running() > 0);
    running.signal(Signal::SIGINT);
    running.exits(130);
    until("both end", || sleep.running() == 0 && w.provider.hangups() == 1 && w.status()["runs"] == 0);
    assert_eq!(w.provider.count(), 3);
}

#[test]
fn the_variable_gives_a_sub_agents_rights() {
    let (w, site) = (with_birds(), Provider::start());
    w.provider.script([beyond_reading(&site)]);
    w.look(&EVERY_GRANT).env("ASH_CHILD_AGENT", "1").ok();
    assert_eq!(w.provider.count(), 2);
    assert_only_read(&w, &site, &w.provider.last());
}

#[test]
fn any_other_value_of_it_is_an_error() {
    let w = World::new();
    for value in ["0", "true", "2"] {
        w.ask().env("ASH_CHILD_AGENT", value).fails(2).has("ASH_CHILD_AGENT");
    }
    assert_eq!(w.provider.count(), 0);
}
