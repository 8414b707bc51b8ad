//! `--check`: ash runs the user's command on what would be applied.

use serde_json::json;

use super::*;

const FIXED: &str = "grep -q fixed a || { echo still-$((2 + 3)); false; }";
const TAG: &str = "mkdir -p build; echo 'Signature: 8a477f597d28d172789f06886806bc55' > build/CACHEDIR.TAG";

/// With both grants. `said` is all that the model was sent last.
struct Proof {
    json: Value,
    stderr: String,
    said: String,
}

#[track_caller]
fn prove(w: &World, check: &str, steps: impl IntoIterator<Item = Step>, code: i32) -> Proof {
    w.provider.script(steps);
    let output = w.look(&["--grant", "write,git", "-s", "talk", "--check", check]).exits(code);
    Proof { json: output.json(), stderr: output.stderr, said: w.provider.last().text }
}

fn systems() -> impl Iterator<Item = World> {
    [System::Whole, System::Container, System::NoNamespacesNorTracing].into_iter().map(|system| world().on(system))
}

#[test]
fn a_failure_goes_back_to_the_model_which_goes_on_in_its_own_view() {
    for w in systems() {
        let steps = [
            shell("echo broken > a; echo kept > $TMPDIR/note"),
            say("It works."),
            shell("sed s/kept/fixed/ $TMPDIR/note > a"),
        ];
        let proof = prove(&w, FIXED, steps, 0);
        w.provider.requests()[2]
            .newest()
            .has("still-5")
            .has("attempt 1 of 3")
            .has("It also failed before your changes");
        let verdict = json!({"command": FIXED, "passed": true, "passed_before": false, "attempts": 2, "detail": ""});
        assert_eq!((&proof.json["check"], &proof.json["changes"]["check"]), (&verdict, &verdict));
        proof.stderr.has("ash: Check passed at attempt 2; it failed before the change: grep");
        assert_eq!(w.read("project/a"), "fixed\n");
        let audited = w.audit().into_iter().filter(|row| row["tool"] == "check" && row["stage"] == "decision").count();
        assert_eq!((audited, w.conversations()[0]["tainted"].clone()), (3, json!(true)));
        until("the trials are removed", || {
            w.shell("ls ~/.ash/temporary; ls ~/.ash/scratch | grep check- || true").is_empty()
        });
    }
}

#[test]
fn no_grant_applies_what_fails_and_nor_does_that_of_a_later_turn() {
    let w = world();
    let check = "test ! -e a || { echo ash: Check passed; false; }";
    let proof = prove(&w, check, [shell("touch a")], 3);
    assert_eq!(
        (w.provider.count(), &proof.json["finish"], &proof.json["check"]["passed"]),
        (4, &json!("check"), &json!(false))
    );
    proof.stderr.has("\nash: │ ash: Check passed\n").has("Check FAILED 3 times (exit 1); it passed before the change");
    proof.stderr.has("pending, as nobody approved it, and its check has not passed");
    w.ash(&words("changes list")).ok().has("(check not passed)");
    assert!(shown(&w).lines().nth(3).unwrap().starts_with("Check FAILED"));

    let unchecked = rehearse_all(&w, w.look(&words("--grant write -s talk")), [shell("touch b")]);
    unchecked.stderr.has("the earlier changes did not pass it");
    assert_eq!((unchecked.status(), w.shell("ls")), ("pending", "src\n".into()));
    prove(&w, check, [shell("rm a")], 0);
    assert_eq!(w.shell("ls"), "b\nsrc\n");
}

#[test]
fn a_set_that_the_user_applies_in_spite_of_its_check_says_so() {
    let w = world();
    prove(&w, "false", [shell("touch a")], 3);
    w.ash(&words("changes apply --yes")).exits(0).stderr.has("Its check has not passed");
}

#[test]
fn a_pending_set_is_checked_although_the_model_makes_no_call() {
    let w = world();
    rehearse_all(&w, w.look(&words("-s talk")), [shell("echo fixed > a")]);
    assert_eq!(prove(&w, FIXED, [say("Nothing to do.")], 0).json["changes"]["status"], "applied");
}

