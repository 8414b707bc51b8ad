use super::*;
use crate::domain::{Consent, Decision, Effect};

const EVERYTHING: Sending = Sending { tools: true, may_call: true };

fn rules() -> Rules<'static> {
    Rules {
        schema: None,
        has_check: false,
        max_rounds: 3,
        max_tries: 2,
        repeat_limit: 1,
        network_wait: NetworkWait::default(),
    }
}

fn machine(schema: Option<&Schema>) -> Machine<'_> {
    Machine::start(Rules { schema, ..rules() }, EVERYTHING).0
}

/// The commands that an input draws, in short.
fn after(machine: &mut Machine, input: Input) -> String {
    let brief = |command| match command {
        Command::Record(Step::Reply(reply)) => format!("record '{}'", reply.text),
        Command::Record(Step::CallEnded(result)) => format!("record result {}", result.text),
        Command::Record(Step::Consent(_)) => "record consent".into(),
        Command::Record(Step::Correction(_)) => "record correction".into(),
        Command::Notice(_) => "notice".into(),
        Command::Ask { sending: EVERYTHING, tries } => format!("ask {tries}"),
        Command::Ask { sending, .. } => format!("ask, tools {}, calls {}", sending.tools, sending.may_call),
        Command::Parse(_) => "parse".into(),
        Command::End(failure) => format!("end {}", failure.map_or("whole".into(), |it| it.finish().to_string())),
        other => format!("{other:?}"),
    };
    machine.next(input).into_iter().map(brief).collect::<Vec<_>>().join("; ")
}

fn says(text: &str) -> Input {
    Input::Replied { message: Assistant::saying(text), stop: Some(Stop::End) }
}

fn calling(stop: Stop) -> Input {
    Input::Replied { message: Assistant { calls: vec![ToolCall::default()], ..Assistant::default() }, stop: Some(stop) }
}

fn fails(class: Class, partial: &str) -> Input {
    let failure = Failure::Provider { explanation: String::new(), cut: !partial.is_empty() };
    let setback = Setback { class, cause: String::new(), wait: Duration::from_secs(1), failure };
    Input::ProviderFailed { setback, partial: partial.into() }
}

/// Opens a round with a call for each word. One that begins with `w` changes files, and one with `p` can poll.
fn round(machine: &mut Machine, calls: &str) -> String {
    assert_eq!(after(machine, calling(Stop::End)), "record ''; parse");
    let traits = |word: &str| CallTraits {
        identity: Some(word.into()),
        changes_files: word.starts_with('w'),
        can_poll: word.starts_with('p'),
    };
    after(machine, Input::Parsed(calls.split(' ').map(traits).collect()))
}

fn allowed() -> Input {
    Input::Judged(Judgement::Decided(Decision::Allowed))
}

fn needs_approval() -> Input {
    Input::Judged(Judgement::Open { always: vec![Consent::always("sed".into(), Effect::Write, "/p".into())] })
}

fn ends(position: usize) -> Input {
    Input::CallEnded { position, result: Some(ToolCall::default().result(position.to_string(), false)) }
}

#[test]
fn only_a_reply_that_ended_with_something_said_is_whole() {
    let cut = |stop| Input::Replied { message: Assistant::saying("half"), stop: Some(stop) };
    for (input, expected) in [
        (says("yes"), "record 'yes'; end whole"),
        (says(" \n"), "end empty"),
        (cut(Stop::Length), "record 'half'; end length"),
        (cut(Stop::Other("filter".into())), "record 'half'; end filtered"),
        (calling(Stop::Length), "end length"),
        (Input::Stopped { failure: Failure::Interrupted, partial: "half".into() }, "record 'half'; end interrupted"),
    ] {
        assert_eq!(after(&mut machine(None), input), expected);
    }
}

#[test]
fn only_a_request_that_was_never_sent_waits_for_the_network() {
    let patient = || {
        let network_wait = NetworkWait::up_to(Duration::from_secs(2));
        Machine::start(Rules { network_wait, ..rules() }, EVERYTHING).0
    };
    let mut turn = patient();
    for expected in ["notice; Wait(500ms)", "Wait(500ms)", "Wait(1s)"] {
        assert_eq!(after(&mut turn, fails(Class::Unreachable, "")), expected);
        assert_eq!(after(&mut turn, Input::Waited), "ask 1");
    }
    assert_eq!(after(&mut turn, fails(Class::Unreachable, "")), "end error");

    assert_eq!(after(&mut patient(), fails(Class::Fatal, "")), "end error");
    assert_eq!(after(&mut machine(None), fails(Class::Unreachable, "")), "end error");
}

