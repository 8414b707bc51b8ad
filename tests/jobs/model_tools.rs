//! The tools with which the model schedules work.

use serde_json::json;

use super::*;

fn once(when: &str, cwd: &str) -> Step {
    call("schedule_future_prompt", &json!({"prompt": "check the disk", "when": when, "cwd": cwd}))
}

fn recurring(cron: &str) -> Step {
    call("schedule_recurring_prompt", &json!({"prompt": "check the disk", "cron": cron, "purpose": "free space"}))
}

fn manage(arguments: &Value) -> Step {
    call("manage_recurring_jobs", arguments)
}

#[test]
fn a_future_prompt_runs_with_its_creators_key() {
    let w = World::new();
    w.tool(once("in 2 seconds", "."), "ok");
    assert_eq!(settled(&w, &id_of(&list(&w)[0]["id"]), 1)[0]["status"], "ok");
    w.provider.last().newest().has("check the disk");
    w.provider.last().headers["authorization"].has(KEY);
}

#[test]
fn a_recurring_prompt_is_echoed_listed_explained_and_cancelled() {
    let w = World::new().with("TZ", "Asia/Tokyo");
    let echo = w.tool(recurring("0 9 * * 1-5"), "ok");
    let [job] = list(&w).try_into().unwrap();
    assert_eq!([&job["tz"], &job["purpose"]], ["Asia/Tokyo", "free space"]);
    let (id, schedule) = (id_of(&job["id"]), job["schedule"].as_str().unwrap());
    echo.has(&id).has(schedule).has("Asia/Tokyo");
    w.tool(manage(&json!({"action": "list"})), "ok").has(&id).has("check the disk");
    w.tool(manage(&json!({"action": "explain", "id": id})), "ok").has(schedule);
    w.tool(manage(&json!({"action": "cancel", "id": id})), "ok");
    assert!(list(&w).is_empty());
}

#[test]
fn in_a_tainted_conversation_every_change_asks() {
    let w = World::new();
    let id = add_idle(&w, "");
    let before = list(&w);
    for step in [
        once("in 20 minutes", "."),
        recurring("@daily"),
        manage(&json!({"action": "modify", "id": id, "prompt": "sing"})),
        manage(&json!({"action": "cancel", "id": id})),
    ] {
        w.tainted(&[], step, "refused").has("approve");
    }
    w.tainted(&[], manage(&json!({"action": "list"})), "ok").has("check the disk");
    assert_eq!(list(&w), before);
}

#[test]
fn a_folder_outside_the_project_needs_read_outside() {
    let w = World::new();
    w.write("documents/diary.txt", "");
    let elsewhere = || once("in 20 minutes", "../documents");
    w.tainted(&["--grant", "persist"], elsewhere(), "refused").has("read outside");
    assert!(list(&w).is_empty());
    w.tainted(&["--grant", "persist,read-outside"], elsewhere(), "ok");
    assert_eq!(list(&w)[0]["cwd"], json!(w.home.join("documents")));
}

#[test]
fn a_models_edit_drops_the_grants_and_passes_on_its_taint() {
    let w = World::new();
    for (field, shown_as, value) in [("prompt", "prompt", "sing"), ("cron", "expression", "0 9 1 1 *")] {
        let id = add_idle(&w, "--grant network,write");
        let modify = || manage(&json!({"action": "modify", "id": id, field: value}));
        w.tool(modify(), "ok");
        let job = show(&w, &id);
        assert_eq!([&job[shown_as], &job["grants"]], [&json!(value), &json!([])]);
        w.tainted(&["--grant", "persist"], modify(), "ok");
        assert_eq!(show(&w, &id)["tainted"], true);
    }
}

#[test]
fn a_tainted_jobs_prompt_taints_whoever_reads_it() {
    let w = World::new();
    w.tainted(&["--grant", "persist"], recurring("@daily"), "ok");
    w.tool_with(&["-s", "reader"], manage(&json!({"action": "list"})), "ok").has("check the disk");
    assert_eq!(w.ash(&["history", "show", "--json", "reader"]).json()["tainted"], true);
}

#[test]
fn bad_or_too_frequent_schedules_are_not_stored() {
    let w = World::new();
    w.tool(recurring("*/15 * 1 1 *"), "ok");
    let before = list(&w);
    let id = id_of(&before[0]["id"]);
    for (step, says) in [
        (recurring("*/5 * * * *"), "15"),
        (recurring("0,1 9 * * *"), "15"),
        (manage(&json!({"action": "modify", "id": id, "cron": "* * * * *"})), "15"),
        (recurring("0 0 30 2 *"), "never"),
        (once("2001-01-01 09:00", "."), "2001"),
        (once("in 20 minutes", "no-such-folder"), "no-such-folder"),
        (manage(&json!({"action": "cancel", "id": "987654"})), "987654"),
        (manage(&json!({"action": "cancel"})), "id"),
    ] {
        let attempt = w.attempt(w.look(&[]), step);
        assert_ne!(attempt.status, "ok", "{attempt:?}");
        attempt.result.has(says);
    }
    assert_eq!(list(&w), before);
}
