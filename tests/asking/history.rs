//! `ash history`.

use serde_json::{Value, json};

use crate::support::*;

fn two_conversations() -> World {
    let w = World::new();
    w.provider.script([say("They grow in orchards."), say("Use a claw hammer.")]);
    w.ash(&["-s", "fruit", "where do apples grow"]).ok();
    w.ash(&["-s", "tools", "how do I pull nails"]).ok();
    w
}

fn names(rows: &Value) -> Vec<&str> {
    rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

#[track_caller]
fn search(w: &World, query: &str) -> Value {
    w.ash(&["history", "search", "--json", query]).json()
}

#[test]
fn an_empty_history_is_an_empty_array() {
    let w = World::new().unconfigured();
    assert_eq!(w.ash(&["history", "list", "--json"]).json(), json!([]));
    assert_eq!(w.ash(&["history", "export"]).json(), json!([]));
    assert_eq!(search(&w, "apples"), json!([]));
}

#[test]
fn list_puts_the_most_recently_used_first() {
    let w = two_conversations();
    assert_eq!(names(&w.conversations().into()), ["tools", "fruit"]);
    w.ash(&["-s", "fruit", "and pears"]).ok();
    let rows = w.conversations();
    assert_eq!((&rows[0]["title"], &rows[0]["turn_count"]), (&json!("where do apples grow"), &json!(2)));
    w.ash(&["history", "list"]).ok().has(rows[0]["id"].as_str().unwrap()).has("where do apples grow").has("tools");
}

#[test]
fn times_are_rfc_3339() {
    let w = two_conversations();
    for field in ["created", "updated"] {
        let time = w.conversations()[0][field].as_str().unwrap().to_owned();
        let shape = time.replace(|c: char| c.is_ascii_digit(), "0");
        assert!(
            shape.starts_with("0000-00-00T00:00:00") && (shape.ends_with('Z') || shape.ends_with("+00:00")),
            "{time}"
        );
    }
}

#[test]
fn show_takes_a_name_or_an_id() {
    let w = two_conversations();
    let by_name = w.ash(&["history", "show", "fruit"]).ok();
    by_name.has("where do apples grow").has("They grow in orchards.").lacks("nails");
    assert_eq!(w.ash(&["history", "show", w.conversations()[1]["id"].as_str().unwrap()]).ok(), by_name);
}

#[test]
fn show_holds_tool_calls_and_their_results() {
    let w = World::new().with("ASH_ALLOW", "cat");
    w.write("project/notes.txt", "forty-two herons");
    w.provider.script([command(&["cat", "notes.txt"])]);
    w.ash(&["-s", "birds", "how many"]).ok();
    let turn = &w.ash(&["history", "show", "--json", "birds"]).json()["turns"][0];
    let messages = turn["messages"].as_array().unwrap();
    let roles: Vec<_> = messages.iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["user", "assistant", "tool", "assistant"]);
    assert_eq!(messages[1]["tool_calls"][0]["name"], "run_unix_command");
    messages[2]["text"].as_str().unwrap().has("forty-two herons");
    assert_eq!(turn["usage"]["input_tokens"], 200);
}

#[test]
fn stored_text_cannot_drive_the_terminal() {
    let w = World::new();
    w.ash(&["-s", "log"]).input("apples \x1b]0;title\x07 and \x1b[2J pears").ok();
    for args in [&["history", "list"][..], &["history", "show", "log"], &["history", "search", "apples"]] {
        w.ash(args).ok().has("apples").lacks("\x1b").lacks("\x07");
    }
}

#[test]
fn search_finds_turns_that_hold_all_the_words() {
    let w = two_conversations();
    assert_eq!(names(&search(&w, "APPLES")), ["fruit"]);
    assert_eq!(names(&search(&w, "hammer claw")), ["tools"]);
    assert_eq!(names(&search(&w, "do")), ["tools", "fruit"]);
    assert_eq!(search(&w, "apples nails"), json!([]));
    search(&w, "orchards")[0]["excerpt"].as_str().unwrap().has("orchards");
    w.ash(&["history", "search", "claw", "hammer"]).ok().has("hammer").lacks("orchards");
}