#[test]
fn a_passing_error_is_tried_again_until_the_tries_are_spent_or_text_was_shown() {
    let mut turn = machine(None);
    assert_eq!(after(&mut turn, fails(Class::Transient(None), "")), "notice; Wait(1s)");
    assert_eq!(after(&mut turn, Input::Waited), "ask 2");
    assert_eq!(after(&mut turn, fails(Class::Transient(None), "")), "end error");

    assert_eq!(after(&mut machine(None), fails(Class::Transient(None), "half")), "record 'half'; end cut");
    assert_eq!(after(&mut machine(None), fails(Class::Fatal, "")), "end error");
    assert_eq!(
        after(&mut machine(None), fails(Class::RateLimited(Some(MAX_HINTED_WAIT * 2)), "")),
        "notice; end error"
    );
}

#[test]
fn what_the_model_cannot_take_is_given_up_but_not_for_ever() {
    let mut turn = machine(None);
    for _ in 0..MAX_OVERFLOWS {
        assert_eq!(after(&mut turn, fails(Class::Overflow, "")), "notice; ask 1");
        assert_eq!(after(&mut turn, Input::MadeRoom), "ask 1");
    }
    assert_eq!(after(&mut turn, fails(Class::NoTools, "")), "ask 1");
    assert_eq!(after(&mut turn, fails(Class::Overflow, "")), "end error");
}

#[test]
fn a_malformed_call_is_asked_for_again_even_after_text() {
    let mut turn = machine(None);
    let again = "record 'looking'; record correction; EndParagraph; notice; ask 2";
    assert_eq!(after(&mut turn, fails(Class::BadCall, "looking")), again);
    assert_eq!(after(&mut turn, calling(Stop::BadCall)), "end filtered");
}

#[test]
fn a_held_answer_is_asked_for_again_if_cut_and_corrected_once() {
    let schema = Schema::parse(br#"{"type": "integer"}"#).unwrap();
    let corrected = || {
        let mut turn = machine(Some(&schema));
        assert_eq!(after(&mut turn, fails(Class::Transient(None), "4")), "notice; Wait(1s)");
        assert_eq!(after(&mut turn, Input::Waited), "ask 2");
        assert_eq!(after(&mut turn, says("four")), "record 'four'; record correction; notice; ask 1");
        turn
    };
    assert_eq!(after(&mut corrected(), says("4")), r#"record '4'; Release("4"); end whole"#);
    assert_eq!(after(&mut corrected(), says("IV")), "record 'IV'; end schema");
}

#[test]
fn reads_run_together_and_a_change_runs_alone() {
    let mut turn = machine(None);
    assert_eq!(round(&mut turn, "a b write c"), "Judge(0)");
    assert_eq!(after(&mut turn, allowed()), "Judge(1)");
    assert_eq!(after(&mut turn, allowed()), "Begin([(0, Allowed), (1, Allowed)])");
    assert_eq!(after(&mut turn, ends(1)), "record result 1");
    assert_eq!(after(&mut turn, ends(0)), "record result 0; Report(0); Report(1); Judge(2)");
    assert_eq!(after(&mut turn, allowed()), "Begin([(2, Allowed)])");
    assert_eq!(after(&mut turn, ends(2)), "record result 2; Report(2); Judge(3)");
    assert_eq!(after(&mut turn, allowed()), "Begin([(3, Allowed)])");
    assert_eq!(after(&mut turn, ends(3)), "record result 3; Report(3); ask 1");
}

#[test]
fn the_users_answer_is_the_decision_and_only_always_leaves_a_consent() {
    for (permission, expected) in [
        (Permission::Once, "Begin([(0, Approved)])"),
        (Permission::Always, "record consent; Begin([(0, ApprovedAlways)])"),
        (Permission::No, "Begin([(0, Declined)])"),
        (Permission::Unattended, "Begin([(0, Unattended)])"),
    ] {
        let mut turn = machine(None);
        round(&mut turn, "write");
        assert_eq!(after(&mut turn, needs_approval()), "AskUser(0)");
        assert_eq!(after(&mut turn, Input::Answered(permission)), expected);
    }
}

#[test]
fn an_interruption_keeps_the_results_that_there_are_and_begins_nothing_more() {
    let mut turn = machine(None);
    round(&mut turn, "a b write");
    after(&mut turn, allowed());
    after(&mut turn, allowed());
    assert_eq!(after(&mut turn, Input::CallEnded { position: 0, result: None }), "Report(0)");
    assert_eq!(after(&mut turn, ends(1)), "record result 1; Report(1); end interrupted");
}

#[test]
fn an_interruption_at_a_prompt_keeps_the_decisions_before_it() {
    let mut turn = machine(None);
    round(&mut turn, "a b");
    after(&mut turn, allowed());
    assert_eq!(after(&mut turn, needs_approval()), "AskUser(1)");
    let stopped = Input::Stopped { failure: Failure::Interrupted, partial: String::new() };
    assert_eq!(after(&mut turn, stopped), "Abandon([(0, Allowed)]); end interrupted");
}

#[test]
fn a_call_may_be_repeated_only_after_a_change_and_rounds_are_bounded() {
    let mut turn = machine(None);
    round(&mut turn, "a a");
    assert_eq!(after(&mut turn, allowed()), "Begin([(0, Allowed), (1, Repeated)])");
    after(&mut turn, ends(0));
    after(&mut turn, ends(1));
    round(&mut turn, "write a");
    after(&mut turn, allowed());
    assert_eq!(after(&mut turn, ends(0)), "record result 0; Report(0); Judge(1)");
    after(&mut turn, allowed());
    after(&mut turn, ends(1));
    assert_eq!(round(&mut turn, "write"), "Begin([(0, Repeated)])");
    after(&mut turn, ends(0));
    assert_eq!(after(&mut turn, calling(Stop::End)), "record ''; OfferMore(3)");
    assert_eq!(after(&mut turn, Input::Extended(Permission::Once)), "parse");
    for _ in 0..2 {
        assert_eq!(after(&mut turn, calling(Stop::End)), "record ''; parse");
    }
    assert_eq!(after(&mut turn, calling(Stop::End)), "record ''; OfferMore(6)");
    let wound_up = after(&mut turn, Input::Extended(Permission::No));
    assert_eq!(wound_up, format!("record result {NOT_RUN}; ask, tools true, calls false"));
    assert_eq!(after(&mut turn, fails(Class::BadCall, "")), "ask, tools false, calls false");
    assert_eq!(after(&mut turn, fails(Class::Fatal, "")), "notice; end rounds");
    assert_eq!(after(&mut turn, says("so far")), "record 'so far'; end rounds");
}

fn patient() -> Machine<'static> {
    Machine::start(Rules { max_rounds: 99, repeat_limit: 2, ..rules() }, EVERYTHING).0
}

/// What the model learns from one more round of the same poll, if the world would answer with `text`.
fn poll(turn: &mut Machine, text: &str) -> &'static str {
    let was_refused = round(turn, "poll").contains("Repeated");
    if !was_refused {
        assert_eq!(after(turn, allowed()), "Begin([(0, Allowed)])");
    }
    let result = Some(ToolCall::default().result(text.into(), false));
    let recorded = after(turn, Input::CallEnded { position: 0, result });
    if was_refused {
        "refused"
    } else if recorded.contains("the same result") {
        "notice"
    } else {
        "result"
    }
}

