//! `ash jobs`, and what it refuses.

use serde_json::json;

use super::*;

#[test]
fn adding_prints_the_id_and_echoes_what_was_stored() {
    let w = World::new();
    assert!(list(&w).is_empty());
    let added = jobs(&w, "add --cron '0 9 * * 1-5' --tz Europe/Paris -m other-model check the disk").exits(0);
    let id = added.stdout.trim();
    let job = show(&w, id);
    assert_eq!(id_of(&job["id"]), id);
    added.stderr.has(job["schedule"].as_str().unwrap()).has("Europe/Paris").has("09:00");
    for (field, expected) in [
        ("prompt", json!("check the disk")),
        ("expression", json!("0 9 * * 1-5")),
        ("tz", json!("Europe/Paris")),
        ("state", json!("active")),
        ("missed", json!("run-once")),
        ("cwd", json!(w.project)),
        ("grants", json!([])),
        ("tainted", json!(false)),
    ] {
        assert_eq!(job[field], expected, "{field}");
    }
    job["model"].as_str().unwrap().has("other-model");
    jobs(&w, "list").ok().has(id).has("check the disk");
    jobs(&w, &format!("show {id}")).ok().has("check the disk").has("Europe/Paris");

    w.ash(&["daemon", "restart"]).ok();
    assert_eq!(list(&w), [job]);
    assert_eq!((log(&w, id).len(), w.provider.count()), (0, 0));
}

#[test]
fn the_zone_is_the_callers_unless_one_is_named() {
    let w = World::new();
    w.ash(&["daemon", "start"]).ok();
    for (flag, zone, minute_of_utc_day) in [("", "Asia/Kolkata", 450), ("--tz Asia/Tokyo", "Asia/Tokyo", 240)] {
        let id = id_from(jobs(&w, &format!("add --cron '0 13 * * *' {flag} lunch")).env("TZ", "Asia/Kolkata"));
        // An edit from another zone leaves the job's own.
        jobs(&w, &format!("edit {id} --cron '0 13 * * 1-5'")).ok();
        let job = show(&w, &id);
        assert_eq!(job["tz"], zone);
        assert_eq!(time(&job["next_run"]).as_second() % 86_400, minute_of_utc_day * 60);
    }
}

#[test]
fn an_edit_changes_only_what_it_names() {
    let w = World::new();
    let id = add(&w, "--cron '0 9 1 1 *' --grant network check the disk");
    let mut expected = show(&w, &id);
    for (edit, field, value) in [
        ("count the herons", "prompt", json!("count the herons")),
        ("--missed skip", "missed", json!("skip")),
        ("--notify-if 'any is missing'", "notify_if", json!("any is missing")),
        ("--grant write", "grants", json!(["write"])),
        ("--no-grants", "grants", json!([])),
    ] {
        jobs(&w, &format!("edit {id} {edit}")).ok();
        expected[field] = value;
        assert_eq!(show(&w, &id), expected, "{edit}");
    }
    jobs(&w, &format!("edit {id} --tz Asia/Tokyo")).ok();
    assert_eq!(time(&show(&w, &id)["next_run"]).as_second() % 86_400, 0);
    jobs(&w, &format!("edit {id} -m other-model")).ok();
    run(&w, &id);
    assert_eq!(w.provider.last().body()["model"], "other-model");
    w.provider.last().text.has("count the herons").lacks("check the disk");
}

#[test]
fn an_edited_schedule_takes_effect_at_once() {
    let w = World::new();
    let id = add_idle(&w, "");
    jobs(&w, &format!("edit {id} --at 'in 1 second'")).ok();
    assert_eq!(settled(&w, &id, 1)[0]["status"], "ok");
}

