//! A server is stopped in the order that the protocol asks for: its input is closed, then SIGTERM, then SIGKILL.

use nix::sys::signal::Signal;

use super::{servers::pid_in, *};

fn saving(variables: &str) -> (World, u32) {
    let w = with_plain(&format!("sandbox = false\nenv = [{variables}]")).with("STUBBORN", "1");
    let file = w.write("saved", "");
    let w = w.with("SAVE", file);
    let server = pid_in(&w, &w.project);
    (w, server)
}

#[test]
fn a_server_saves_its_work_at_the_end_of_its_input() {
    for command in ["daemon stop", "mcp rm plain"] {
        let (w, server) = saving(r#""SAVE""#);
        w.ash(&words(command)).ok();
        assert_eq!((&*w.read("saved"), alive(server)), ("saved", false), "{command}");
    }
}

#[test]
fn a_server_that_outlives_its_input_gets_sigterm() {
    let (w, server) = saving(r#""SAVE", "STUBBORN""#);
    w.ash(&["daemon", "stop"]).ok();
    assert_eq!((&*w.read("saved"), alive(server)), ("saved", false));
}

#[test]
fn a_server_that_ignores_both_is_killed_even_if_the_daemon_was() {
    let (w, server) = saving(r#""STUBBORN""#);
    signal(w.daemon_pid(), Signal::SIGKILL);
    until("the server is gone", || !alive(server));
}

#[test]
fn stdin_and_stdout_are_two_pipes() {
    let check = "import stat; a, b = os.fstat(0), os.fstat(1); \
                 assert stat.S_ISFIFO(a.st_mode) and stat.S_ISFIFO(b.st_mode) and a.st_ino != b.st_ino";
    with_plain("").tool(plain("attempt", check), "ok").has("done");
}
