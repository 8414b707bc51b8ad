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

/// Its only server stops itself before it has said a word.
fn with_a_slow_server() -> (World, Running) {
    let w = World::new();
    let script = w.write(".ash/tools/plain.py", PLAIN);
    let line = format!("echo $$ > {}; exec python3 {} pause", w.write("pid", "").display(), script.display());
    w.write(".ash/config.toml", format!("[mcp.plain]\ncommand = [\"sh\", \"-c\", {line:?}]\nsandbox = false\n"));
    let daemon = start(&w, preloaded(&w, CLOCK).env("AHEAD", w.write("ahead", "")));
    (w, daemon)
}

/// Lets a minute pass once the server is starting. Returns its process.
fn be_slow(w: &World) -> u32 {
    until("the server has stopped itself", || {
        fs::read_to_string(format!("/proc/{}/status", w.read("pid").trim())).is_ok_and(|it| it.contains("State:\tT"))
    });
    let server = w.read("pid").trim().parse().unwrap();
    w.write("pid", "");
    pass(w, 1);
    server
}

#[test]
fn with_no_terminal_a_question_waits_for_a_slow_server() {
    let (w, _daemon) = with_a_slow_server();
    let question = w.ask().start();
    let server = be_slow(&w);
    question.await_stderr("waiting for the MCP server plain");
    signal(server, Signal::SIGCONT);
    question.exits(0).stderr.lacks("without its tools");
    w.provider.last().text.has("mcp_plain_shout");
}

#[test]
fn at_a_terminal_a_question_goes_on_without_a_slow_server() {
    let (w, _daemon) = with_a_slow_server();
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash hello there");
    let server = be_slow(&w);
    terminal.expect("is still starting");
    signal(server, Signal::SIGKILL);
}

#[test]
fn a_server_that_never_starts_holds_up_only_one_question() {
    let (w, _daemon) = with_a_slow_server();
    let first = w.ask().start();
    be_slow(&w);
    pass(&w, 2);
    first.exits(0).stderr.has("did not start within 2m").has("without its tools");
    let second = w.ask().start();
    be_slow(&w);
    second.exits(0).stderr.has("is trying again").lacks("waiting");
}
