//! A client that stops reading, as under a pager.

use std::io::{self, PipeReader};

use super::*;

/// More than the pipe, the socket and the buffers between them hold.
const LINES: usize = 1 << 12;

fn line() -> String {
    "x".repeat(1023) + "\n"
}

/// Returns once the whole answer is stored, with nearly all of it unread.
fn stalled(w: &World) -> (Running, PipeReader) {
    w.write(".ash/config.toml", "[limits]\nmax_concurrent = 1\nmax_answer_chars = 0\n");
    w.provider.script([say_chunks(&[&*line(); LINES])]);
    let (reader, writer) = io::pipe().unwrap();
    let running = w.ash(&["-s", "long", "say a lot"]).stdout(writer).start();
    until("the question is stored", || !w.conversations().is_empty());
    until("the answer is stored", || w.finishes("long") == ["stop"]);
    assert!(alive(running.pid()));
    (running, reader)
}

#[test]
fn it_holds_up_nobody_and_gets_everything_when_it_reads_again() {
    let w = World::new();
    let (running, reader) = stalled(&w);
    assert_serves(&w, w.daemon_pid());
    assert!(io::read_to_string(reader).unwrap() == line().repeat(LINES));
    running.exits(0);
}

#[test]
fn it_cannot_keep_the_daemon_from_stopping_and_is_told_what_it_missed() {
    let w = World::new();
    let (running, reader) = stalled(&w);
    w.ash(&["daemon", "stop"]).ok();
    let shown = io::read_to_string(reader).unwrap();
    assert!(shown.len() < line().len() * LINES);
    running.exits(3).stderr.has("daemon");
    assert_eq!(w.finishes("long"), ["stop"]);
}
