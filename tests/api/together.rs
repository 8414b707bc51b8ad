//! Watching, steering, checking and picking, as another client does them.

use ash_proto::v1::{
    self as proto, ask_client::AskClient, changes_client::ChangesClient, run_event::Event, run_input::Input,
};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};

use crate::support::{rpc::Api, *};

fn caller(w: &World) -> Option<proto::Caller> {
    let env = [("HOME", w.home.to_str().unwrap()), ("AI_ENDPOINT", &w.provider.endpoint()), ("AI_MODEL", "m")];
    let env = env.map(|(name, value)| (name.into(), value.into())).into();
    Some(proto::Caller { cwd: w.project.display().to_string(), env, ..Default::default() })
}

#[tokio::test]
async fn a_client_can_do_all_that_the_terminal_can() {
    let w = World::new();
    w.provider.script([shell("echo building; sleep 1000"), shell("seq 3 > a; touch b"), say("Yes.")]);
    let api = Api::connect(&w).await;
    let caller = caller(&w);
    let start =
        proto::Start { caller: caller.clone(), words: "do it".into(), check: "test -e a".into(), ..Default::default() };
    let (inputs, outgoing) = tokio::sync::mpsc::channel(4);
    let send = async |input| inputs.send(proto::RunInput { input: Some(input) }).await.unwrap();
    send(Input::Start(proto::Start { can_answer: true, can_watch: true, yes_no: true, ..start })).await;
    let request = api.signed(ReceiverStream::new(outgoing));
    let mut events = AskClient::new(api.channel.clone()).run(request).await.unwrap().into_inner();
    let mut seen = Vec::new();
    while let Some(proto::RunEvent { event }) = events.message().await.unwrap() {
        match event.unwrap() {
            Event::Activity(activity) if activity.lines == ["building"] => {
                send(Input::Steer(proto::Steer { id: 7, words: "never mind".into() })).await;
                send(Input::StopCall(proto::StopCall {})).await;
            }
            Event::Heard(id) => seen.push(format!("heard {id}")),
            Event::Check(check) => seen.push(format!("passed {} after {:?}", check.passed, check.passed_before)),
            Event::Approval(proto::Approval { id, comparison: None, .. }) => {
                send(Input::Approval(proto::ApprovalReply { id, compare: true, ..Default::default() })).await;
            }
            Event::Approval(proto::Approval { id, comparison: Some(comparison), review, .. }) => {
                seen.push(std::fs::read_to_string(String::from_utf8(comparison.after).unwrap() + "/a").unwrap());
                let first = review.unwrap().picks.remove(0);
                seen.push(format!("{} lines", first.added_lines));
                let permission = proto::Permission::Once.into();
                send(Input::Approval(proto::ApprovalReply {
                    id,
                    permission,
                    items: first.items,
                    ..Default::default()
                }))
                .await;
            }
            Event::Changes(set) => seen.push(format!("{} {}", set.status, set.files[0].path)),
            Event::Finished(end) => seen.push(format!("{:?}", end.yes)),
            _ => {}
        }
    }
    assert_eq!(
        seen,
        ["heard 7", "passed true after Some(false)", "1\n2\n3\n", "3 lines", "applied a", "pending b", "Some(true)"]
    );

    let mut changes = ChangesClient::new(api.channel.clone());
    let rest = proto::ChangeSetRef { caller, paths: vec![b"b".into()], ..Default::default() };
    let parts = changes.patch(api.signed(rest.clone())).await.unwrap().into_inner();
    let parts: Vec<_> = parts.map(|part| part.unwrap().text).collect().await;
    assert_eq!(parts.concat(), b"diff --git a/b b/b\nnew file mode 100644\n");
    let unknown = proto::ChangeSetRef { items: vec![99], ..rest };
    let refused = changes.apply(api.signed(unknown)).await.unwrap().into_inner().message().await;
    assert_eq!(refused.unwrap_err().code(), tonic::Code::PermissionDenied);
}

/// Each stop comes a little later than the one before.
#[tokio::test]
async fn calls_that_are_stopped_as_they_start_leave_the_view_usable() {
    const CALLS: u64 = 15;
    let w = World::new();
    let api = Api::connect(&w).await;
    w.provider.script((0..CALLS).map(|number| shell(&format!("sleep 100{number}"))).chain([shell("touch made")]));
    let start =
        proto::Start { caller: caller(&w), words: "go".into(), grants: vec!["write".into()], ..Default::default() };
    let (inputs, outgoing) = tokio::sync::mpsc::channel(4);
    let send = async |input| inputs.send(proto::RunInput { input: Some(input) }).await.unwrap();
    send(Input::Start(start)).await;
    let request = api.signed(ReceiverStream::new(outgoing));
    let mut events = AskClient::new(api.channel.clone()).run(request).await.unwrap().into_inner();
    let mut stopped = 0;
    while let Some(proto::RunEvent { event }) = events.message().await.unwrap() {
        match event.unwrap() {
            Event::Waiting(what) if what.starts_with("sleep") => {
                tokio::time::sleep(std::time::Duration::from_millis(stopped * 6)).await;
                send(Input::StopCall(proto::StopCall {})).await;
            }
            Event::Tool(report) if report.detail.starts_with("stopped by the user") => stopped += 1,
            _ => {}
        }
    }
    assert_eq!((stopped, w.shell("ls")), (CALLS, "made\n".into()));
}
