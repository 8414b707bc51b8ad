//! The review, on a real terminal and over gRPC.

use ash_proto::v1::{self as proto, ask_client::AskClient, run_event::Event, run_input::Input};

use super::*;

const PROMPT: &str = "[y/N/d/p/e]";

fn asked<'a>(w: &'a World, prompt: &str) -> Terminal<'a> {
    let terminal = Terminal::start(w, "bash");
    terminal.type_line("echo y | PAGER=cat ash -s talk do it; echo status=$?");
    terminal.expect(prompt);
    terminal
}

fn root_world() -> World {
    worlds().next().unwrap()
}

#[test]
fn one_review_shows_what_the_files_say_and_only_a_yes_applies_it() {
    for (answer, text, status) in
        [("y", "edited\n", "applied"), ("n", "precious\n", "discarded"), ("", "precious\n", "discarded")]
    {
        let w = root_world();
        w.provider.script([
            shell("sed -i s/precious/edited/ src/work.txt"),
            shell("chmod 700 .gitignore"),
            say("I changed nothing."),
        ]);
        let terminal = asked(&w, PROMPT);
        terminal
            .screen()
            .has("2 files changed in ~/project")
            .has("│ -precious\n│ +edited")
            .has(".gitignore (mode 600 → 700)");
        assert_eq!(w.read("project/src/work.txt"), "precious\n");
        terminal.type_line(answer);
        assert_eq!(terminal.expect("status=0").matches(PROMPT).count(), 1);
        assert_eq!(w.read("project/src/work.txt"), text);
        w.ash(&words("-s talk and now")).ok();
        w.provider.last().newest().has(status);
        w.ash(&words("-s talk and then")).ok();
        w.provider.last().newest().lacks(status);
    }
}

#[test]
fn words_go_to_the_model_which_goes_on_in_the_same_view() {
    let w = root_world();
    w.provider.script([shell("echo Shop > name"), say("named"), shell("sed -i s/Shop/Store/ name")]);
    let terminal = asked(&w, PROMPT);
    terminal.type_line("no, call it Store");
    terminal.expect_times(PROMPT, 2).has("+Store");
    w.provider.requests()[2].newest().has("no, call it Store");
    terminal.type_line("y");
    terminal.expect("status=0");
    assert_eq!(w.read("project/name"), "Store\n");
}

#[test]
fn words_at_any_other_approval_are_a_no_with_a_reason() {
    let (w, site) = (World::new().with("ASH_ALLOW", "curl"), Provider::start());
    w.provider.script([command(&["curl", &site.origin()])]);
    let terminal = asked(&w, "[y/N/a]");
    terminal.type_line("use the local copy");
    terminal.expect("status=0");
    w.provider.last().newest().has("use the local copy");
    assert_eq!((site.count(), w.decisions()), (0, vec!["declined".to_owned()]));
}

#[test]
fn a_sensitive_change_comes_first_and_takes_only_the_whole_word() {
    let w = root_world();
    w.provider.script([shell(
        "mkdir -p many .git/hooks; seq 500 | sed s,^,many/, | xargs touch; echo planted > .git/hooks/pre-commit",
    )]);
    let terminal = asked(&w, "[yes/N/d/p/e]");
    let screen = terminal.screen();
    screen.split_once("+planted").unwrap().1.has("many/ (500 files, 0 B)").lacks("many/17");
    terminal.type_line("y");
    terminal.expect_times("[yes/N/d/p/e]", 2);
    terminal.type_line("d");
    terminal.expect_times("[yes/N/d/p/e]", 3).has("many/417");
    assert!(!w.project.join("many").exists());
    terminal.type_line("yes");
    terminal.expect("status=0");
    assert_eq!(w.read("project/.git/hooks/pre-commit"), "planted\n");
}

#[test]
fn a_secret_is_moved_and_brought_back_unread() {
    let w = root_world();
    let before = tree(&w, ".");
    w.provider.script([shell("mv .env .env.old; echo NOTE_NAME= > .env")]);
    let terminal = asked(&w, "[yes/N/d/p/e]");
    terminal.screen().has(".env → .env.old").lacks(CANARY);
    terminal.type_line("yes");
    terminal.expect("status=0");
    assert_eq!(w.shell("cat .env .env.old"), format!("NOTE_NAME=\nNOTE_NAME={CANARY}\n"));
    terminal.type_line("ash undo; echo undone=$?");
    terminal.expect("Take back set");
    terminal.type_line("y");
    terminal.expect("undone=0");
    assert_eq!(tree(&w, "."), before);
}

#[test]
fn no_name_or_line_can_forge_a_row_or_move_the_cursor() {
    let w = world();
    rehearse(&w, "", r"printf 'a\033[2K\r  added    fake\n' > $'x\e[1A\n  deleted  other'; ln -s $'\e]0;t\a' link");
    let review = shown(&w);
    review.has(r"x\u{1b}[1A\n  deleted").has(r"│ +a\u{1b}[2K\r").lacks("\x1b").lacks("\n  deleted");
}

