//! The user's edits are merged with the model's.

use serde_json::json;

use super::*;

const THEIRS: &str = "sed -i 1s/1/theirs/ code";
const MINE: &str = "echo mine >> code";

fn with_code() -> World {
    let w = world();
    w.shell("seq 30 > code");
    w
}

/// The first line and the last.
fn ends(w: &World) -> String {
    w.shell("echo $(head -1 code) $(tail -1 code)").trim().into()
}

#[test]
fn before_an_apply_and_before_an_undo_and_each_time_again() {
    for is_far in [false, true] {
        let mut w = with_code();
        let _far = is_far.then(|| far_home(&mut w));
        rehearse(&w, "", THEIRS);
        w.shell(&format!("{MINE}; chmod 640 code"));
        w.ash(&words("changes apply --yes")).exits(0).stderr.has("Merged with your own edits, which are kept: code");
        assert_eq!((&*ends(&w), mode(w.project.join("code"))), ("theirs mine", 0o640));
        w.ash(&words("undo --yes")).exits(0).stderr.lacks("Merged");
        assert_eq!(ends(&w), "1 mine");
        w.shell("echo second >> code; ash changes apply --yes; sed -i /^15$/d code; echo third >> code");
        w.ash(&words("undo --yes")).exits(0).stderr.has("Merged");
        assert_eq!(w.shell("cat code"), w.shell("seq 14; seq 16 30; printf '%s\\n' mine second third"));
        drop(w);
    }
}

#[test]
fn whenever_in_the_turn_the_user_saves() {
    let stale = format!("theirs\n{}", String::from_iter((2..=30).map(|line| format!("{line}\n"))));
    let write = call("ash_write_project_file", &json!({"path": "code", "content": stale}));
    let edit = call("ash_edit_project_file", &json!({"path": "code", "old_text": "1\n2\n", "new_text": "theirs\n2\n"}));
    let read = call("ash_read_project_file", &json!({"path": "code"}));
    let unnamed = shell("sed -i 1s/1/theirs/ c*e");
    for (before, after) in [
        (vec![shell(THEIRS)], vec![]),
        (vec![unnamed.clone()], vec![]),
        (vec![write.clone()], vec![]),
        (vec![], vec![shell(THEIRS)]),
        (vec![shell("ls")], vec![unnamed]),
        (vec![], vec![edit]),
        // It writes the file from memory, and knows nothing of the edit.
        (vec![read], vec![write]),
        (vec![shell("sed 1s/1/theirs/ code > new")], vec![shell("mv new code")]),
        (vec![shell("sed -i.bak 1s/1/theirs/ code")], vec![]),
        (vec![shell("cat code")], vec![shell(&format!("cat > code <<END\n{stale}END"))]),
    ] {
        let w = with_code();
        let done = interleave(&w, "write", before, MINE, after);
        assert_eq!((done.code, &*ends(&w)), (0, "theirs mine"), "{}", done.stderr);
        assert_eq!(w.shell("ash undo --yes; cat code"), w.shell("seq 30; echo mine"));
    }
}

#[test]
fn a_file_written_from_memory_never_drops_an_edit_that_ash_cannot_place() {
    let w = with_code();
    let stale = format!("cat > c*e <<END\ntheirs\n{}END", String::from_iter((2..=30).map(|line| format!("{line}\n"))));
    let done = interleave(&w, "write", vec![shell("cat c*e")], MINE, vec![shell(&stale)]);
    assert_eq!(done.code, 4);
    w.ash(&words("changes apply --yes")).fails(4).has("code");
    assert_eq!(ends(&w), "1 mine");
}

#[test]
fn an_edit_that_the_model_may_have_read_is_its_to_change_under_review() {
    for (work, expected) in
        [("/mine/d", "1 30"), ("s/mine/changed/", "1 changed"), ("-e /mine/d -e '1i mine'", "mine 30")]
    {
        let w = with_code();
        let after = vec![shell("grep -n mine code"), shell(&format!("sed -i {work} code"))];
        let done = interleave(&w, "write", vec![shell("cat code")], MINE, after);
        if !expected.contains("mine") {
            done.stderr.has("may drop your edit");
            assert_eq!(ends(&w), "1 mine");
            w.ash(&words("changes apply --yes")).ok();
        }
        assert_eq!(ends(&w), expected, "{}", done.stderr);
    }
}

