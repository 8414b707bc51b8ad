//! How many jobs there may be, how many run at once, and how much of each is kept.

use serde_json::json;

use super::*;

/// Stores this many copies of a job, named `copy-1` and so on. `next_run` is in SQL.
fn copy(w: &World, id: &str, count: u32, next_run: &str) {
    rewrite(
        w,
        &format!(
            "WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < {count})
             INSERT INTO jobs SELECT 'copy-' || n, created, {next_run}, replace(plan, id, 'copy-' || n)
             FROM counted, jobs WHERE id = '{id}'"
        ),
    );
}

fn schedule() -> Step {
    call("schedule_future_prompt", &json!({"prompt": "look", "when": "in 900 hours"}))
}

#[test]
fn there_may_be_20_000_jobs_that_have_not_ended() {
    let w = World::new();
    let (ended, id) = (add_idle(&w, ""), add_idle(&w, ""));
    // Without its environment a job is a third of the size, and so much sooner counted.
    rewrite(
        &w,
        &format!(
            "UPDATE jobs SET plan = json_set(plan, '$.work.env', json_object()), next_run = iif(id = '{ended}', NULL, next_run)"
        ),
    );
    copy(&w, &id, 19_998, "next_run");
    let last = add_idle(&w, "");
    jobs(&w, &format!("pause {last}")).ok();
    let revive = || jobs(&w, &format!("edit {ended} --every 900h"));
    for refused in [jobs(&w, &format!("add {RARELY} one more")), revive()] {
        refused.fails(4).has("20000").has("ash jobs rm");
    }
    jobs(&w, &format!("rm {last}")).ok();
    revive().ok();
}

#[test]
fn fifty_of_them_may_be_a_models() {
    let w = World::new();
    w.tool(schedule(), "ok");
    copy(&w, &id_of(&list(&w)[0]["id"]), 48, "next_run");
    add_idle(&w, "");
    // Both calls are judged while there is still room for one.
    w.provider.script([round([schedule(), schedule()])]);
    let calls = w.look(&[]).json()["tool_calls"].to_string();
    assert_eq!((calls.matches(r#""status":"ok""#).count(), list(&w).len()), (1, 51), "{calls}");

    // The user is not asked to approve what would then be refused.
    w.attempt(w.look(&[]).input(PIPED), schedule()).result.has("50 made by a model").lacks("approve");
    add_idle(&w, "");
    jobs(&w, "rm copy-1").ok();
    w.tool(schedule(), "ok");
}

#[test]
fn thirty_two_run_at_once_and_the_rest_wait_their_turn() {
    let (w, gate) = (World::durable(), Gate::default());
    w.provider.otherwise(say("slow").hold_after(0, &gate));
    copy(&w, &add_idle(&w, "--no-tools --no-save"), 34, "created");
    until("the first have been sent", || w.provider.count() >= 32);
    w.provider.script([say(ANSWER)]);
    w.ask().ok().has(ANSWER);
    until("only the jobs are left", || rows(w.ash(&words("runs list --json"))).len() == 32);
    assert_eq!(w.provider.count(), 33);
    gate.open();
    until("all have answered", || inbox(&w).iter().filter(|item| item["status"] == "ok").count() == 34);
    assert_eq!(w.provider.count(), 35);
}

#[test]
fn a_log_keeps_its_last_thousand_rows() {
    let w = World::durable();
    let (id, other) = (add_idle(&w, ""), add_idle(&w, ""));
    rewrite(
        &w,
        "WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 1000)
         INSERT INTO job_runs (job, due, slots, status, detail) SELECT id, n, 1, 'ok', 'row ' || n FROM counted, jobs ORDER BY n",
    );
    jobs(&w, &format!("run {id}")).ok();
    until("the run ends", || log(&w, &id).last().is_some_and(|row| row["manual"] == true && row["status"] == "ok"));
    for (id, first) in [(id, "row 2"), (other, "row 1")] {
        let rows = log(&w, &id);
        assert_eq!((rows.len(), &rows[0]["detail"]), (1000, &json!(first)));
    }
}

#[test]
fn a_prompt_holds_64_kib() {
    let w = World::new();
    let (full, over) = ("x".repeat(64 << 10), "x".repeat((64 << 10) + 1));
    let id = add(&w, &format!("{RARELY} {full}"));
    for verb in [format!("add {RARELY}"), format!("edit {id}")] {
        jobs(&w, &format!("{verb} {over}")).fails(4).has("64 KiB");
    }
    assert_eq!(list(&w).iter().map(|job| job["prompt"] == full).collect::<Vec<_>>(), [true]);
}
