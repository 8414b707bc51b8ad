//! Staged work is never lost, and what a limit cut short is not passed off as whole.

use nix::sys::signal::Signal;
use serde_json::json;

use super::*;

/// Runs a script with `ASH_HOME` on a disk of its own, of which `~/small/ballast` takes the larger part.
fn on_a_small_disk(w: &World, script: &str) -> String {
    let script = format!(
        "export ASH_HOME=~/small; mkdir ~/small; mount -t tmpfs -o size=40m,mode=700 none ~/small
        fallocate -l 30M ~/small/ballast; trap 'ash daemon stop' EXIT; exec 2>&1; {script}"
    );
    w.program("unshare", &["-rm", "sh", "-c", &script]).run().stdout
}

#[test]
fn a_disk_that_fills_costs_only_the_file_that_filled_it() {
    for junk in ["/tmp/junk", "junk"] {
        let w = World::new();
        w.shell("echo precious > emptied");
        w.provider.script([shell("echo work > work"), shell(&format!("cat /dev/zero > {junk}; echo new > emptied"))]);
        let script = "ash --grant write go ahead; rm ~/small/ballast; ash changes apply --yes; echo $(ls) $(cat *)";
        on_a_small_disk(&w, script).has("\nemptied work precious work\n");
    }
}

#[test]
fn a_finished_file_is_not_taken_for_one_that_was_cut_short() {
    let w = World::new();
    w.provider.script([shell("cat /dev/zero > /tmp/junk; truncate -s -100K /tmp/junk; seq 1000 > done")]);
    on_a_small_disk(&w, "ash go ahead; ash changes apply --yes; wc -l done").has("1000 done");
    let w = world();
    w.shell("truncate -s 5G sparse");
    assert_eq!(
        rehearse(&w, "", "echo more >> src/work.txt; mv sparse other").files(),
        "moved other, changed src/work.txt"
    );
}

#[test]
fn purging_and_discarding_make_room_on_a_full_disk() {
    for (grants, verb) in [("--grant write", "purge"), ("", "discard")] {
        let w = World::new();
        w.shell("head -c 5M /dev/urandom > old");
        w.provider.script([shell(if grants.is_empty() { "cp old new" } else { "rm old" })]);
        let script = format!(
            "ash {grants} go ahead; while ls ~/small/changes/*/stage; do :; done > /dev/null; cat /dev/zero > ~/small/junk
            ash changes {verb} && head -c 4M /dev/zero > ~/small/more && echo there is room"
        );
        on_a_small_disk(&w, &script).has("there is room");
    }
}

#[test]
fn a_set_that_was_rolled_back_is_applied_by_its_advice() {
    let w = World::new();
    w.shell("head -c 20M /dev/urandom > big; mkdir folder; touch folder/small");
    w.provider.script([shell("rm -r big folder")]);
    let script = "ash --grant write go ahead 2> ~/said; ls; rm ~/small/ballast; $(sed -n 's/.*then: //p' ~/said) --yes; echo left: $(ls).";
    on_a_small_disk(&w, script).has("big\nfolder\n").has("left: .");
    w.read("said").has("No space left");
}

#[test]
fn a_survey_that_fails_leaves_a_pending_set_that_its_advice_applies() {
    let w = world();
    let done = interleave(&w, "write", vec![shell("echo work > work")], "mv ~/project ~/away", vec![]);
    w.program("mv", &["away", "project"]).cwd(&w.home).ok();
    assert_eq!((done.code, statuses(&w)), (1, vec!["pending".into()]));
    w.ash(&words("daemon stop")).ok();
    follow_advice(&w, &done.stderr);
    assert_eq!(w.shell("cat work; ash inbox"), "work\n");
}