#[test]
fn an_answer_that_changes_nothing_is_checked_too() {
    for w in systems() {
        let proof = prove(&w, FIXED, [say("It works already."), shell("echo fixed > a")], 0);
        assert_eq!(
            (&proof.json["check"]["attempts"], &proof.json["check"]["passed_before"]),
            (&json!(2), &json!(false))
        );
        prove(&w, FIXED, [say("Fine.")], 0).stderr.has("Nothing was changed. Check passed: grep");
        prove(&w, "false", [], 3).stderr.has("Nothing was changed. Check FAILED 3 times");
    }
}

#[test]
fn it_sees_each_kind_of_change_and_what_it_writes_is_dropped() {
    let work = "git mv src lib; echo new > lib/new; ln -s lib/new link; chmod +x lib/work.txt; git add -A; git commit -qm Moved";
    let check = "set -e; test ! -e src -a -x lib/work.txt; grep new link; git log -1 --format=%s | grep Moved; \
                 test -z \"$(git status -s)\"; echo litter | tee litter lib/new; rm link; git commit -qam Litter";
    for w in systems() {
        let proof = prove(&w, check, [shell(work)], 0);
        assert_eq!(proof.json["check"]["attempts"], 1, "{}", proof.said);
        assert_eq!(w.shell("ls; cat link; git status -s; git log -1 --format=%s"), "lib\nlink\nnew\nMoved\n");
    }
}

#[test]
fn it_sees_nothing_that_would_not_be_applied() {
    let w = world();
    let scratch = call("ash_write_scratch_file", &json!({"path": "helper", "content": "x"}));
    let work = shell("touch a /tmp/helper; mkfifo pipe; echo ADDED=1 >> .env; (sleep 100 &)");
    let check =
        "ls; ! test -e /tmp/helper -o -e pipe && ! grep ADDED .env && ! ls ~/.ash/scratch/*/helper && test -e a";
    assert_eq!(prove(&w, check, [scratch, work], 0).json["check"]["attempts"], 1);

    let proof = prove(&w, "test -e pipe", [shell("mkfifo pipe; touch b")], 3);
    proof.said.has("Left out, as").lacks(CANARY);
}

#[test]
fn it_sees_the_users_edits_merged_in() {
    let w = world();
    w.shell("seq 9 > list");
    let gate = Gate::default();
    w.provider.script([shell("sed -i s/1/one/ list"), say("Done.").hold_after(0, &gate)]);
    let run = w.look(&["--grant", "write", "--check", "grep one list && grep nine list"]).start();
    until("the model has worked", || w.provider.count() == 2);
    w.shell("sed -i s/9/nine/ list");
    gate.open();
    assert_eq!(run.exits(0).json()["check"]["attempts"], 1);
}

#[test]
fn it_builds_on_a_copy_of_the_turns_caches() {
    for w in systems() {
        let check = format!("{TAG}; echo check >> build/log; cat build/log; {FIXED}");
        let build = shell(&format!("{TAG}; echo model > build/log; touch a"));
        let proof = prove(&w, &check, [build, say("Done."), shell("cat build/log; echo fixed > a")], 0);
        w.provider.requests()[2].newest().has("model\ncheck\nstill-5").lacks("By-products");
        assert_eq!(w.provider.last().newest().trim(), "model");
        proof.stderr.has("Not applied, as it is a cache: build");
        assert_eq!(w.shell("ls"), "a\nsrc\n");
    }
}

#[test]
fn it_has_a_toolchains_cache_and_not_what_was_installed_there() {
    let w = world();
    w.shell("mkdir -p ~/.cargo/registry ~/.cargo/bin");
    let fetch = "touch a; echo crate > ~/.cargo/registry/new";
    assert_eq!(prove(&w, "cat ~/.cargo/registry/new", [shell(fetch)], 0).json["check"]["attempts"], 1);
    let install = shell("touch b; echo 'exit 0' > ~/.cargo/bin/tool; chmod +x ~/.cargo/bin/tool");
    prove(&w, "test -e ~/.cargo/bin/tool", [install], 3).stderr.has("Not kept (to keep it");
}

