//! `offer_command`, on a real terminal.

use super::*;

const RUN: &str = "[y/N/e]";

pub fn offer(line: &str) -> Step {
    call("offer_command", &json!({"command": line, "why": "it needs the real machine"}))
}

#[test]
fn it_runs_as_the_user_on_a_yes_and_its_output_goes_back_masked() {
    let w = own_world().with("MY_NOTE", "heron");
    w.provider.script([offer("touch declined"), offer("echo $MY_NOTE-said $AI_AUTH_TOKEN >&2; touch ran; exit 7")]);
    let screen = converse(&w, "", &[(RUN, "a"), (RUN, "not that file"), (RUN, "y")]);
    screen.has("outside the sandbox").has("cannot be undone").has("goes to the model").has("heron-said");
    w.provider.requests()[1].newest().has("not that file");
    w.provider.last().newest().has("heron-said").has("exit 7").lacks(KEY);
    assert_eq!([w.project.join("declined").exists(), w.project.join("ran").exists()], [false, true]);
}

#[test]
fn what_is_typed_to_it_stays_out_and_ctrl_c_stops_only_the_command() {
    let w = own_world();
    // As sudo does it: on the terminal itself, with the echo off.
    let login = "stty -echo; printf 'pass''word: ' > /dev/tty; read word < /dev/tty; stty echo; echo got ${#word}";
    w.provider.script([offer(login), offer("echo na''me?; read name"), offer("stty -echo; echo wait''ing; sleep 100")]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("echo piped | ash do it; echo status=$?");
    for (number, prompt) in [(1, "password: "), (2, "name?"), (3, "waiting")] {
        terminal.expect_times(RUN, number);
        terminal.type_line("y");
        terminal.expect(prompt);
        if number < 3 { terminal.type_line(CANARY) } else { terminal.keys(&["C-c"]) }
    }
    terminal.expect("status=0");
    sent(&w).has(&format!("got {}", CANARY.len())).has("stopped with Ctrl-C").lacks(CANARY);
    terminal.type_line("stty -a | tr ' ' '\\n' | grep -x echo | tr a-z A-Z");
    terminal.expect("ECHO");
}

#[test]
fn the_audit_and_the_model_have_the_command_as_it_was_edited() {
    let w = own_world();
    w.provider.script([offer("touch first")]);
    converse(&w, "", &[(RUN, "e"), ("run: ", "-edited")]);
    assert_eq!(w.shell("ls -d first*"), "first-edited\n");
    assert_eq!(w.audit()[0]["call"], "touch first-edited");
    w.provider.last().newest().has("touch first-edited");
}

#[test]
fn what_is_staged_is_reviewed_first_whatever_was_granted_and_the_turn_goes_on() {
    let w = own_world();
    w.write(".npm/real", "");
    let calls = [
        opening(&["/tmp/ash-test-opened"], "echo one > made; echo kept > /tmp/note; echo too > ~/.npm/note"),
        offer("echo two >> made"),
        shell("cat /tmp/note ~/.npm/note >> made"),
    ];
    w.provider.script(calls);
    converse(&w, "--grant write,read-outside", &[("[y/N/d/p/e]", "y"), (RUN, "y")]);
    assert_eq!(w.read("project/made"), "one\ntwo\nkept\ntoo\n");
}

#[test]
fn long_output_is_cut_with_a_true_count_and_a_background_process_holds_nothing_up() {
    let (w, sleep) = (own_world(), Sleep::new());
    let line = format!("sleep {} & head -c 3000000 /dev/zero | tr '\\0' '\\r'; echo the end", sleep.seconds);
    w.provider.script([offer(&line)]);
    converse(&w, "", &[(RUN, "y")]);
    sleep.pids().into_iter().for_each(|pid| signal(pid, nix::sys::signal::Signal::SIGKILL));
    w.provider.last().newest().has("the end").has("[output truncated: 29");
}

#[test]
fn it_is_offered_only_where_the_user_can_answer_and_refusals_point_to_it() {
    let w = own_world();
    let is_offered = || w.provider.last().tools().contains(&"offer_command".into());
    w.tool(command(&["kill", "1"]), "refused").lacks("offer_command");
    assert!(!is_offered());
    w.provider.script([command(&["kill", "1"]), call("run_sub_agent", &json!({"prompt": "look"})), say("nothing")]);
    let before = w.provider.count();
    converse(&w, "", &[]);
    let [_, refused, child, _] = &w.provider.requests()[before..] else { panic!("not four requests") };
    refused.newest().has("offer_command");
    assert!(is_offered() && !child.tools().contains(&"offer_command".into()));
    let strict = own_world().with("ASH_STRICT", "1");
    converse(&strict, "", &[]);
    strict.provider.last().text.lacks("offer_command");
}
