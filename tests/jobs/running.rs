//! Slots that are met, missed or overrun, and runs that fail or have nothing to say.

use std::fs;

use serde_json::json;

use super::*;

const MINUTE_MS: i64 = 60_000;

/// An hourly job whose last four slots passed while no daemon ran.
fn after_downtime(flags: &str) -> (World, String) {
    let w = World::durable();
    let first_missed = Timestamp::now().as_second() / 60 * MINUTE_MS - 210 * MINUTE_MS;
    let minute = first_missed / MINUTE_MS % 60;
    let id = add(&w, &format!("--cron '{minute} * * * *' {flags} check the disk"));
    rewrite(&w, &format!("UPDATE jobs SET next_run = {first_missed}"));
    until("the slots are recorded", || slots(&log(&w, &id)) >= 4);
    assert_eq!(time(&log(&w, &id)[0]["due"]).as_millisecond(), first_missed);
    assert!(time(&show(&w, &id)["next_run"]) > Timestamp::now());
    (w, id)
}

#[test]
fn a_one_off_job_runs_once_on_time_and_is_done() {
    let w = World::new();
    let id = add(&w, "--at 'in 2 seconds' check the disk");
    let due = time(&show(&w, &id)["next_run"]);
    until("the request arrives", || w.provider.count() == 1);
    assert!(Timestamp::now() >= due);
    let [row] = settled(&w, &id, 1).try_into().unwrap();
    assert_eq!((time(&row["due"]), &row["status"], &row["manual"]), (due, &json!("ok"), &json!(false)));
    let job = show(&w, &id);
    assert_eq!((&job["state"], &job["next_run"]), (&json!("done"), &Value::Null));
    until("the answer is delivered", || !inbox(&w).is_empty());
    let [item] = inbox(&w).try_into().unwrap();
    assert_eq!((id_of(&item["job"]), item["answer"].as_str().unwrap().trim()), (id, ANSWER));
}

#[test]
fn missed_slots_become_one_run() {
    let (w, id) = after_downtime("");
    let rows = settled(&w, &id, 1);
    assert_eq!(rows.iter().filter(|row| row["status"] == "ok").count(), 1, "{rows:?}");
    assert_eq!((slots(&rows), w.provider.count()), (4, 1));
}

#[test]
fn or_a_recorded_skip() {
    let (w, id) = after_downtime("--missed skip");
    let rows = settled(&w, &id, 1);
    assert!(rows.iter().all(|row| row["status"] == "skipped"), "{rows:?}");
    assert_eq!((slots(&rows), w.provider.count()), (4, 0));
}

#[test]
fn a_job_never_overlaps_itself() {
    let (w, gate) = (World::new(), Gate::default());
    w.provider.script([say("slow").hold_after(0, &gate)]);
    let id = add(&w, "--every 1s check the disk");
    let since_it_began = || Vec::from_iter(log(&w, &id).into_iter().skip_while(|row| row["status"] == "skipped"));
    until("two more slots pass", || slots(&since_it_began()) >= 3 && w.provider.count() > 0);
    let rows = since_it_began();
    assert_eq!(rows[0]["status"], "running");
    assert!(rows[1..].iter().all(|row| row["status"] == "skipped"), "{rows:?}");
    assert_eq!(w.provider.count(), 1);
    gate.open();
    until("it runs again", || w.provider.count() > 1);
}

#[test]
fn five_failures_in_a_row_pause_a_job_and_say_so() {
    let w = World::new();
    w.provider.otherwise(failure(400, "the heron is unwell"));
    let id = add(&w, "--every 1s check the disk");
    until("it is paused", || show(&w, &id)["state"] == "paused");
    let failed: Vec<_> = log(&w, &id).into_iter().filter(|row| row["status"] == "failed").collect();
    assert_eq!(failed.len(), 5);
    failed[0]["detail"].as_str().unwrap().has("the heron is unwell");
    show(&w, &id)["note"].as_str().unwrap().has("5");
    until("the inbox says so", || inbox(&w).iter().any(|item| item.to_string().contains("paused")));

    // Resuming starts the count afresh.
    w.provider.script([failure(400, "still unwell")]);
    w.provider.otherwise(say(ANSWER));
    jobs(&w, &format!("resume {id}")).ok();
    until("it succeeds", || log(&w, &id).iter().any(|row| row["status"] == "ok"));
}

#[test]
fn a_success_resets_the_count_of_failures() {
    let w = World::new();
    let fail = || failure(400, "the heron is unwell");
    w.provider.script([fail(), fail(), fail(), fail(), say(ANSWER), fail()]);
    let id = add(&w, "--every 1s check the disk");
    until("it runs a seventh time", || w.provider.count() >= 7);
    assert_eq!(show(&w, &id)["state"], "active");
}

#[test]
fn a_job_whose_folder_is_gone_fails_and_says_why() {
    let w = World::new();
    let folder = w.home.join("marsh");
    fs::create_dir(&folder).unwrap();
    let id = id_from(jobs(&w, &format!("add {RARELY} check the disk")).cwd(&folder));
    fs::remove_dir(&folder).unwrap();
    assert_eq!(run(&w, &id)["status"], "failed");
    until("the failure is delivered", || !inbox(&w).is_empty());
    inbox(&w)[0]["error"].to_string().has("marsh");
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn a_monitoring_job_is_quiet_until_its_condition_holds() {
    let w = World::new();
    let id = add_idle(&w, "--notify-if 'it is nearly full'");
    w.provider.script([say("ALL CLEAR\n"), say("Not ALL CLEAR: 99% used")]);
    assert_eq!(run(&w, &id)["status"], "quiet");
    w.provider.last().text.has("it is nearly full").has("ALL CLEAR");
    assert!(inbox(&w).is_empty());

    assert_eq!(run(&w, &id)["status"], "ok");
    until("the answer is delivered", || !inbox(&w).is_empty());
    let [item] = inbox(&w).try_into().unwrap();
    item["answer"].as_str().unwrap().has("99% used");
}

#[test]
fn a_job_that_may_not_reach_its_server_is_not_quiet_and_says_how_to_allow_it() {
    let w = World::new();
    let server = Provider::start();
    let id = add_idle(&w, "--notify-if 'it is down'");
    let check = || w.provider.script([shell(&format!("curl -s {}; true", server.origin())), say("ALL CLEAR")]);
    check();
    assert_eq!(run(&w, &id)["status"], "ok");
    until("the answer is delivered", || !inbox(&w).is_empty());
    inbox(&w)[0]["notes"].to_string().has("did not reach localhost:").has("network.allow_hosts");

    w.write(".ash/config.toml", "network.allow_hosts = [\"localhost\"]");
    check();
    assert_eq!(run(&w, &id)["status"], "quiet");
    assert_eq!(server.count() + server.lookups().len(), 1);
}

#[test]
fn a_job_with_no_condition_is_never_quiet() {
    let w = World::new();
    w.provider.script([say("ALL CLEAR")]);
    assert_eq!(run(&w, &add_idle(&w, ""))["status"], "ok");
    until("the answer is delivered", || inbox(&w).len() == 1);
}