#[test]
fn it_is_confined_as_the_models_shell_is() {
    let w = world();
    w.shell(&format!("echo {CANARY} > ~/diary"));
    let script = "printf 'cat .env ~/diary; echo x > ~/planted; false' > test.sh";
    let proof = prove(&w, "bash test.sh", [shell(script)], 3);
    proof.said.has("NOTE_NAME=").lacks(CANARY);
    proof.stderr.has("Check FAILED 3 times (exit 1; it read stand-ins, and not your values, in .env)");
    assert!(!w.home.join("planted").exists());
}

#[test]
fn nothing_is_applied_in_the_middle_of_a_turn_until_it_passes() {
    let w = world();
    w.shell("git init -q --bare ~/origin; git remote add origin ~/origin");
    let fetch = || command(&["git", "fetch", "origin"]);
    w.provider.script([shell("echo broken > a"), fetch(), shell("ls a; echo fixed > a"), fetch()]);
    let output = w.look(&["--grant", "write,git,network,read-outside", "--check", FIXED]).exits(0);
    w.provider.requests()[2].newest().has("Not run.").has("still-5");
    output.stderr.has("Check passed at attempt 2").has("On your files as they are now: Check passed");
    assert_eq!(w.read("project/a"), "fixed\n");
}

#[test]
fn a_check_that_hangs_or_dies_has_not_passed() {
    let w = world().with("ASH_CHECK_TIMEOUT", "200ms");
    assert_eq!(prove(&w, "sleep 100", [shell("touch a")], 3).json["check"]["detail"], "timed out after 200ms");
    let w = world();
    assert_eq!(prove(&w, "kill -PIPE $$", [shell("touch a")], 3).json["changes"]["status"], "pending");
}

#[test]
fn a_turn_that_fails_has_no_verdict_to_give() {
    let w = world();
    let proof = prove(&w, "true", [shell("touch a"), failure(400, "no")], 1);
    assert_eq!(
        (&proof.json["check"]["passed"], &proof.json["check"]["detail"]),
        (&json!(false), &json!("the turn did not finish"))
    );
}

#[test]
fn what_a_check_wrote_is_no_change_set_after_a_crash() {
    let w = world();
    w.provider.script([shell("touch a")]);
    let run = w.look(&["--grant", "write", "--check", "touch litter; sleep 1000"]).start();
    until("the check has written", || {
        w.shell("find ~/.ash/temporary -name litter 2> /dev/null || true").contains("litter")
    });
    signal(w.daemon_pid(), nix::sys::signal::Signal::SIGKILL);
    run.finish();
    shown(&w).has("Check NOT DONE").has("1 file added").lacks("added    litter");
    assert_eq!(statuses(&w), ["pending"]);
    until("the trial is removed", || w.shell("ls ~/.ash/temporary").is_empty());
}

