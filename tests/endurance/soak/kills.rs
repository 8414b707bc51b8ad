//! `kill -9` of a client or of the daemon, in each phase of a run.

use std::{thread, time::Instant};

use nix::sys::signal::Signal;

use super::{caller::Caller, gauges};
use crate::support::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Victim {
    Client,
    Daemon,
}

pub const PHASES: [fn(&Caller, Victim); 5] = [answering, in_the_shell, fetching, at_the_review, at_any_moment];

fn answering(caller: &Caller, victim: Victim) {
    let run = caller.ash("never finish").start();
    run.await_stdout("first");
    assert_ne!(kill(caller, run, victim), 0);
}

fn in_the_shell(caller: &Caller, victim: Victim) {
    let (rig, run) = (caller.rig, caller.ash("--grant write edit and sleep").start());
    until("the shell sleeps", || rig.sleep.running() > 0);
    assert!(gauges::mounts(rig) > 0 && gauges::processes(rig) > 1, "the gauges miss a view that is there");
    assert_ne!(kill(caller, run, victim), 0);
    until("the shell has ended", || rig.sleep.running() == 0);
    discard_what_is_pending(caller);
}

fn fetching(caller: &Caller, victim: Victim) {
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
