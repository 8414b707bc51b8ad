//! A disk with no room. A limit on file size stands in for it, as mounting a small disk needs privileges.

use super::*;

fn limit_files(w: &World, daemon: u32, bytes: &str) {
    w.shell(&format!("prlimit --pid {daemon} --fsize={bytes}:"));
}

#[test]
fn an_answer_that_cannot_be_saved_is_shown_and_not_called_a_success() {
    let w = World::new();
    w.ash(&["-s", "talk", "remember apples"]).ok();
    let daemon = w.daemon_pid();
    limit_files(&w, daemon, "0");
    let output = w.ash(&["-s", "talk", "remember pears"]).exits(1);
    assert_eq!(output.stdout, "all done\n");
    output.stderr.has("could not be saved").has("ash.db").has("free space");
    assert_eq!(w.finishes("talk"), ["stop"]);

    limit_files(&w, daemon, "unlimited");
    until("it is saved after all", || w.finishes("talk") == ["stop"; 2]);
    assert_serves(&w, daemon);
}

#[test]
fn a_large_turn_with_no_room_holds_up_no_other() {
    let w = World::new();
    let daemon = start_daemon(&w);
    limit_files(&w, daemon, "1000000");
    w.write("project/big.gif", [&b"GIF89a"[..], &[0; 2_000_000]].concat());
    w.ash(&words("-s big -a big.gif what is this")).exits(1).stderr.has("as soon as it can");
    assert_serves(&w, daemon);
    w.ash(&["doctor"]).exits(1).stdout.has("wait in memory");
    limit_files(&w, daemon, "unlimited");
    w.ash(&["daemon", "stop"]).ok();
    assert_eq!(w.finishes("big"), ["stop"]);
}

#[test]
fn a_question_that_is_saved_late_does_not_undo_a_newer_one() {
    let w = World::new().with("ASH_SESSION_ID", "shell");
    let daemon = start_daemon(&w);
    limit_files(&w, daemon, "1000000");
    w.write("project/big.gif", [&b"GIF89a"[..], &[0; 2_000_000]].concat());
    w.ash(&words("--new -a big.gif old topic")).exits(1);
    w.ash(&words("--new fresh topic")).ok();
    limit_files(&w, daemon, "unlimited");
    w.ash(&["go on"]).ok();
    assert_eq!(w.provider.last().texts("user"), ["fresh topic", "go on"]);
    assert_eq!(w.conversations().len(), 2);
}

#[test]
fn a_follow_up_gets_the_turn_that_was_waiting_or_a_notice() {
    let w = World::new();
    let daemon = start_daemon(&w);
    limit_files(&w, daemon, "0");
    w.ash(&["-s", "talk", "remember apples"]).exits(1).stderr.lacks("not sent");
    w.ash(&["-s", "talk", "which fruit"]).exits(1).stderr.has("waiting to be saved are not sent");
    limit_files(&w, daemon, "unlimited");
    w.ash(&["-s", "talk", "which fruit"]).exits(0).stderr.lacks("not sent");
    w.provider.last().text.has("apples");
    assert_eq!(w.status()["unsaved"], 0);
}

/// A job and a detached run end while `outage` has taken storage away.
fn outcomes_are_recorded_after<T>(outage: impl FnOnce(&World) -> T, restore: impl FnOnce(&World, T)) {
    let (w, gate) = (World::new(), Gate::default());
    w.write(".ash/config.toml", "[notify]\ncommand = ['sh', '-c', 'mkdir ~/told-$ASH_RUN']");
    w.provider.otherwise(say("forty-two").hold_after(0, &gate));
    let job = w.ash(&words("jobs add --every 1000h check the disk")).ok();
    w.ash(&["jobs", "run", job.trim()]).ok();
    let run = w.ash(&["--detach", "hello there"]).ok();
    until("both are stored as running", || w.provider.count() == 2 && w.conversations().len() == 2);
    let lost = outage(&w);
    gate.open();
    // Under a lock, each write first waits five seconds for it.
    assert!(within(3 * PATIENCE, || w.status()["runs"] == 0), "the runs do not end");
    assert!(inbox(&w, "--all").is_empty());
    restore(&w, lost);

    until("shells and the user are told", || {
        w.home.join(format!("told-{}", run.trim())).exists() && w.read(".ash/unread").ends_with(" 2\n")
    });
    for item in inbox(&w, "") {
        assert_eq!([&item["status"], &item["answer"]], ["ok", "forty-two"]);
        assert_eq!(w.finishes(item["conversation"].as_str().unwrap()), ["stop"]);
    }
    assert_eq!(w.ash(&["jobs", "log", "--json", job.trim()]).json()[0]["status"], "ok");
    w.ash(&["jobs", "run", job.trim()]).ok();
}

#[test]
fn outcomes_are_recorded_once_there_is_room() {
    outcomes_are_recorded_after(
        |w| limit_files(w, w.daemon_pid(), "0"),
        |w, ()| limit_files(w, w.daemon_pid(), "unlimited"),
    );
}

#[test]
fn outcomes_are_recorded_once_a_lock_is_gone() {
    let lock = |w: &World| {
        let holder = open_database(w);
        holder.execute_batch("BEGIN IMMEDIATE").unwrap();
        holder
    };
    outcomes_are_recorded_after(lock, |_, holder| drop(holder));
}

#[test]
fn doctor_says_that_nothing_can_be_saved() {
    let w = World::new();
    limit_files(&w, start_daemon(&w), "0");
    w.ash(&["doctor"]).exits(1).stdout.has("ash.db").has("free space");
}

#[test]
fn nothing_starts_that_cannot_be_recorded() {
    let w = World::new();
    let daemon = start_daemon(&w);
    limit_files(&w, daemon, "0");
    w.provider.script([command(&["ls"])]);
    w.ask().exits(1).stderr.has("free space");
    assert_eq!(w.provider.count(), 1);
    w.ash(&["--detach", "hello there"]).fails(1).has("free space");
    w.ash(&words("jobs add --every 1h check the disk")).fails(1).has("free space");
    w.ask().input("long input\n".repeat(50_000)).fails(1).has("scratch").has("free space");

    limit_files(&w, daemon, "unlimited");
    assert!(w.audit().is_empty());
    w.tool(command(&["ls"]), "ok");
    w.ash(&["audit", "verify"]).ok();
    assert_serves(&w, daemon);
}

#[test]
fn a_detached_answer_that_cannot_be_saved_leaves_a_trace() {
    let (w, gate) = (World::new(), Gate::default());
    w.provider.script([say_chunks(&["first", " second"]).hold_after(1, &gate)]);
    let run = w.ash(&["--detach", "hello there"]).ok();
    let following = w.ash(&["runs", "attach", run.trim()]).start();
    following.await_stdout("first");
    limit_files(&w, w.daemon_pid(), "0");
    gate.open();
    following.exits(1).stderr.has("free space");

    w.ash(&["daemon", "status"]).ok().has("waiting to be saved");
    w.ash(&["daemon", "restart"]).exits(0).stderr.has("are lost");
    assert_eq!(inbox(&w, "")[0]["status"], "interrupted");
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let w = World::new();
    let without_room = || w.program("sh", &["-c", "ulimit -f 0; exec ash hello there"]);
    without_room().fails(1).has("ash.db").has("free space");
    w.ash(&["-s", "talk", "remember apples"]).ok();
    w.ash(&["daemon", "stop"]).ok();
    without_room().fails(1).has("disk");
    assert_eq!(w.finishes("talk"), ["stop"]);
}
