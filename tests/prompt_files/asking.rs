//! Prompt files in questions, chats and jobs; the catalogue.

use serde_json::{Value, json};

use super::*;

#[test]
fn front_matter_shapes_the_request_and_flags_beat_it() {
    let w = World::new();
    save(&w, "p", "---\nmodel: file-model\nsystem: Be terse.\ntemperature: 0.25\n---\nFind <%= focus %>.");
    assert_eq!(w.ash(&words("-p p --set focus=races in here")).ok().trim(), ANSWER);
    let request = w.provider.last();
    assert!(request.newest().starts_with("Find races.") && request.newest().ends_with("in here"));
    request.system().has("Be terse.");
    assert_eq!((&request.body()["model"], &request.body()["temperature"]), (&json!("file-model"), &json!(0.25)));

    w.ash(&words("-m flag-model --system 'Be kind.' --prompt p --set focus=leaks")).ok();
    w.provider.last().system().has("Be kind.").lacks("Be terse.");
    assert_eq!(w.provider.last().body()["model"], "flag-model");

    w.ash(&words("-p p")).fails(2).has("focus");
    w.ash(&words("-p p --set focus")).exits(2);
    assert_eq!(w.provider.count(), 2);
}

#[test]
fn a_schema_inline_or_in_a_file_binds_the_answer() {
    let w = World::new();
    w.write(".ash/prompts/shape.json", r#"{"type": "object", "required": ["n"]}"#);
    for schema in ["shape.json", "{type: object, required: ['n']}"] {
        save(&w, "p", format!("---\nschema: {schema}\n---\nCount."));
        w.provider.script([say("{}"), say(r#"{"n": 1}"#)]);
        assert_eq!(w.ash(&["-p", "p"]).json(), json!({"n": 1}));
    }
}

#[test]
fn built_in_prompts_work_and_the_users_own_win() {
    let w = World::new();
    let listed = || prompts(&w, "list --json").json().as_array().unwrap().clone();
    let names: Vec<_> = listed().iter().map(|row| row["name"].clone()).collect();
    assert_eq!(names, ["commit", "explain-error", "review", "summarise-log"]);
    assert!(listed().iter().all(|row| row["path"].is_null() && row["description"] != ""));
    prompts(&w, "render explain-error").ok().has("error");
    prompts(&w, "render summarise-log").ok().has("log");
    prompts(&w, "render review --set focus=races").ok().has("races");
    w.write("project/birds.txt", "heron\n");
    w.commit("birds.txt");
    w.shell("echo egret >>birds.txt; git add birds.txt; echo stork >>birds.txt");
    prompts(&w, "render commit").ok().has("+egret").has("Count the herons").lacks("stork");

    let own = "---\ndescription: Mine\n---\n$(echo own)\n";
    save(&w, "review", own);
    save(&w, "unfinished", "---\n");
    let path = w.home.join(".ash/prompts/review.md");
    assert_eq!(listed()[2], json!({"name": "review", "description": "Mine", "path": path}));
    prompts(&w, "list").ok().has("Mine").has("broken");
    assert_eq!(prompts(&w, "show review").ok(), own);
    assert_eq!(prompts(&w, "render review").ok(), "own\n");
}

#[test]
fn completions_hold_the_prompt_names() {
    let w = World::new();
    save(&w, "standup", "text");
    for shell in ["bash", "zsh", "fish"] {
        w.ash(&["completions", shell]).ok().has("standup").has("summarise-log");
    }
}

#[test]
fn a_chat_opens_with_the_prompt_and_sends_it_once() {
    let w = World::new();
    save(&w, "p", "Teach <%= topic %>.");
    w.provider.script([say("ready"), say("next")]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash chat -p p --set topic=knots");
    terminal.expect("›");
    terminal.type_line("go on");
    terminal.expect("next");
    assert_eq!(w.provider.last().texts("user"), ["Teach knots.", "go on"]);
}

#[test]
fn a_job_renders_and_checks_trust_at_each_run() {
    let w = World::new();
    w.write("project/x.md", "<%= what %> is $(cat level)");
    let add = |flags| w.ash(&[words("jobs add --every 1000h -p x.md"), words(flags)].concat());
    add("--set what=disk").fails(4);
    prompts(&w, "trust x.md").ok();
    let id = add("--set what=disk").ok().trim().to_owned();
    let run = |index: usize| {
        w.ash(&["jobs", "run", &id]).ok();
        let mut row = Value::Null;
        until("the run ends", || {
            row = w.ash(&["jobs", "log", "--json", &id]).json()[index].clone();
            !row.is_null() && row["status"] != "running"
        });
        row
    };
    for (index, level) in ["low", "high"].into_iter().enumerate() {
        w.write("project/level", level);
        assert_eq!(run(index)["status"], "ok");
        w.provider.last().newest().has(&format!("disk is {level}"));
    }
    w.write("project/x.md", "$(touch ran)");
    run(2).to_string().has("not trusted");
    assert_eq!((w.provider.count(), ran(&w)), (2, false));
}