#[test]
fn no_grant_applies_a_version_that_may_have_dropped_an_edit() {
    let w = with_code();
    let copy = shell("mkdir /tmp/w; sed 1s/1/theirs/ c*e > /tmp/w/c''ode");
    let done = interleave(&w, "write", vec![copy], MINE, vec![shell("cp /tmp/w/* .")]);
    done.stderr.has("may drop your edit").has("pending");
    assert_eq!(ends(&w), "1 mine");
}

#[test]
fn a_file_that_is_moved_and_changed_is_merged_under_its_new_name() {
    for (work, name) in [("mv lib/code lib/new", "lib/new"), ("mv lib other", "other/code")] {
        let w = with_code();
        w.shell("mkdir lib; mv code lib");
        let work = format!("{work}; sed -i 1s/1/theirs/ {name}");
        interleave(&w, "write", vec![shell(&work)], "echo mine >> lib/code", vec![]).stderr.has("Merged");
        shown(&w).has("lib/code moved and changed");
        assert_eq!(w.shell(&format!("cat {name}; test ! -e lib/code")), w.shell("echo theirs; seq 2 30; echo mine"));
        let undone = w.shell(&format!("echo later >> {name}; ash undo --yes; cat lib/code; test ! -e {name}"));
        assert_eq!(undone, w.shell("seq 30; echo mine; echo later"));
    }
}

#[test]
fn a_file_with_two_names_is_merged_under_both() {
    let w = with_code();
    w.shell("ln code a-twin; chmod 755 code");
    rehearse(&w, "", "echo theirs >> code");
    w.shell("printf X | dd of=code conv=notrunc; ash changes apply --yes; test code -ef a-twin");
    assert_eq!(ends(&w), "X theirs");
    w.shell("printf Y | dd of=code conv=notrunc; ash undo --yes; test code -ef a-twin");
    assert_eq!(ends(&w), "Y 30");
    assert_eq!(w.shell("stat -c %a code"), "755\n");
}

#[test]
fn the_mode_that_the_user_gives_such_a_file_outlasts_an_undo() {
    for is_far in [false, true] {
        let mut w = with_code();
        let _home = is_far.then(|| far_home(&mut w));
        w.shell("ln code a-twin");
        rehearse(&w, "write", "echo theirs >> code");
        assert_eq!(w.shell("chmod 640 code; ash undo --yes; stat -c '%a %h' code a-twin"), "640 2\n640 2\n");
    }
}

#[test]
fn what_the_user_removes_from_a_renamed_folder_does_not_come_back() {
    for (meanwhile, left) in
        [("rm d/b; rm -r d/inner", "e/a"), ("mv d/b d/c", "e/a e/c e/inner/x"), ("mv d/b kept", "e/a e/inner/x kept")]
    {
        let w = world();
        w.shell("rm -r src; mkdir -p d/inner; echo a > d/a; echo b > d/b; echo x > d/inner/x");
        interleave(&w, "write", vec![shell("mv d e")], meanwhile, vec![]).stderr.has("Applied");
        assert_eq!(w.shell("echo $(find * -type f | sort)").trim(), left);
    }
    let w = with_code();
    assert_eq!(interleave(&w, "write", vec![shell("mv code new")], "rm code", vec![]).code, 4);
    w.shell("mkdir src/inner");
    rehearse(&w, "", "mv src lib; touch lib/inner/new");
    w.shell("rmdir src/inner");
    w.ash(&words("changes apply --yes")).fails(4).has("src/inner");
}

