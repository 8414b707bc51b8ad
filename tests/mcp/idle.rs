//! A server is stopped after 30 minutes without use. The daemon's clock is put forward, so nothing waits for that.

use std::fs;

use nix::sys::signal::Signal;

use super::{servers::pid_in, *};
use crate::architecture::disk::{preloaded, start};

/// The monotonic clock is ahead by a minute for each byte of the file `AHEAD`.
const CLOCK: &str = r#"
    #define _GNU_SOURCE
    #include <stdlib.h>
    #include <sys/stat.h>
    #include <sys/syscall.h>
    #include <time.h>
    #include <unistd.h>
    int clock_gettime(clockid_t clock, struct timespec *time) {
        struct stat ahead;
        int result = syscall(SYS_clock_gettime, clock, time);
        if (clock == CLOCK_MONOTONIC && getenv("AHEAD") && stat(getenv("AHEAD"), &ahead) == 0) time->tv_sec += 60 * ahead.st_size;
        return result;
    }"#;

fn with_clock() -> (World, Running) {
    let w = with_plain("").with("ASH_TOOL_TIMEOUT", "2h");
    let daemon = start(&w, preloaded(&w, CLOCK).env("AHEAD", w.write("ahead", "")));
    await_tool(&w, "mcp_plain_pid");
    (w, daemon)
}

fn pass(w: &World, minutes: usize) {
    w.write("ahead.new", w.read("ahead") + &".".repeat(minutes));
    fs::rename(w.home.join("ahead.new"), w.home.join("ahead")).unwrap();
    // Wakes the daemon, which then sees what has come due.
    w.status();
}

#[test]
fn each_use_gives_a_server_30_more_minutes_and_then_it_is_started_afresh() {
    let (w, _daemon) = with_clock();
    let server = pid_in(&w, &w.project);
    for _ in 0..2 {
        pass(&w, 29);
        assert_eq!(pid_in(&w, &w.project), server);
    }
    pass(&w, 30);
    until("the server is stopped", || !alive(server));
    await_tool(&w, "mcp_plain_pid");
    assert_ne!(pid_in(&w, &w.project), server);
}

#[test]
fn a_server_is_not_idle_during_a_long_call() {
    let (w, _daemon) = with_clock();
    let server = pid_in(&w, &w.project);
    w.provider.script([plain("attempt", "import signal; signal.raise_signal(signal.SIGSTOP)")]);
    let running = w.look(&[]).start();
    until("the call has begun", || fs::read_to_string(format!("/proc/{server}/status")).unwrap().contains("State:\tT"));
    pass(&w, 31);
    signal(server, Signal::SIGCONT);
    assert_eq!(running.exits(0).json()["tool_calls"][0]["status"], "ok");
    assert_eq!(pid_in(&w, &w.project), server);
}