#[test]
fn a_paused_or_removed_job_does_not_run() {
    let w = World::new();
    let paused = add(&w, "--every 2s count the herons");
    jobs(&w, &format!("pause {paused}")).ok();
    let removed = add(&w, "--every 2s count the egrets");
    jobs(&w, &format!("rm {removed}")).ok();
    let [job] = list(&w).try_into().unwrap();
    assert_eq!((&job["state"], &job["next_run"]), (&json!("paused"), &Value::Null));

    // A later job shows that their time has passed.
    let before = w.provider.count();
    settled(&w, &add(&w, "--at 'in 3 seconds' check the disk"), 1);
    assert_eq!(w.provider.count(), before + 1);

    jobs(&w, &format!("resume {paused}")).ok();
    assert_eq!(show(&w, &paused)["state"], "active");
    let successes = || log(&w, &paused).iter().filter(|row| row["status"] == "ok").count();
    let before = successes();
    until("it runs again", || successes() > before);
}

#[test]
fn running_by_hand_returns_at_once_and_leaves_the_schedule() {
    let (w, gate) = (World::new(), Gate::default());
    let id = add_idle(&w, "");
    let next_run = show(&w, &id)["next_run"].clone();
    w.provider.script([say("disk is fine").hold_after(0, &gate)]);
    jobs(&w, &format!("run {id}")).ok();
    until("the request arrives", || w.provider.count() == 1);
    assert_eq!(log(&w, &id)[0]["status"], "running");
    assert_ne!(jobs(&w, &format!("run {id}")).run().code, 0, "a job ran beside itself");
    gate.open();
    let [row] = settled(&w, &id, 1).try_into().unwrap();
    assert_eq!((&row["status"], &row["manual"]), (&json!("ok"), &json!(true)));
    w.ash(&["history", "show", row["conversation"].as_str().unwrap()]).ok().has("disk is fine");
    jobs(&w, &format!("log {id}")).ok().has("ok");
    assert_eq!((&show(&w, &id)["next_run"], w.provider.count()), (&next_run, 1));
}

#[test]
fn next_lists_the_coming_times() {
    let out = jobs(&World::new(), "next --cron '0 9 * * mon' --after 2027-03-01T12:00:00Z --count 2")
        .env("TZ", "Asia/Tokyo")
        .ok();
    let times: Vec<_> = out.lines().map(|line| time(&line.into()).to_string()).collect();
    assert_eq!(times, ["2027-03-08T00:00:00Z", "2027-03-15T00:00:00Z"]);
}

#[test]
fn a_bad_schedule_is_refused_and_changes_nothing() {
    let w = World::new();
    let id = add_idle(&w, "");
    let before = list(&w);
    for flags in [
        "--cron '61 * * * *'",
        "--cron '0 0 30 2 *'",
        "--cron @daily --tz Mars/Olympus",
        "--at '2001-01-01 09:00'",
        "--at whenever",
        "--every 0s",
        "--every often",
    ] {
        jobs(&w, &format!("add {flags} count the herons")).fails(2);
        jobs(&w, &format!("edit {id} {flags} count the herons")).fails(2);
    }
    for line in [
        "add count the herons",
        "add --every 1h",
        "add --every 1h ' '",
        "add --every 1h --cron @daily count the herons",
        "add --every 1h --missed sometimes count the herons",
        "add --every 1h --grant everything count the herons",
        "next --cron nonsense",
        "next --cron @daily --tz Mars/Olympus",
        "next --cron @daily --after whenever",
        &format!("edit {id}"),
        &format!("edit {id} --grant write --no-grants"),
    ] {
        let output = jobs(&w, line).run();
        assert_eq!((output.code, &*output.stdout), (2, ""), "{line}: {output:?}");
    }
    assert_eq!((list(&w), w.provider.count()), (before, 0));
}

#[test]
fn an_unknown_id_is_a_usage_error() {
    let w = World::new();
    for verb in ["show", "pause", "resume", "run", "rm", "log"] {
        jobs(&w, &format!("{verb} 987654")).fails(2).has("987654");
    }
    jobs(&w, "edit 987654 --every 1h").fails(2).has("987654");
}