#[test]
fn while_a_long_call_is_still_running() {
    let w = with_code();
    let sleep = Sleep::new();
    w.provider.script([shell(&format!("sed -i 1s/1/theirs/ c*e; sleep {}; true", sleep.seconds))]);
    let run = asking(&w, "write").start();
    until("ash has seen the write", || w.shell("cat ~/.ash/changes/*/stage/originals || true").contains("/code\""));
    w.shell(MINE);
    until("the call sleeps", || sleep.running() == 1);
    signal(sleep.pids()[0], nix::sys::signal::Signal::SIGTERM);
    run.exits(0).stderr.has("Merged");
    assert_eq!(ends(&w), "theirs mine");
}

#[test]
fn the_same_bytes_saved_again_are_no_conflict() {
    const SAVE: &str = "for file in code binary gone moved; do [ ! -e $file ] || { cp $file new; mv new $file; }; done";
    let w = with_code();
    w.shell("head -c 100 /dev/zero > binary; echo a > gone; echo b > moved");
    let before = tree(&w, ".");
    let work = "echo all new > code; head -c 9 /dev/zero > binary; rm gone; mv moved elsewhere";
    let done = interleave(&w, "", vec![shell(work)], SAVE, vec![]);
    assert_eq!(done.json()["changes"]["summary"], "2 files changed, 1 moved, 1 deleted in ~/project");
    w.shell(&format!("{SAVE}; ash changes apply --yes; {SAVE}; ash undo --yes"));
    assert_eq!(tree(&w, "."), before);
}

#[test]
fn an_edit_goes_along_with_a_move_or_a_new_mode_and_is_never_reverted_by_a_file_that_was_only_opened() {
    let w = with_code();
    let work = "mv code moved; chmod 700 src/work.txt; exec 3<> .gitignore";
    let done = interleave(
        &w,
        "write",
        vec![shell(work)],
        "for file in code src/work.txt .gitignore; do echo mine >> $file; done",
        vec![],
    );
    assert_eq!(done.json()["changes"]["summary"], "1 file changed, 1 moved in ~/project");
    assert_eq!(w.shell("tail -qn1 moved src/work.txt .gitignore; stat -c %a src/work.txt"), "mine\nmine\nmine\n700\n");
    assert_eq!(w.shell("echo later >> moved; ash undo --yes; tail -n2 code"), "mine\nlater\n");
}

#[test]
fn what_was_reviewed_as_sensitive_is_what_is_applied() {
    let w = with_code();
    rehearse(&w, "", "mv code .bashrc");
    w.shell(MINE);
    w.ash(&words("changes apply --skip-conflicts")).fails(4).has("cannot be merged: code");
}

#[test]
fn what_the_user_has_done_too_is_left_to_them() {
    let w = with_code();
    rehearse(&w, "", &format!("{THEIRS}; rm src/work.txt; mkdir docs; echo same > docs/a; echo b > docs/b"));
    w.shell(&format!("{THEIRS}; {MINE}; rm src/work.txt; mkdir docs; echo same > docs/a"));
    w.ash(&words("changes apply --yes")).exits(0).stderr.has("nothing to do: code, docs/a, src/work.txt");
    assert_eq!(w.shell("cat docs/*; ash undo --yes; cat docs/*; ls src"), "same\nb\nsame\n");
    assert_eq!(ends(&w), "theirs mine");
}

#[test]
fn a_true_conflict_changes_nothing_and_its_advice_does_the_rest() {
    let w = with_code();
    let done =
        interleave(&w, "write", vec![shell(&format!("{THEIRS}; touch other"))], "sed -i 1s/1/mine/ code", vec![]);
    assert_eq!((done.code, &*w.shell("ls")), (4, "code\nsrc\n"));
    follow_advice(&w, &done.stderr).stderr.has("The rest is still pending");
    assert_eq!(w.shell("ls; head -1 code"), "code\nother\nsrc\nmine\n");
    w.ash(&words("changes apply --yes --skip-conflicts")).fails(4).lacks("--skip-conflicts");
    assert_eq!(w.shell("seq 30 > code; ash changes apply --yes; head -1 code"), "theirs\n");
}