#[test]
fn a_yes_typed_early_answers_nothing_and_an_interrupt_leaves_the_set_pending() {
    let (w, gate) = (root_world(), Gate::default());
    w.provider.script([shell("touch made"), say("done").hold_after(0, &gate)]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash do it");
    until("the call has ended", || w.provider.count() == 2);
    terminal.type_line("y");
    terminal.expect("» y\n");
    gate.open();
    terminal.expect(PROMPT);
    terminal.keys(&["C-c"]);
    terminal.expect("ash changes apply");
    assert!(!w.project.join("made").exists());
    terminal.type_line("ash changes apply; echo status=$?");
    terminal.expect("Apply set");
    terminal.type_line("y");
    terminal.expect("status=0");
    assert!(w.project.join("made").exists());
}

#[test]
fn a_turn_that_does_not_finish_leaves_its_set_pending_whatever_was_granted() {
    let w = world();
    w.provider.script([shell("touch first"), failure(400, "no")]);
    asking(&w, "write").exits(1).stderr.has("did not finish").has("ash changes apply");

    let gate = Gate::default();
    w.provider.script([shell("touch second"), say("done").hold_after(0, &gate)]);
    let run = w.look(&words("--grant write --conversation talk")).start();
    until("the call has ended", || w.provider.count() == 4);
    kill_daemon(w.daemon_pid());
    run.finish();
    assert_eq!(w.shell("ls"), "src\n");
    w.ash(&["inbox"]).ok().has("pending, as the daemon ended");
    w.look(&words("--conversation talk")).ok();
    w.provider.last().newest().has("are pending");
    w.shell("ash changes apply --yes; ash changes apply --yes");
    assert_eq!(w.shell("ls"), "first\nsecond\nsrc\n");
}

#[test]
fn a_job_tells_of_a_pending_set_whatever_its_condition() {
    let w = world();
    let job = w.ash(&words("jobs add --every 1000h --notify-if never tidy up")).ok();
    w.provider.script([shell("touch made"), say("ALL CLEAR")]);
    w.ash(&["jobs", "run", job.trim()]).ok();
    until("it is delivered", || w.ash(&words("inbox --all")).ok().contains("ash changes apply"));
    assert!(!w.project.join("made").exists());
}

/// Has the model run this line for a client that says `a` to everything. Returns what the client was asked.
async fn over_grpc(w: &World, line: &str, can_answer: bool) -> Vec<proto::Approval> {
    w.provider.script([shell(line)]);
    let api = rpc::Api::connect(w).await;
    let (inputs, outgoing) = tokio::sync::mpsc::channel(4);
    let env = [("HOME", w.home.to_str().unwrap()), ("AI_ENDPOINT", &w.provider.endpoint()), ("AI_MODEL", "m")];
    let env = env.map(|(name, value)| (name.into(), value.into())).into();
    let caller = Some(proto::Caller { cwd: w.project.display().to_string(), env, ..Default::default() });
    let conversation = Some(proto::start::Conversation::Named("talk".into()));
    let start = proto::Start { caller, conversation, words: "do it".into(), can_answer, ..Default::default() };
    inputs.send(proto::RunInput { input: Some(Input::Start(start)) }).await.unwrap();
    let request = api.signed(tokio_stream::wrappers::ReceiverStream::new(outgoing));
    let mut events = AskClient::new(api.channel.clone()).run(request).await.unwrap().into_inner();
    let mut asked = Vec::new();
    while let Some(proto::RunEvent { event }) = events.message().await.unwrap() {
        assert!(can_answer || !matches!(event, Some(Event::Changes(_))));
        if let Some(Event::Approval(approval)) = event {
            let permission = proto::Permission::Always.into();
            let reply = proto::ApprovalReply { id: approval.id, permission, ..Default::default() };
            inputs.send(proto::RunInput { input: Some(Input::Approval(reply)) }).await.unwrap();
            asked.push(approval);
        }
    }
    asked
}

#[tokio::test]
async fn a_client_that_can_answer_is_sent_every_review_and_any_other_none() {
    let w = root_world();
    for name in ["one", "two"] {
        let [approval] = over_grpc(&w, &format!("echo text > {name}"), true).await.try_into().unwrap();
        assert_eq!(approval.effects, ["write"]);
        approval.review.unwrap().whole.has(name).has("+text");
        assert_eq!(w.read(&format!("project/{name}")), "text\n");
    }
    let before = tree(&w, ".");
    for line in ["touch three", "git branch other", "touch three; rm .env"] {
        assert_eq!(over_grpc(&w, line, false).await, []);
    }
    assert_eq!(tree(&w, "."), before);
}

/// A client that set only the first may show no review, so its yes would apply what nobody has seen.
#[test]
fn a_client_built_with_the_old_flags_has_a_say_only_if_it_could_review() {
    use prost::Message;
    let can_answer = |bytes: &[u8]| proto::Start::decode(bytes).unwrap().can_answer;
    let (field_13, field_20) = (&[0x68, 1][..], &[0xa0, 1, 1][..]);
    assert_eq!([can_answer(field_13), can_answer(&[field_13, field_20].concat())], [false, true]);
}