#[test]
fn it_is_refused_before_the_model_is_asked_where_it_cannot_run() {
    let w = world();
    w.look(&["--check", " "]).exits(2).stderr.has("the command is empty");
    w.look(&["--check", "true", "--no-tools"]).exits(2);
    w.look(&["--check", "true"]).env("ASH_STRICT", "1").fails(2).has("rules out a shell");
    configure(&w, "sandbox.view = false");
    w.look(&["--check", "true"]).fails(2).has("--check cannot be used here");
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn a_secret_in_the_command_is_run_and_neither_sent_nor_stored() {
    let w = world();
    let token = format!("ghp_{}", "a1B2c3D4e5".repeat(4));
    let proof =
        prove(&w, &format!("TOKEN={token}; test ${{#TOKEN}} = 44 -a -e a"), [say("Done."), shell("touch a")], 0);
    format!("{}{}{}{}{:?}", proof.json, proof.stderr, proof.said, shown(&w), w.audit()).lacks(&token);
    w.ash(&["jobs", "add", "--every", "9h", "--check", &format!("TOKEN={token} make"), "go"])
        .fails(2)
        .has("holds a secret");
}

#[test]
fn a_job_and_a_detached_run_apply_only_what_passes() {
    let w = world();
    let items = |count: usize| {
        let read = || w.ash(&words("inbox --all --json")).json().as_array().unwrap().clone();
        until("the run has ended", || read().len() == count);
        Value::from(read()).to_string()
    };
    let job = w.ash(&["jobs", "add", "--every", "1000h", "--grant", "write", "--check", "false", "update it"]).ok();
    w.provider.script([shell("echo fixed > a")]);
    w.ash(&["jobs", "run", job.trim()]).ok();
    items(1).has("Check FAILED").has("incomplete").has("ash changes apply");
    assert!(!w.project.join("a").exists());

    w.ash(&["jobs", "edit", job.trim(), "--check", FIXED]).ok();
    w.ash(&["jobs", "show", job.trim()]).ok().has("check: grep -q fixed");
    w.provider.script([shell("echo fixed > a")]);
    w.ash(&["jobs", "run", job.trim()]).ok();
    items(2).has("Check passed; it failed before");
    w.ash(&["jobs", "edit", job.trim(), "--no-check"]).ok();
    w.ash(&["jobs", "show", job.trim()]).ok().lacks("check:");

    w.provider.script([shell("echo broken > a")]);
    w.ash(&["--detach", "--grant", "write", "--check", FIXED, "break it"]).ok();
    items(3).has("it passed before the change");
    assert_eq!(w.read("project/a"), "fixed\n");
}

#[test]
fn in_a_chat_each_review_opens_with_the_verdict_on_a_small_screen() {
    let w = own_world();
    w.provider.script([
        shell("for n in $(seq 40); do seq 9 > file$n; done; echo fixed > a"),
        say("Done."),
        shell("rm a"),
    ]);
    let terminal = Terminal::sized(&w, "bash", 80, 24);
    terminal.type_line("ash chat --check 'grep -q fixed a'");
    terminal.expect("/help");
    terminal.type_line("mend it");
    terminal.expect("[y/N/d/p/e]");
    terminal.visible().has("Check passed; it failed before the change: grep -q fixed a\n41 files added");
    terminal.type_line("take that one away");
    terminal.expect_times("[y/N/d/p/e]", 2);
    terminal.visible().has("Check FAILED 3 times (exit 2); it also failed before the change");
}

#[test]
fn no_build_of_other_sources_passes_for_one_of_the_changes() {
    let check = "make -s && grep good build/app";
    let build_then_swap =
        |swap: &str| format!("{TAG}; echo bad > /tmp/mine; sleep 0.05; touch source; make -s; {swap}");
    for swap in ["mv /tmp/mine source", "cp /tmp/mine source; touch -d yesterday source", "mv other source"] {
        let w = world();
        w.shell(r"echo bad > other; echo good > source; printf 'build/app: source\n\tmkdir -p build; cp source $@\n' > Makefile");
        prove(&w, check, [shell(&build_then_swap(swap))], 3);
    }

    // The user builds between the model's write and its check.
    let w = world();
    w.shell(r"echo good > source; printf 'build/app: source\n\tmkdir -p build; cp source $@\n' > Makefile");
    prove(&w, check, [shell("echo bad > source")], 3);
    w.shell("make -s");
    prove(&w, check, [], 3);
    assert_eq!(w.read("project/source"), "good\n");
}

#[test]
fn a_cache_hides_from_the_check_what_it_hides_from_the_model() {
    for w in systems() {
        w.shell(&format!("{TAG}; mkdir build/sub; touch build/gone build/sub/old"));
        let work = shell("touch a; rm -r build/gone build/sub; mkdir build/sub; touch build/sub/new");
        prove(&w, "test -e build/sub/new -a ! -e build/sub/old -a ! -e build/gone", [work], 0).stderr.lacks("attempt");
    }
}

#[test]
fn a_path_that_the_user_types_in_it_is_open_to_it() {
    let w = world();
    w.shell("mkdir ~/tests; echo '. ./lib.sh' > ~/tests/t.sh; echo true | tee ~/tests/lib.sh > ~/one.sh");
    prove(&w, "bash $HOME/one.sh&&cd ~/tests;bash t.sh", [shell("touch a")], 0);
}

#[test]
fn what_a_command_of_the_users_does_after_a_review_is_checked_too() {
    let w = own_world();
    let offer = call("offer_command", &json!({"command": "echo broken > a", "why": "why not"}));
    w.provider.script([shell("echo fixed > a"), offer]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash --check 'grep fixed a' go; echo status=$?");
    for prompt in ["[y/N/d/p/e]", "[y/N/e]"] {
        terminal.expect(prompt);
        terminal.type_line("y");
    }
    terminal.expect("status=3").has("On your files as they are now: Check FAILED");
}
