//! `kill -9` of the daemon: no slot runs twice, and none vanishes.

use std::{thread, time::Duration};

use super::*;

const KILLS: usize = 100;
const JOBS: usize = 6;

fn crash_and_restart(w: &World, after: Duration) {
    let pid = w.daemon_pid();
    thread::sleep(after);
    kill_daemon(pid);
    w.ash(&["daemon", "start"]).ok();
}

#[test]
fn an_interrupted_run_is_recorded_and_does_not_block_the_next() {
    let w = World::durable();
    w.provider.script([say("never").hold_after(0, &Gate::default())]);
    let id = add(&w, "--every 1s check the disk");
    until("the request arrives", || w.provider.count() == 1);
    crash_and_restart(&w, Duration::ZERO);
    until("it runs again", || log(&w, &id).iter().any(|row| row["status"] == "ok"));
    assert_eq!(log(&w, &id)[0]["status"], "interrupted");
    assert!(inbox(&w).iter().any(|item| item["status"] == "interrupted"), "{:?}", inbox(&w));
}

#[test]
fn over_a_hundred_kills_no_slot_runs_twice_or_vanishes() {
    let w = World::durable();
    // A slow answer, so that kills land inside runs as well as between them.
    w.provider.otherwise(decide(|_| {
        thread::sleep(Duration::from_millis(20));
        say(ANSWER)
    }));
    let ids: Vec<_> = (0..JOBS)
        .map(|n| add(&w, &format!("--every 1s --missed {} count-flock-{n}", ["run-once", "skip"][n % 2])))
        .collect();
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..KILLS {
        crash_and_restart(&w, Duration::from_millis(random.u64(0..80)));
    }
    let last_kill = Timestamp::now();

    for (n, id) in ids.iter().enumerate() {
        until("it runs after the last kill", || {
            log(&w, id).iter().any(|row| row["status"] == "ok" && time(&row["due"]) > last_kill)
        });
        jobs(&w, &format!("pause {id}")).ok();
        let rows = settled(&w, id, 1);
        // Each row starts where the one before ends, which leaves room for neither a repeat nor a gap.
        for pair in rows.windows(2) {
            let apart = time(&pair[1]["due"]).as_millisecond() - time(&pair[0]["due"]).as_millisecond();
            assert!(apart > 0 && apart.unsigned_abs() == slots(&pair[..1]) * 1000, "{pair:#?}");
        }
        let count = |status: &str| rows.iter().filter(|row| row["status"] == status).count();
        assert_eq!(count("ok") + count("interrupted") + count("skipped"), rows.len(), "{rows:#?}");
        let prompt = format!("count-flock-{n}");
        let requests = w.provider.requests().iter().filter(|request| request.text.contains(&prompt)).count();
        assert!((count("ok")..=count("ok") + count("interrupted")).contains(&requests), "{requests}: {rows:#?}");
    }
}
