//! Bytes on the socket that are not gRPC.

use std::{
    io::{ErrorKind, Read, Write},
    net::Shutdown,
    os::unix::net::UnixStream,
    time::Duration,
};

use super::*;

/// HTTP/2's opening, with an empty SETTINGS frame.
const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";

fn send(w: &World, bytes: &[u8]) -> UnixStream {
    let mut stream = UnixStream::connect(w.home.join(".ash/run/ashd.sock")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    // The daemon may rightly hang up before the end.
    let _ = stream.write_all(bytes);
    stream
}

#[track_caller]
fn assert_hangs_up(mut stream: UnixStream) {
    if let Err(error) = stream.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
}

/// Well framed, so that it gets past the first check, and random inside.
fn frame(random: &mut fastrand::Rng) -> Vec<u8> {
    let length = random.u8(..40);
    let head = [0, 0, length, random.u8(..11), random.u8(..), 0, 0, 0, random.u8(..4)];
    head.into_iter().chain((0..length).map(|_| random.u8(..))).collect()
}

#[test]
fn the_sender_is_dropped_and_a_run_beside_it_is_not() {
    let (w, gate, mut random) = (World::new(), Gate::default(), fastrand::Rng::with_seed(3));
    w.provider.script([say_chunks(&["first", " second"]).hold_after(1, &gate)]);
    let running = w.ask().start();
    running.await_stdout("first");
    let daemon = w.daemon_pid();

    let noise: Vec<_> = (0..1 << 20).map(|_| random.u8(..)).collect();
    for bytes in [b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", &*noise, &[PREFACE, &noise].concat()] {
        assert_hangs_up(send(&w, bytes));
    }
    for _ in 0..300 {
        let frames: Vec<_> = (0..4).flat_map(|_| frame(&mut random)).collect();
        let stream = send(&w, &[PREFACE, &frames].concat());
        let _ = stream.shutdown(Shutdown::Write);
        assert_hangs_up(stream);
    }
    gate.open();
    assert_eq!(running.exits(0).stdout, "first second\n");
    assert_serves(&w, daemon);
    w.read(".ash/logs/ashd.log").lacks("panic");
}

#[test]
fn connections_that_fall_silent_hold_up_neither_a_question_nor_a_stop() {
    let w = World::new();
    let daemon = start_daemon(&w);
    let silent: Vec<_> = (0..=PREFACE.len()).map(|sent| send(&w, &PREFACE[..sent])).collect();
    assert_serves(&w, daemon);
    w.ash(&["daemon", "stop"]).ok();
    silent.into_iter().for_each(assert_hangs_up);
}