#[test]
fn a_discarded_set_is_applied_by_its_id_and_not_by_mistake() {
    let w = worlds().next().unwrap();
    w.provider.script([shell("echo work > notes")]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash go ahead; echo status=$?");
    terminal.expect("[y/N/d/p/e]");
    terminal.type_line("");
    terminal.expect("status=0").has("Discarded. To apply it after all: ash changes apply");
    follow_advice(&w, &w.ash(&words("changes apply --yes")).fails(2));
    assert_eq!(w.shell("cat notes"), "work\n");
    rehearse(&w, "", "echo more > notes");
    follow_advice(&w, &w.ash(&words("changes discard")).exits(0).stderr);
    assert_eq!(w.shell("cat notes"), "more\n");
}

#[test]
fn a_crash_at_the_review_keeps_the_modes_and_the_means_to_merge() {
    let w = worlds().next().unwrap();
    w.shell("seq 9 > code; mkdir shut");
    w.provider.script([shell("chmod 200 src/work.txt; chmod 500 shut; sed -i 1d code")]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash go ahead");
    terminal.expect("[y/N/d/p/e]");
    kill_daemon(w.daemon_pid());
    let after = w.shell("echo mine >> code; ash changes apply --yes; echo $(stat -c %a src/work.txt shut) $(cat code)");
    assert_eq!(after, "200 500 2 3 4 5 6 7 8 9 mine\n");
    w.ash(&["inbox"]).ok().has("the daemon ended");
}

#[test]
fn a_file_that_was_being_written_when_its_call_was_stopped_is_left_out() {
    let endless = "(head -c 500k /dev/zero; sleep 20)";
    let steps = [
        shell("cp big half"),
        shell("cp sparse half; true"),
        shell(&format!("for n in 1 2 3; do head -c 900k /dev/zero > /tmp/$n; done & {endless} > half")),
        call("run_shell", &json!({"command": format!("{endless} > half"), "timeout": 1})),
    ];
    for (at, step) in steps.into_iter().enumerate() {
        let w = world();
        configure(&w, "changes.max_bytes = 2_500_000");
        w.shell("head -c 5M /dev/urandom > big; echo start > sparse; truncate -s 1G sparse; echo end >> sparse");
        let done = rehearse_all(&w, asking(&w, ""), [shell("echo all > whole"), step]);
        done.result.has("Cut short").has("half");
        done.stderr.has("cut short while it was being written: half");
        assert_eq!(done.files(), "added whole", "step {at}");
    }
}

#[test]
fn so_is_one_at_ctrl_c_but_not_one_that_is_written_anew() {
    let (w, sleep) = (world(), Sleep::new());
    let line = format!("touch whole; (echo start; sleep {}) > half", sleep.seconds);
    w.provider.script([shell(&line)]);
    let run = asking(&w, "write").start();
    until("it is half written", || sleep.running() == 1);
    run.signal(Signal::SIGINT);
    run.exits(130);
    until("its set is made", || statuses(&w) == ["pending"]);
    shown(&w).has("added    whole").has("cut short while it was being written: half");

    let moved = call("run_shell", &json!({"command": "mv src/work.txt new; sleep 20 >> new", "timeout": 0.5}));
    assert_eq!(rehearse_all(&w, asking(&w, ""), [moved]).status(), "none");

    let stopped = call("run_shell", &json!({"command": line, "timeout": 0.5}));
    let done = rehearse_all(&w, asking(&w, "write"), [stopped, shell("echo all > half")]);
    assert_eq!((done.status(), &*done.files()), ("applied", "added half, added whole"));
}

/// With no shell, whose supervisor would hold the lock until the review.
fn write_work() -> Step {
    call("ash_write_project_file", &json!({"path": "work", "content": "work\n"}))
}

/// Returns once a file is staged. The model's answer waits for the gate.
fn stage_work(w: &World, gate: &Gate) -> Running {
    w.provider.script([write_work(), say("done").hold_after(0, gate)]);
    let run = asking(w, "write").start();
    until("the call has ended", || w.provider.count() == 2);
    run
}

/// Its survey waits for as long as the result lives, as it would for a process of the view.
fn hold_up_the_survey(w: &World) -> std::fs::File {
    let work_folder = std::fs::File::open(w.shell("ls -d ~/.ash/changes/*/stage").trim()).unwrap();
    work_folder.lock().map(|()| work_folder).unwrap()
}

#[test]
fn a_long_survey_can_be_interrupted_and_holds_up_no_question() {
    for is_killed in [false, true] {
        let (w, gate) = (world(), Gate::default());
        let run = stage_work(&w, &gate);
        let obstacle = hold_up_the_survey(&w);
        gate.open();
        if is_killed {
            kill_daemon(w.daemon_pid());
        } else {
            run.signal(Signal::SIGINT);
            until("the run has ended", || w.status()["runs"] == 0);
            w.ash(&words("daemon stop")).ok();
        }
        assert_eq!(w.ask().ok(), format!("{ANSWER}\n"));
        drop(obstacle);
        assert_eq!(w.shell("ash changes apply --yes; cat work"), "work\n");
    }
}

#[test]
fn no_grant_applies_what_is_surveyed_after_ctrl_c() {
    let (w, gate) = (world(), Gate::default());
    let run = stage_work(&w, &gate);
    let obstacle = hold_up_the_survey(&w);
    let waiting = format!(
        "grep -e '->.*:{} ' /proc/locks || true",
        std::os::unix::fs::MetadataExt::ino(&obstacle.metadata().unwrap())
    );
    gate.open();
    until("the survey has begun", || !w.shell(&waiting).is_empty());
    run.signal(Signal::SIGINT);
    run.await_stderr(": ash changes");
    drop(obstacle);
    let stderr = run.finish().stderr;
    until("the run has ended", || w.status()["runs"] == 0);
    assert_eq!(statuses(&w), ["pending"]);
    // On a slow disk the daemon is too late to name the set.
    if stderr.contains("still ending") {
        w.ash(&words("changes apply --yes")).exits(0);
    } else {
        follow_advice(&w, stderr.has("pending, as the run was interrupted"));
    }
    assert_eq!(w.shell("cat work"), "work\n");
}

#[test]
fn ctrl_c_says_where_to_find_the_changes_if_the_daemon_is_too_slow_to_name_them() {
    let (w, gate) = (world(), Gate::default());
    let run = stage_work(&w, &gate);
    let daemon = w.daemon_pid();
    signal(daemon, Signal::SIGSTOP);
    run.signal(Signal::SIGINT);
    let output = run.finish();
    signal(daemon, Signal::SIGCONT);
    assert_eq!(output.code, 130);
    follow_advice(&w, output.stderr.has("still ending this turn")).stdout.has("pending");
}

#[test]
fn a_sparse_file_is_moved_and_changed_at_the_cost_of_its_data() {
    let w = world();
    w.shell("mkdir vm; truncate -s 2T vm/disk; echo end >> vm/disk");
    assert_eq!(rehearse(&w, "write", "mv vm machines").files(), "moved machines/disk");
    assert_eq!(rehearse(&w, "write", "rm -r machines").status(), "applied");
    assert_eq!(w.shell("ash undo --yes; ash undo --yes; tail -c4 vm/disk"), "end\n");
}

#[test]
fn doctor_reports_pending_sets_that_pile_up() {
    let w = world();
    for count in 1..=10 {
        if count == 10 {
            w.ash(&["doctor"]).run().stdout.lacks("pending");
        }
        rehearse(&w, "", "touch made");
    }
    w.ash(&["doctor"]).run().stdout.has("10 pending sets").has("ash changes discard ID");
}

#[test]
fn nothing_is_applied_or_undone_that_cannot_be_audited() {
    let w = world();
    rehearse(&w, "write", "touch applied");
    rehearse(&w, "", "touch pending");
    let database = rusqlite::Connection::open(w.home.join(".ash/ash.db")).unwrap();
    let refuse =
        "CREATE TRIGGER refuse BEFORE INSERT ON audit WHEN NEW.tool = 'changes' BEGIN SELECT RAISE(FAIL, 'no'); END";
    database.execute_batch(refuse).unwrap();
    for line in ["changes apply --yes", "undo --yes"] {
        w.ash(&words(line)).fails(1).has("audit log");
    }
    w.provider.script([shell("touch granted")]);
    let refused = asking(&w, "write").exits(1).stderr;
    assert_eq!(w.shell("ls"), "applied\nsrc\n");
    database.execute_batch("DROP TRIGGER refuse").unwrap();
    follow_advice(&w, &refused);
    assert_eq!(w.shell("ls"), "applied\ngranted\nsrc\n");
}