#[test]
fn a_poll_goes_on_while_its_result_changes_and_is_stopped_if_it_never_does() {
    let mut turn = patient();
    let learnt = ["no", "no", "no", "yes", "yes", "yes"].map(|text| poll(&mut turn, text));
    assert_eq!(learnt, ["result", "result", "notice", "result", "result", "notice"]);
    for progress in 0..2 * repeats::MAX_IDLE_POLLS {
        assert_eq!(poll(&mut turn, &progress.to_string()), "result");
    }

    let mut stuck = patient();
    let expected = [&["result"; 2][..], &["notice"; repeats::MAX_IDLE_POLLS], &["refused"; 2]].concat();
    assert_eq!(Vec::from_iter(expected.iter().map(|_| poll(&mut stuck, "no"))), expected);
}

#[test]
fn a_poll_past_the_limit_does_not_ask_the_user() {
    let mut turn = patient();
    poll(&mut turn, "no");
    poll(&mut turn, "no");
    assert_eq!(round(&mut turn, "poll"), "Judge(0)");
    assert_eq!(after(&mut turn, needs_approval()), "Begin([(0, Repeated)])");
}

#[test]
fn the_users_words_go_with_the_next_request_and_hold_off_the_end() {
    let said = |id| Said { id, words: "only the docs".into() };
    let mut turn = machine(None);
    round(&mut turn, "w");
    after(&mut turn, allowed());
    turn.hear(said(1));
    assert_eq!(after(&mut turn, ends(0)), "record result 0; Report(0); record correction; Acknowledge(1); ask 1");
    turn.hear(said(2));
    assert_eq!(after(&mut turn, says("done")), "record 'done'; EndParagraph; record correction; Acknowledge(2); ask 1");
    assert_eq!(after(&mut turn, says("done")), "record 'done'; Review");
    turn.hear(said(3));
    let end = || Input::Reviewed(AfterReview::End(None));
    assert_eq!(after(&mut turn, end()), "EndParagraph; record correction; Acknowledge(3); ask 1");
    assert_eq!(after(&mut turn, says("done")), "record 'done'; Review");
    assert_eq!(after(&mut turn, end()), "end whole");
}

#[test]
fn an_answer_is_checked_although_nothing_has_changed() {
    let mut turn = Machine::start(Rules { has_check: true, ..rules() }, EVERYTHING).0;
    assert_eq!(after(&mut turn, says("it works")), "record 'it works'; Review");
    let again = Input::Reviewed(AfterReview::TryAgain("it fails".into()));
    assert_eq!(after(&mut turn, again), "EndParagraph; record correction; ask 1");
    assert_eq!(after(&mut turn, says("now")), "record 'now'; Review");
    assert_eq!(after(&mut turn, Input::Reviewed(AfterReview::End(Some(Failure::Check("make".into()))))), "end check");
}
