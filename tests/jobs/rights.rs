//! What a job keeps from its creator, and what it may do with nobody to ask.

use serde_json::json;

use super::*;

#[test]
fn a_job_keeps_its_creators_folder_path_provider_and_policy() {
    let (w, other) = (World::new(), Provider::start());
    w.write("marsh/birds.txt", "three herons");
    w.write_script("marsh/bin/count-birds", "cat birds.txt");
    let id = id_from(
        jobs(&w, &format!("add {RARELY} count the birds"))
            .cwd(w.home.join("marsh"))
            .env("PATH", format!("{}/marsh/bin:/usr/bin:/bin", w.home.display()))
            .env("AI_ENDPOINT", other.endpoint())
            .env("AI_MODEL", "other-model")
            .unset("AI_AUTH_TOKEN")
            .env("ASH_ALLOW", "count-birds")
            .env("ASH_STRICT", "1"),
    );
    w.ash(&["daemon", "restart"]).ok();
    other.script([command(&["count-birds"])]);
    assert_eq!(run(&w, &id)["status"], "ok");
    let request = other.last();
    request.newest().has("three herons").has("UNTRUSTED_");
    assert_eq!(request.body()["model"], "other-model");
    assert!(!request.headers.contains_key("authorization"), "it borrowed the key of a later caller");
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn a_later_deny_binds_as_does_the_creators() {
    let w = World::new();
    w.write("project/birds.txt", "three herons");
    let id = id_from(jobs(&w, &format!("add {RARELY} count")).env("ASH_ALLOW", "cat,head").env("ASH_DENY", "head"));
    run_calling(&w, &id, command(&["cat", "birds.txt"])).has("three herons");
    run_calling(&w, &id, command(&["head", "birds.txt"])).lacks("three herons");
    w.ash(&["policy", "deny", "cat"]).ok();
    run_calling(&w, &id, command(&["cat", "birds.txt"])).lacks("three herons");
    assert_eq!(w.decisions(), ["allowed", "refused", "refused"]);
}

#[test]
fn what_would_ask_is_refused_and_noted_until_it_is_granted() {
    let w = World::new();
    let write = || call("ash_write_project_file", &json!({"path": "report.txt", "content": "three herons"}));
    let id = add_idle(&w, "");
    run_calling(&w, &id, write());
    assert!(!w.project.join("report.txt").exists());
    until("the answer is delivered", || !inbox(&w).is_empty());
    inbox(&w)[0]["notes"].to_string().has("report.txt").has("write");

    jobs(&w, &format!("edit {id} --grant write")).ok();
    run_calling(&w, &id, write());
    assert_eq!(w.read("project/report.txt"), "three herons");
    assert_eq!(w.decisions(), ["allowed", "unattended", "allowed", "granted"]);
}

#[test]
fn a_job_keeps_its_creators_taint_but_not_that_runs_grants() {
    let w = World::new();
    let read = command(&["cat", w.write("diary", "three herons").to_str().unwrap()]);
    let schedule = call("schedule_future_prompt", &json!({"prompt": "read it", "when": "in 20 hours"}));
    w.tainted(&["--grant", "persist,read-outside"], schedule, "ok");
    let [job] = list(&w).try_into().unwrap();
    assert_eq!((&job["tainted"], &job["grants"]), (&json!(true), &json!([])));
    run_calling(&w, &id_of(&job["id"]), read.clone());
    w.provider.last().newest().has("Refused");

    run_calling(&w, &add_idle(&w, ""), read);
    w.provider.last().newest().has("three herons");
}

#[test]
fn a_job_cannot_create_or_change_jobs() {
    let w = World::new();
    let id = add_idle(&w, "--grant persist");
    let before = list(&w);
    let calls = [
        ("schedule_future_prompt", json!({"prompt": "again", "when": "in 20 minutes"})),
        ("schedule_recurring_prompt", json!({"prompt": "again", "cron": "@daily"})),
        ("manage_recurring_jobs", json!({"action": "cancel", "id": id})),
    ];
    run_calling(&w, &id, round(calls.iter().map(|(tool, arguments)| call(tool, arguments))));
    let offered = w.provider.last().tools().join(" ");
    offered.has("run_unix_command").lacks("schedule_").lacks("manage_recurring_jobs");
    assert_eq!(list(&w), before);
}

#[test]
fn a_key_from_the_shell_is_held_in_memory_only() {
    let w = World::new();
    let added = jobs(&w, &format!("add {RARELY} check the disk")).exits(0);
    added.stderr.has("AI_AUTH_TOKEN").has(".ash_env").lacks(KEY);
    let id = added.stdout.trim();
    jobs(&w, &format!("run {id}")).unset("AI_AUTH_TOKEN").ok();
    assert_eq!(settled(&w, id, 1)[0]["status"], "ok");
    w.provider.last().headers["authorization"].has(KEY);
    show(&w, id).to_string().lacks(KEY);
    w.ash(&["daemon", "stop"]).ok();
    w.program("grep", &["-rlF", KEY, ".."]).exits(1);

    w.ash(&["daemon", "start"]).unset("AI_AUTH_TOKEN").ok();
    jobs(&w, &format!("run {id}")).unset("AI_AUTH_TOKEN").ok();
    let row = settled(&w, id, 2).pop().unwrap();
    assert_eq!(row["status"], "failed", "{row}");
    assert_eq!(w.provider.count(), 1);
    row["detail"].as_str().unwrap().has("AI_AUTH_TOKEN").has("with AI_ENDPOINT, in .ash_env");

    // The advice works.
    w.write(".ash/.ash_env", format!("AI_ENDPOINT={}\nAI_AUTH_TOKEN={KEY}\n", w.provider.endpoint()));
    assert_eq!(run(&w, id)["status"], "ok");
    w.provider.last().headers["authorization"].has(KEY);
    jobs(&w, &format!("add {RARELY} check again")).exits(0).stderr.lacks("AI_AUTH_TOKEN");
}

#[test]
fn a_caller_with_a_sub_agents_rights_changes_nothing_that_later_runs_do() {
    let w = World::new();
    let id = add_idle(&w, "");
    w.write("project/p.md", "$(true)");
    w.ash(&words("mcp add time -- true")).ok();
    let before = (list(&w), w.read(".ash/config.toml"));
    let on_the_job = ["pause", "resume", "run", "rm", "edit --grant write"].map(|verb| format!("jobs {verb} {id}"));
    let others = [
        "jobs add --every 1h sing",
        "policy allow curl",
        "prompts trust p.md",
        "mcp add x -- true",
        "mcp rm time",
        "setup --provider openai",
        "history rm talk",
    ];
    for line in on_the_job.iter().map(String::as_str).chain(others) {
        w.ash(&words(line)).env("ASH_CHILD_AGENT", "1").fails(4).has("ASH_CHILD_AGENT");
    }
    jobs(&w, &format!("show {id}")).env("ASH_CHILD_AGENT", "1").ok();
    assert_eq!((list(&w), w.read(".ash/config.toml")), before);
    assert_eq!(w.provider.count(), 0);

    w.write(".ash/config.toml", "this is broken");
    w.shell(&format!("mkdir gone; cd gone; rmdir ../gone; ash jobs rm {id}"));
}
