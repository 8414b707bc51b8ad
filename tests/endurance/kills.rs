//! `kill -9` of either side, at seeded random points of several runs at once.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::*;

/// The last is a whole round. After a kill in mid-launch, a tool may appear for a moment once its run has ended.
const ROUNDS: usize = 31;
const QUESTIONS: usize = 3;

/// The model repeats each question, after a tool call for every second one. To "wait" it starts a tool that never ends.
fn world(sleep: &Sleep) -> World {
    let w = World::new().with("ASH_ALLOW", "sleep,ls").with("ASH_TOOL_TIMEOUT", "5m");
    let endless = format!("sleep {0} | sleep {0}", sleep.seconds);
    w.provider.otherwise(decide(move |request| match request.texts("user").pop().unwrap() {
        question if question.contains("wait") => pipeline(&endless),
        question if question.ends_with('1') && request.texts("tool").is_empty() => command(&["ls"]),
        question => say_chunks(&["you ", "said ", &question]),
    }));
    w
}

/// `kill` is given the daemon and the clients, and must end the last client's run.
fn survives(seed: u64, kill: impl Fn(u32, &[Running])) {
    let (sleep, mut random) = (Sleep::new(), fastrand::Rng::with_seed(seed));
    let w = world(&sleep);
    let (mut complete, mut cut_short, mut tools_caught) = (Vec::new(), 0, 0);
    let mut span = Duration::ZERO;
    for round in 0..ROUNDS {
        let (daemon, began) = (start_daemon(&w), Instant::now());
        let questions: Vec<_> = (0..QUESTIONS).map(|n| format!("round {round} question {n}")).collect();
        let asked = questions.iter().map(String::as_str).chain(["please wait"]);
        let clients: Vec<_> = asked.map(|question| w.ash(&[question]).start()).collect();
        // A whole round now and then measures how long one takes under this load, so that kills land all through it.
        if round % 10 == 0 {
            until("the round ends", || sleep.running() == 2 && !clients[..QUESTIONS].iter().any(|it| alive(it.pid())));
            span = began.elapsed();
        } else {
            thread::sleep(span.mul_f64(random.f64()).saturating_sub(began.elapsed()));
        }
        tools_caught += sleep.running();
        kill(daemon, &clients);
        for (question, client) in questions.into_iter().zip(clients) {
            let output = client.finish();
            if output.code == 0 {
                assert_eq!(output.stdout, format!("you said {question}\n"));
                complete.push(question);
            } else {
                assert!(output.code == 137 || output.stderr.contains("daemon"), "{output:?}");
                cut_short += 1;
            }
        }
        until("no tool is left", || sleep.running() == 0);
    }
    assert!(complete.len() >= QUESTIONS && cut_short > 0 && tools_caught > 0, "the kills missed");

    let daemon = start_daemon(&w);
    await_no_runs(&w);
    assert_eq!(sleep.running(), 0);
    let history = w.ash(&["history", "export"]).ok();
    for question in complete {
        assert_eq!(history.matches(&format!("you said {question}")).count(), 1, "{question}");
    }
    w.ash(&["audit", "verify"]).ok();
    let health: String = open_database(&w).query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(health, "ok");
    assert_serves(&w, daemon);
}

#[test]
fn a_killed_daemon_loses_no_complete_answer_and_leaves_no_tool() {
    survives(1, |daemon, _| kill_daemon(daemon));
}

#[test]
fn a_killed_client_loses_no_complete_answer_and_leaves_no_tool() {
    survives(2, |_, clients| clients.iter().for_each(|client| client.signal(Signal::SIGKILL)));
}
