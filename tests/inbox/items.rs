//! `ash inbox`, the notice at the prompt, and notifications.

use serde_json::json;

use crate::{
    shell::hooks::{hooked, settle},
    support::*,
};

fn deliver(w: &World) -> String {
    let id = w.ash(&["--detach", "check the disk"]).ok();
    until("the run ends", || w.status()["runs"] == 0);
    id.trim().into()
}

#[test]
fn an_item_lasts_and_is_read_only_once_printed() {
    let w = World::new();
    let id = deliver(&w);
    w.ash(&["daemon", "restart"]).ok();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    w.ash(&["inbox"]).stdout(writer).exits(141);

    let item = &w.ash(&["inbox", "--json"]).json()[0];
    assert_eq!(
        [&item["run"], &item["prompt"], &item["answer"], &item["status"]],
        [&id, "check the disk", ANSWER, "ok"]
    );
    assert!(item["job"].is_null() && item["error"].is_null());
    assert_eq!(w.ash(&["inbox", "--json"]).json(), json!([]));
    w.ash(&["inbox", "--all"]).ok().has(ANSWER);
}

#[test]
fn what_would_ask_is_refused_and_noted() {
    let w = World::new();
    w.provider.script([
        call("ash_write_project_file", &json!({"path": "made", "content": "x"})),
        call("ash_write_workspace_file", &json!({"path": "note", "content": "x", "purpose": "y"})),
    ]);
    deliver(&w);
    w.ash(&["inbox"]).ok().has("note: refused").has("--grant persist").has("pending").has("--grant write");
    assert!(!w.project.join("made").exists());
}

#[test]
fn a_command_gets_the_answer_as_data_and_its_failure_is_noted() {
    let w = World::new();
    w.write_script(
        "tell",
        "printf '%s|%s|%s' \"$#\" \"$ASH_STATUS\" \"$ASH_ANSWER\" >~/told; echo no route >&2; exit 7",
    );
    w.write(".ash/config.toml", "[notify]\ncommand = ['~/tell']\n");
    w.provider.script([say(&format!("$(echo hi) \x1b[31m{}", "x".repeat(9000)))]);
    deliver(&w);
    assert_eq!(w.read("told"), format!("0|ok|$(echo hi) {}…", "x".repeat(3988)));
    w.ash(&["inbox"]).ok().has(&"x".repeat(9000)).has("notify.command").has("no route");
}

#[test]
#[cfg(target_os = "linux")]
fn the_desktop_gets_no_options_or_markup_from_the_answer() {
    let mut w = World::new();
    w.write_script("desktop/notify-send", "printf '%s\\n' \"$@\" >~/told");
    let folder = w.write("desktop/none", "").with_file_name("");
    w.set("PATH", format!("{}:/usr/bin:/bin", folder.display()));
    w.write(".ash/config.toml", "[notify]\ndesktop = true\n");
    w.provider.script([say(r"--icon <b> \074")]);
    let id = deliver(&w);
    assert_eq!(w.read("told"), format!("--app-name=ash\n--\nash: run {id}: ok\n--icon &lt;b&gt; \\\\074\n"));
}

fn the_prompt_tells_of_each_batch_once(shell: &str) {
    let w = World::new();
    let terminal = hooked(&w, shell, "");
    for unread in 1..=2 {
        deliver(&w);
        terminal.type_line("true");
        terminal.expect(&format!("ash: {unread} unread"));
        settle(&terminal);
        assert_eq!(terminal.screen().matches("unread in").count(), unread);
    }
    deliver(&w);
    w.ash(&["inbox"]).ok();
    settle(&terminal);
    assert_eq!(terminal.screen().matches("unread in").count(), 2);
}

#[test]
fn bash_tells_of_each_batch_once() {
    the_prompt_tells_of_each_batch_once("bash");
}

#[test]
fn zsh_tells_of_each_batch_once() {
    the_prompt_tells_of_each_batch_once("zsh");
}

#[test]
fn fish_tells_of_each_batch_once() {
    the_prompt_tells_of_each_batch_once("fish");
}
