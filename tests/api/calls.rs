//! The gRPC API as another client sees it.

use ash_proto::{
    LEAVING_HEADER, VERSION_HEADER,
    v1::{
        Caller, Outcome, RunInput, Start, StatusRequest, ask_client::AskClient, daemon_client::DaemonClient,
        run_event::Event, run_input::Input,
    },
};
use tokio_stream::StreamExt;
use tonic::{Code, Status};
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest, server_reflection_response::MessageResponse,
};

use crate::support::{rpc::Api, *};

fn start(w: &World) -> Start {
    let env = [("AI_ENDPOINT".into(), w.provider.endpoint()), ("AI_MODEL".into(), "m".into())].into();
    let caller = Caller { cwd: w.project.to_str().unwrap().into(), env, ..Caller::default() };
    Start { caller: Some(caller), words: "hello there".into(), ..Start::default() }
}

async fn run(api: &Api, input: Option<Input>) -> Result<Vec<Event>, Status> {
    run_with(api, vec![input]).await
}

async fn run_with(api: &Api, inputs: Vec<Option<Input>>) -> Result<Vec<Event>, Status> {
    let inputs = tokio_stream::iter(inputs).map(|input| RunInput { input });
    let events = AskClient::new(api.channel.clone()).run(api.signed(inputs)).await?.into_inner();
    events.map(|event| Ok(event?.event.unwrap())).collect().await
}

async fn status_as(api: &Api, version: &str) -> Result<u32, Status> {
    let mut request = api.signed(StatusRequest {});
    request.metadata_mut().insert(VERSION_HEADER, version.parse().unwrap());
    Ok(DaemonClient::new(api.channel.clone()).status(request).await?.into_inner().pid)
}

#[tokio::test]
async fn a_run_begins_with_accepted_and_ends_with_finished() {
    let w = World::new();
    let api = Api::connect(&w).await;
    let events = run(&api, Some(Input::Start(start(&w)))).await.unwrap();
    assert!(matches!(&events[0], Event::Accepted(accepted) if !accepted.conversation.is_empty()), "{events:?}");
    assert!(events.contains(&Event::Text(ANSWER.into())), "{events:?}");
    assert!(matches!(events.last(), Some(Event::Finished(end)) if end.outcome() == Outcome::Complete), "{events:?}");
}

#[tokio::test]
async fn a_run_without_a_proper_start_is_the_callers_mistake() {
    let w = World::new();
    let api = Api::connect(&w).await;
    let mut relative = start(&w);
    relative.caller.as_mut().unwrap().cwd = "tmp".into();
    let nobody = Start { caller: None, ..start(&w) };
    for input in [None, Some(Input::Start(nobody)), Some(Input::Start(relative))] {
        assert_eq!(run(&api, input).await.unwrap_err().code(), Code::InvalidArgument);
    }
    assert_eq!(w.provider.count(), 0);
}

#[tokio::test]
async fn input_may_come_in_parts_but_only_up_to_its_limit_and_only_with_a_start() {
    let w = World::new();
    let api = Api::connect(&w).await;
    let part = |bytes: &[u8]| Some(Input::StdinPart(bytes.into()));
    let last = Some(Input::Start(Start { stdin: b"three".into(), ..start(&w) }));
    assert_eq!(run(&api, part(b"alone")).await.unwrap_err().code(), Code::InvalidArgument);
    let too_much = vec![part(&vec![b'x'; ash_shared::MAX_STDIN_BYTES]), part(b"x"), last.clone()];
    run_with(&api, too_much).await.unwrap_err().message().has("64");
    assert_eq!(w.provider.count(), 0);
    run_with(&api, vec![part(b"one "), part(b"two "), last]).await.unwrap();
    w.provider.last().newest().has("one two three");
}

#[tokio::test]
async fn health_needs_no_token() {
    let w = World::new();
    let api = Api::connect(&w).await;
    let health = HealthClient::new(api.channel).check(HealthCheckRequest::default()).await.unwrap();
    assert_eq!(health.into_inner().status(), ServingStatus::Serving);
}

#[tokio::test]
async fn reflection_lists_the_services_to_a_holder_of_the_token() {
    let w = World::new();
    let api = Api::connect(&w).await;
    let mut client = ServerReflectionClient::new(api.channel.clone());
    let message_request = Some(MessageRequest::ListServices(String::new()));
    let list = || {
        tokio_stream::iter([ServerReflectionRequest { host: String::new(), message_request: message_request.clone() }])
    };
    assert_eq!(client.server_reflection_info(list()).await.unwrap_err().code(), Code::Unauthenticated);

    let mut replies = client.server_reflection_info(api.signed(list())).await.unwrap().into_inner();
    let Some(MessageResponse::ListServicesResponse(listed)) =
        replies.message().await.unwrap().unwrap().message_response
    else {
        panic!("not a list of services");
    };
    format!("{listed:?}").has("ash.v1.Ask").has("ash.v1.Daemon").has("ash.v1.History");
}

#[tokio::test]
async fn an_older_or_equal_client_is_served() {
    let w = World::new();
    let api = Api::connect(&w).await;
    for version in ["0.0.9", env!("CARGO_PKG_VERSION")] {
        assert_eq!(status_as(&api, version).await.unwrap(), w.daemon_pid());
    }
}

// Threads, so that this test's own connection can close while it waits for the daemon to go.
#[tokio::test(flavor = "multi_thread")]
async fn a_newer_client_replaces_the_daemon_once_its_runs_have_drained() {
    let w = World::new();
    let api = Api::connect(&w).await;
    let old = w.daemon_pid();
    let gate = Gate::default();
    w.provider.script([say_chunks(&["first", " second"]).hold_after(1, &gate)]);
    let draining = w.ask().start();
    draining.await_stdout("first");

    let refusal = status_as(&api, "999.0.0").await.unwrap_err();
    assert_eq!(refusal.code(), Code::Unavailable);
    assert!(refusal.metadata().contains_key(LEAVING_HEADER));
    let next = w.ask().start();
    gate.open();
    assert_eq!(draining.exits(0).stdout, "first second\n");
    assert_eq!(next.exits(0).stdout, "all done\n");
    until("the old daemon exits", || !alive(old));
    assert_ne!(w.daemon_pid(), old);
    assert_eq!(w.provider.count(), 2);
}
