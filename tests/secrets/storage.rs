//! A secret that is masked for the provider is in none of ash's files.

use std::{fs, path::Path};

use super::{MASK, token};
use crate::support::*;

fn question() -> String {
    format!("why does this fail\ntoken={}", token())
}

fn holds_token(path: &Path) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().any(|entry| holds_token(&entry.path())),
        Err(_) => fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(&token())),
    }
}

fn is_stored(w: &World) -> bool {
    until("the run ends", || w.status()["runs"] == 0);
    holds_token(&w.home.join(".ash"))
}

#[test]
fn a_detached_question_is_masked_while_it_runs_and_in_the_inbox() {
    let (w, gate) = (World::new(), Gate::default());
    w.provider.script([say_chunks(&["a", "b"]).hold_after(1, &gate)]);
    w.ash(&["--detach", "--json", &question()]).ok().lacks("masked_words");
    w.ash(&["runs", "list", "--json"]).ok().has(MASK).lacks(&token());
    gate.open();
    assert!(!is_stored(&w));
    assert_eq!(w.ash(&["inbox", "--json"]).json()[0]["prompt"], question().replace(&token(), MASK));
    w.ash(&["--detach", "--no-save", &format!("what is {}", token())]).ok();
    assert!(!is_stored(&w));
    w.ash(&["--detach", "--no-redact", &question()]).ok();
    assert!(is_stored(&w));
}

#[test]
fn every_text_of_a_job_is_masked() {
    let (w, text) = (World::new(), question());
    w.write(".ash/prompts/p.md", "<%= x %>");
    w.write("project/s.json", serde_json::json!({"description": token()}).to_string());
    w.provider.otherwise(say("{}"));
    let add = ["jobs", "add", "--every", "1000h", "--schema", "s.json", "-p", "p", "--set", &format!("x={text}")];
    let added = w.ash(&[&add[..], &["--system", &text, "--notify-if", &text, &text]].concat()).exits(0);
    added.stderr.has("masked 5 secrets from the job");
    let id = added.stdout.trim();
    w.ash(&["jobs", "edit", id, "--notify-if", &text, &text]).exits(0).stderr.has("masked 2 secrets");
    w.ash(&["jobs", "run", id]).ok();
    until("the job has run", || w.provider.count() == 1);
    w.provider.last().text.has("why does this fail").lacks(&token());
    assert!(!is_stored(&w));
    w.ash(&["jobs", "add", "--every", "1000h", "--no-redact", &text]).ok();
    assert!(is_stored(&w));
}

#[test]
fn the_audit_holds_no_secret_from_a_call() {
    let w = World::new();
    w.tool_with(&["--no-save"], command(&["echo", &token()]), "ok");
    w.tool_with(&["--no-save"], command(&[&token()]), "refused");
    assert_eq!(w.audit()[0]["call"], format!("echo {MASK}"));
    assert!(!is_stored(&w));
}

#[test]
fn a_paste_into_a_chat_is_masked_in_its_history() {
    let w = World::new();
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash chat");
    terminal.expect("›");
    terminal.keys(&["-l", &format!("\x1b[200~{}\x1b[201~\r", question())]);
    terminal.expect_times("›", 2);
    w.read(".ash/chat_history").has("why does this fail").has(MASK);
    assert!(!is_stored(&w));
}
