//! A job that is due before its provider can be reached.

use std::{net::TcpListener, os::fd::AsFd};

use nix::sys::socket::{Backlog, listen};
use tokio::net::TcpSocket;

use super::*;

/// A port that is taken, and refuses connections until it is opened.
struct ClosedPort(TcpSocket);

impl ClosedPort {
    fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        Self(socket)
    }

    fn endpoint(&self) -> String {
        format!("http://{}/v1", self.0.local_addr().unwrap())
    }

    fn open(self) -> Provider {
        // The socket's own `listen` needs a runtime.
        listen(&self.0, Backlog::MAXCONN).unwrap();
        let listener = TcpListener::from(self.0.as_fd().try_clone_to_owned().unwrap());
        listener.set_nonblocking(false).unwrap();
        Provider::on(listener)
    }
}

/// Starts a run of a new job, and returns the job's id once the run has found the port closed.
#[track_caller]
fn start_waiting(w: &World) -> String {
    let pauses = || w.read(".ash/logs/ashd.log").matches("wait_ms").count();
    let id = add_idle(w, "");
    let before = pauses();
    jobs(w, &format!("run {id}")).ok();
    until("the run waits", || pauses() > before);
    id
}

#[test]
fn a_job_waits_for_its_provider_and_asks_once_but_a_typed_question_fails() {
    let port = ClosedPort::new();
    let w = World::new().with("AI_ENDPOINT", port.endpoint());
    let id = start_waiting(&w);
    w.ask().fails(1).has("cannot be reached");

    let provider = port.open();
    assert_eq!(settled(&w, &id, 1)[0]["status"], "ok");
    assert_eq!(provider.count(), 1);
    inbox(&w)[0].to_string().has(ANSWER).has("waiting up to 2m");
}

#[test]
fn a_job_waits_for_an_ollama_whose_models_must_be_listed_first() {
    let port = ClosedPort::new();
    let w = World::new().with("AI_ENDPOINT", port.endpoint().replace("/v1", "")).with("AI_PROVIDER", "ollama");
    let id = add_idle(&w, "");
    w.write(".ash/config.toml", "[network]\nallow_external = false\n");
    jobs(&w, &format!("run {id}")).ok();
    until("the run waits", || w.read(".ash/logs/ashd.log").contains("provider.choice_retry"));

    let provider = port.open();
    assert_eq!(settled(&w, &id, 1)[0]["status"], "ok");
    assert_eq!(provider.count(), 1);
}

#[test]
fn the_wait_has_an_end() {
    let port = ClosedPort::new();
    let w = World::new().with("AI_ENDPOINT", port.endpoint()).with("ASH_JOB_NETWORK_WAIT", "50ms");
    let row = run(&w, &add_idle(&w, ""));
    assert_eq!(row["status"], "failed");
    row["detail"].as_str().unwrap().has("cannot be reached");
}

#[test]
fn cancelling_the_run_or_stopping_the_daemon_ends_the_wait() {
    let port = ClosedPort::new();
    let w = World::new().with("AI_ENDPOINT", port.endpoint()).with("ASH_JOB_NETWORK_WAIT", "1h");
    let cancelled = start_waiting(&w);
    let runs = rows(w.ash(&["runs", "list", "--json"]));
    w.ash(&["runs", "cancel", &id_of(&runs[0]["id"])]).ok();
    assert_eq!(settled(&w, &cancelled, 1)[0]["status"], "interrupted");

    let stopped = start_waiting(&w);
    w.ash(&["daemon", "stop"]).ok();
    let row = settled(&w, &stopped, 1).remove(0);
    assert_eq!(row["status"], "interrupted");
    row["detail"].as_str().unwrap().lacks("died");
}
