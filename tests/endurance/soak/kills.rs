//! `kill -9` of a client or of the daemon, in each phase of a run.

use std::{thread, time::Instant};

use nix::sys::signal::Signal;

use super::{
    caller::{Caller, IS_EDITED},
    gauges,
    rig::View,
};
use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Victim {
    Client,
    Daemon,
}

pub const PHASES: [fn(&Caller, Victim); 8] =
    [answering, in_the_shell, beside_a_background_process, fetching, in_a_check, at_the_review, at_any_moment, merging];

fn answering(caller: &Caller, victim: Victim) {
    let run = caller.ash("never finish").start();
    run.await_stdout("first");
    assert_ne!(kill(caller, run, victim), 0);
}

fn in_the_shell(caller: &Caller, victim: Victim) {
    let (rig, run) = (caller.rig, caller.ash("--grant write edit and sleep").start());
    until("the shell sleeps", || rig.sleep.running() > 0);
    assert!(gauges::processes(rig) > 1, "the gauge misses a view that is there");
    assert_eq!(gauges::mounts(rig) > 0, rig.view() == View::Overlay);
    assert_ne!(kill(caller, run, victim), 0);
    until("the shell has ended", || rig.sleep.running() == 0);
    discard_what_is_pending(caller);
}

/// No call is running.
fn beside_a_background_process(caller: &Caller, victim: Victim) {
    let sleep = &caller.rig.sleep;
    let run = caller.ash("--grant write edit and linger").start();
    run.await_stdout("first");
    until("the process has outlived its call", || sleep.running() == 1);
    assert_ne!(kill(caller, run, victim), 0);
    until("the process has ended", || sleep.running() == 0);
    discard_what_is_pending(caller);
}

/// In its second attempt, after the first has failed.
fn in_a_check(caller: &Caller, victim: Victim) {
    let rig = caller.rig;
    let check = format!("{IS_EDITED} && sleep {}", rig.sleep.seconds);
    let run = caller.ask_with_check(&check, "edit at the second try").start();
    until("the check sleeps", || rig.sleep.running() > 0);
    assert!(gauges::trials(rig) > 0, "the gauge misses a trial that is there");
    assert_ne!(kill(caller, run, victim), 0);
    until("the check has ended", || rig.sleep.running() == 0);
    discard_what_is_pending(caller);
}

fn fetching(caller: &Caller, victim: Victim) {
    // A copy has no network.
    if caller.rig.view() == View::Copy {
        return in_the_shell(caller, victim);
    }
    let site = &caller.rig.site;
    let begun = || site.requests().iter().filter(|request| request.route() == "/endless").count();
    let (before, run) = (begun(), caller.ash("fetch for ever").start());
    until("the download has begun", || begun() > before);
    assert_ne!(kill(caller, run, victim), 0);
    until("the proxy has hung up", || site.hangups() > before);
}

fn at_the_review(caller: &Caller, victim: Victim) {
    let review = caller.review_an_edit();
    if victim == Victim::Daemon {
        restart(caller);
    }
    review.run.signal(Signal::SIGKILL);
    discard_what_is_pending(caller);
}

/// Of an edit that is applied, from its launch on. A whole one tells how long that takes under this load.
fn at_any_moment(caller: &Caller, victim: Victim) {
    let is_going = || caller.ash("runs list --json").ok().contains("edit at once");
    let began = Instant::now();
    caller.ash("--grant write edit").ok();
    let span = began.elapsed();
    caller.undo();
    let run = caller.ash("--grant write edit at once").start();
    // A client that has not connected yet would start a daemon of its own.
    if victim == Victim::Daemon {
        until("the run has begun", || !alive(run.pid()) || is_going());
    }
    thread::sleep(span.mul_f64(fastrand::f64()));
    let code = kill(caller, run, victim);
    until("the run has ended", || !is_going());
    if caller.is_edited() {
        caller.undo();
    } else {
        assert_ne!(code, 0);
        // There may be none.
        caller.ash("changes discard").run();
    }
}

/// At any moment of an apply that merges, and then of an undo that does.
fn merging(caller: &Caller, victim: Victim) {
    let id = caller.prepare_a_merge();
    let began = Instant::now();
    caller.ash("changes apply --yes").exits(0).stderr.has("Merged");
    let span = began.elapsed();
    let status = || caller.ash(&format!("changes show --json {id}")).json()["status"].take();
    for (verb, outcome, first_line) in
        [("undo", "undone", "1"), ("changes apply", "applied", "theirs"), ("undo", "undone", "1")]
    {
        caller.shell("echo more >> code");
        let before = caller.code();
        let after = format!("{first_line} {}", before.split_once(' ').unwrap().1);
        let command = || caller.ash(&format!("{verb} --yes {id}"));
        let run = command().start();
        thread::sleep(span.mul_f64(fastrand::f64()));
        // First, as a client that has not connected yet would start a daemon of its own.
        kill(caller, run, Victim::Client);
        if victim == Victim::Daemon {
            restart(caller);
        }
        until("it is done, at the first try or another", || {
            // It fails if the first has gone through.
            command().run();
            status() == outcome
        });
        assert_eq!(caller.code(), after);
    }
    caller.restore_code();
}

/// Returns the client's exit code.
fn kill(caller: &Caller, run: Running, victim: Victim) -> i32 {
    match victim {
        Victim::Client => run.signal(Signal::SIGKILL),
        Victim::Daemon => restart(caller),
    }
    run.finish().code
}

fn restart(caller: &Caller) {
    kill_daemon(caller.rig.daemon());
    caller.rig.start_daemon();
}

fn discard_what_is_pending(caller: &Caller) {
    until("the set is pending", || caller.ash("changes discard").run().code == 0);
    assert!(!caller.is_edited());
}