#[test]
fn search_has_no_query_syntax_to_get_wrong() {
    let w = two_conversations();
    for query in ["\"apples", "apples*", "(apples", "apples:", "apples'"] {
        assert_eq!(names(&search(&w, query)), ["fruit"], "{query}");
    }
    assert_eq!(search(&w, "apples OR nails"), json!([]));
}

#[test]
fn rm_removes_one_conversation_with_its_search_entries_and_scratch_files() {
    let w = two_conversations();
    let scratch = w.write(&format!(".ash/scratch/{}/note", w.conversations()[1]["id"].as_str().unwrap()), "");
    w.ash(&["history", "rm", "fruit"]).ok();
    assert_eq!(names(&w.conversations().into()), ["tools"]);
    assert_eq!(search(&w, "apples"), json!([]));
    assert!(!scratch.exists());
    w.ash(&["-s", "fruit", "start again"]).ok();
    w.provider.last().text.lacks("apples");
}

#[test]
fn an_unknown_conversation_is_named() {
    let w = two_conversations();
    for verb in ["show", "rm"] {
        w.ash(&["history", verb, "vegetables"]).fails(2).has("vegetables");
    }
    assert_eq!(w.conversations().len(), 2);
}

#[test]
fn export_holds_every_conversation_as_show_gives_it() {
    let w = two_conversations();
    let exported = w.ash(&["history", "export"]).json();
    let exported = exported.as_array().unwrap();
    assert_eq!(exported.len(), 2);
    for name in ["fruit", "tools"] {
        assert!(exported.contains(&w.ash(&["history", "show", "--json", name]).json()), "{name}");
    }
}

#[test]
fn a_conversation_larger_than_a_default_grpc_message_can_be_shown() {
    let w = World::new().with("ASH_HISTORY_MAX", "1");
    w.provider.otherwise(say_chunks(&[&*"long text ".repeat(9_000); 10]));
    for _ in 0..5 {
        w.ash(&["-s", "long", "hello there"]).ok();
    }
    assert_eq!(w.finishes("long"), ["stop"; 5]);
}

#[test]
fn search_finds_words_in_any_script_whatever_their_accents() {
    let w = World::new();
    let padding = "这是一段很长的文字".repeat(50);
    w.ash(&["-s", "zh", &format!("{padding}如何查看磁盘空间使用情况")]).ok();
    w.ash(&["-s", "ja", "サーバーのnginxログを確認して"]).ok();
    w.ash(&["-s", "fr", "un cafe\u{301} à Zürich"]).ok();
    for (query, name) in
        [("磁盘", "zh"), ("盘 情况", "zh"), ("ログ", "ja"), ("nginx 確認", "ja"), ("CAFÉ zurich", "fr")]
    {
        assert_eq!(names(&search(&w, query)), [name], "{query}");
    }
    search(&w, "磁盘")[0]["excerpt"].as_str().unwrap().has("磁盘");
    for query in ["磁空", "ginx"] {
        assert_eq!(search(&w, query), json!([]), "{query}");
    }
}

#[test]
fn search_keeps_turns_apart_and_leaves_out_what_tools_printed() {
    let (w, gate) = (World::new(), Gate::default());
    w.write("project/notes.txt", "a cormorant");
    w.provider.script([command(&["cat", "notes.txt"]), say("an egret").hold_after(0, &gate), say("a stork")]);
    let slow = w.ash(&["-s", "slow", "a heron"]).input("heron ".repeat(40_000)).start();
    until("it is asked again", || w.provider.count() == 2);
    w.ash(&["-s", "quick", "a crane"]).ok();
    gate.open();
    slow.exits(0);
    assert_eq!(names(&search(&w, "a")), ["quick", "slow"]);
    assert_eq!(names(&search(&w, "heron egret")), ["slow"]);
    assert_eq!([search(&w, "crane egret"), search(&w, "cormorant")], [json!([]), json!([])]);
}
