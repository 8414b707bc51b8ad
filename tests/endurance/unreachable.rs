//! A daemon that listens, but cannot even be asked to stop.

use super::*;

#[track_caller]
fn assert_named(error: &str, daemon: u32) {
    let named = if cfg!(target_os = "linux") { format!("End the ashd process ({daemon})") } else { "End".into() };
    error.has(&named);
}

#[test]
fn a_damaged_token_names_the_process_to_end() {
    for damage in ["", "junk", "two\nlines"] {
        let w = World::new();
        let daemon = start_daemon(&w);
        w.write(".ash/run/token", damage);
        for line in ["hello there", "daemon stop"] {
            assert_named(w.ash(&words(line)).fails(1).has("run/token"), daemon);
        }
        signal(daemon, Signal::SIGTERM);
        until("it has left", || !alive(daemon));
        assert_serves(&w, start_daemon(&w));
    }
}

#[test]
fn a_frozen_daemon_is_named_and_gets_no_question() {
    let w = World::new();
    let daemon = start_daemon(&w);
    signal(daemon, Signal::SIGSTOP);
    let asked = w.ask().run();
    signal(daemon, Signal::SIGCONT);
    assert_named(asked.stderr.has("does not answer"), daemon);
    assert_serves(&w, daemon);
    assert_eq!(w.provider.count(), 1);
}
