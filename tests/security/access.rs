//! Who the daemon and the client will talk to, and how much they will take.

use std::{fs, path::Path};

use ash_proto::{
    MAX_RUN_MESSAGE_BYTES, VERSION_HEADER,
    v1::{
        ListHistoryRequest, RunInput, SearchHistoryRequest, Start, StatusRequest, StopRequest, ask_client::AskClient,
        daemon_client::DaemonClient, history_client::HistoryClient, run_input::Input,
    },
};
use tonic::Code;

use crate::support::{
    rpc::{Api, with_token},
    *,
};

const PEER: &str = include_str!("../fixtures/peer.py");

fn peer(w: &World, prefix: &[&str], role: &str, socket: &Path) -> Invocation {
    w.program("env", &[prefix, &["python3", "-I", "-c", PEER, role, socket.to_str().unwrap()]].concat()).cwd("/")
}

#[test]
fn the_daemon_hangs_up_on_another_user() {
    let w = World::new();
    let Some(nobody) = w.as_nobody() else { return };
    w.ask().ok();
    // With the modes out of the way, only the uid check is left to refuse.
    let socket = w.home.join(".ash/run/ashd.sock");
    let folders = || socket.ancestors().skip(1).take(3);
    set_mode(&socket, 0o666);
    folders().for_each(|folder| set_mode(folder, 0o711));
    let (own, other) = (peer(&w, &[], "connect", &socket).ok(), peer(&w, nobody, "connect", &socket).ok());
    folders().for_each(|folder| set_mode(folder, 0o700));
    assert_eq!((&*own, &*other), ("spoken to\n", "hung up on\n"));
    w.ask().ok();
}

#[test]
fn the_client_says_nothing_to_another_users_socket() {
    let w = World::new();
    let Some(nobody) = w.as_nobody() else { return };
    w.write(".ash/run/token", "some-token");
    let (planted, socket) = (w.project.join("planted.sock"), w.home.join(".ash/run/ashd.sock"));
    set_mode(&w.home, 0o711);
    set_mode(&w.project, 0o777);
    let script = [nobody, &["sh", "-c", "umask 0; exec \"$@\"", "sh"]].concat();
    let impostor = peer(&w, &script, "listen", &planted).start();
    impostor.await_stdout("listening");
    fs::rename(planted, socket).unwrap();

    w.ask().fails(1).has("user");
    impostor.exits(0).stdout.has("hung up on");
}

#[tokio::test]
async fn every_service_refuses_a_wrong_or_missing_token() {
    let w = World::new();
    let api = Api::connect(&w).await;
    let pid = w.daemon_pid();
    let mut daemon = DaemonClient::new(api.channel.clone());
    assert_eq!(daemon.status(StatusRequest {}).await.unwrap_err().code(), Code::Unauthenticated);

    let right = &api.token;
    for wrong in ["", &"x".repeat(right.len()), &right[..right.len() - 1], &format!("{right}0")] {
        // Nor may such a caller send the daemon away by claiming to be newer.
        let mut stop = with_token(wrong, StopRequest {});
        stop.metadata_mut().insert(VERSION_HEADER, "999.0.0".parse().unwrap());
        let list = with_token(wrong, ListHistoryRequest::default());
        let run = with_token(wrong, tokio_stream::iter([RunInput::default()]));
        let refusals = [
            daemon.stop(stop).await.unwrap_err(),
            HistoryClient::new(api.channel.clone()).list(list).await.unwrap_err(),
            AskClient::new(api.channel.clone()).run(run).await.unwrap_err(),
        ];
        assert_eq!(refusals.map(|status| status.code()), [Code::Unauthenticated; 3]);
    }
    assert_eq!(daemon.status(api.signed(StatusRequest {})).await.unwrap().into_inner().pid, pid);
}

#[tokio::test]
async fn an_oversized_message_is_refused_and_the_daemon_carries_on() {
    let w = World::new();
    let api = Api::connect(&w).await;
    let pid = w.daemon_pid();

    let search = SearchHistoryRequest { query: "x".repeat(8 << 20), limit: 0 };
    let refusal = HistoryClient::new(api.channel.clone()).search(api.signed(search)).await.unwrap_err();
    assert_eq!(refusal.code(), Code::OutOfRange, "{refusal}");

    let start = Start { words: "x".repeat(MAX_RUN_MESSAGE_BYTES), ..Start::default() };
    let inputs = tokio_stream::iter([RunInput { input: Some(Input::Start(start)) }]);
    let refusal = match AskClient::new(api.channel.clone()).run(api.signed(inputs)).await {
        Ok(events) => events.into_inner().message().await.unwrap_err(),
        Err(status) => status,
    };
    assert_eq!(refusal.code(), Code::OutOfRange, "{refusal}");

    w.ask().ok();
    assert_eq!(w.daemon_pid(), pid);
}
