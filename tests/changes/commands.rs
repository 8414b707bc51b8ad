//! `ash changes` and `ash undo`.

use std::os::unix::fs::MetadataExt;

use super::*;

#[test]
fn a_set_outlives_the_daemon_and_goes_back_and_forth() {
    let w = world();
    let before = tree(&w, ".");
    let done = rehearse(&w, "", "echo ruined > src/work.txt; mkdir docs empty; echo x > docs/a; mv .gitignore ignored");
    assert_eq!(done.files(), "added docs/a, added empty, moved ignored, changed src/work.txt");
    assert_eq!(done.set["files"][2]["from"], ".gitignore");
    w.ash(&words("daemon stop")).ok();
    w.ash(&["changes", "show", "--json", done.id()]).json()["review"].as_str().unwrap().has("+ruined");
    w.ash(&["undo", done.id(), "--yes"]).fails(2).has("is pending");
    w.ash(&words("changes apply")).fails(4).has("--yes");
    w.ash(&["changes", "apply", &done.id().to_uppercase(), "--yes"])
        .cwd("/")
        .exits(0)
        .stderr
        .has(&format!("ash undo {}", done.id()));
    let after = tree(&w, ".");
    for (line, status, state) in [("undo --yes", "undone", &before), ("changes apply --yes", "applied", &after)] {
        w.ash(&words(line)).ok();
        assert_eq!((statuses(&w), &tree(&w, ".")), (vec![status.to_owned()], state));
    }
    let calls: Vec<_> =
        w.audit().iter().filter(|row| row["tool"] == "changes").map(|row| row["call"].to_string()).collect();
    assert_eq!(calls.iter().filter(|call| call.contains("undo")).count(), 2, "{calls:?}");
}

#[test]
fn the_notice_of_a_pending_set_has_its_own_line_in_a_log_of_both_streams() {
    let w = world();
    w.provider.script([shell("touch new")]);
    w.program("sh", &["-c", "ash make a file 2>&1"]).ok().has(&format!("\n{ANSWER}\nash: 1 file added"));
}

#[test]
fn sets_are_undone_newest_first_and_only_in_their_own_project() {
    let w = world();
    let states =
        ["echo one > src/work.txt; git commit -qam one", "echo two > src/work.txt; git commit -qam two", "mv src lib"]
            .map(|line| {
                let before = tree(&w, ".");
                assert_eq!(rehearse(&w, "write,git", line).status(), "applied");
                before
            });
    w.ash(&words("undo --yes")).cwd("/usr").fails(2).has("no applied change set");
    for state in states.into_iter().rev() {
        w.ash(&words("undo --yes")).ok();
        assert_eq!(tree(&w, "."), state);
    }
}

#[test]
fn a_move_is_a_rename_and_a_changed_file_keeps_its_owner() {
    let w = worlds().next().unwrap();
    w.shell("seq 3 > theirs; chmod 666 theirs; chown 1234:4321 theirs 2>/dev/null || true");
    let status = |path: &str| w.project.join(path).metadata().unwrap();
    let (inode, owner) = (status("src/work.txt").ino(), (status("theirs").uid(), status("theirs").gid()));
    assert_eq!(rehearse(&w, "write", "mv src lib; sed -i 1d theirs").files(), "moved lib/work.txt, changed theirs");
    assert_eq!((status("lib/work.txt").ino(), (status("theirs").uid(), status("theirs").gid())), (inode, owner));
    assert_eq!((mode(w.project.join("theirs")), status("theirs").nlink()), (0o666, 1));
}

#[test]
fn a_moved_folder_keeps_its_owner_and_a_new_mode_is_shown() {
    let w = worlds().next().unwrap();
    w.shell("mkdir src/empty; chmod 777 src src/empty; chown 1234:4321 src src/empty 2>/dev/null || true");
    let owners = |folder: &str| w.shell(&format!("stat -c '%u %g %a' {folder} {folder}/empty"));
    let before = owners("src");
    rehearse(&w, "write", "mv src lib");
    assert_eq!(owners("lib"), before);
    w.shell("mkdir -m 700 private; touch private/file");
    rehearse(&w, "", "mv private open; chmod 755 open");
    shown(&w).has("private/ → open/ (mode 700 → 755)");
}

#[test]
fn a_user_whose_folder_goes_is_told_where_to_go() {
    let w = world();
    rehearse(&w, "write", "mkdir -p new/inner; touch new/inner/file").stderr.lacks("your shell's folder");
    let undone = w.ash(&words("undo --yes")).cwd(w.project.join("new/inner")).exits(0);
    undone.stderr.has(&format!("Change to {}\n", w.project.display()));
}

#[test]
fn what_a_diff_cannot_show_is_said() {
    let w = world();
    assert_eq!(rehearse(&w, "", "touch -d 2020-01-01 src/work.txt").files(), "changed src/work.txt");
    shown(&w).has("touched  src/work.txt (only its time changes)");
    w.shell(r"printf 'caf\351\n' > menu");
    rehearse(&w, "", r"printf 'caf\350\n' > menu");
    shown(&w).has(r"-caf\xe9").has(r"+caf\xe8");
}

#[test]
fn purging_frees_what_was_applied_or_discarded_and_says_what_is_gone() {
    let w = world();
    w.shell("echo old-words > gone");
    w.shell("echo old-words > changed");
    rehearse(&w, "write", "rm gone; echo other > changed");
    let pending = rehearse(&w, "", "echo new-words | tr - _ > made");
    w.ash(&words("changes purge")).exits(0).stderr.has("1 set");
    w.ash(&words("undo --yes")).fails(4).has("no longer kept");
    shown(&w).has("new_words");
    w.ash(&words("changes discard")).ok();
    w.ash(&words("changes purge")).exits(0).stderr.has("1 set");
    w.ash(&["changes", "apply", pending.id(), "--yes"]).fails(4).has("no longer kept");
    assert_eq!(statuses(&w), ["discarded", "applied"]);
    until("no copy is left", || w.program("grep", &["-rqE", "old-words|new_words", "../.ash/changes"]).run().code == 1);
}

#[test]
fn what_is_kept_has_its_time_but_a_pending_set_waits() {
    let w = world();
    rehearse(&w, "write", "touch one");
    rehearse(&w, "", "touch two");
    w.ash(&words("daemon stop")).ok();
    w.shell(r#"sed -i 's/"updated":"[0-9]*/"updated":"2001/' ~/.ash/changes/*/set.json"#);
    until("the old one is gone", || statuses(&w) == ["pending"]);
}

#[test]
fn a_sub_agent_may_change_no_set_and_a_bad_id_is_said_so() {
    let w = world();
    rehearse(&w, "", "touch made");
    for line in ["changes apply --yes", "changes discard", "changes purge", "undo --yes"] {
        w.ash(&words(line)).env("ASH_CHILD_AGENT", "1").fails(4);
    }
    w.ash(&words("changes show 2aaaaaaa")).fails(2).has("ash changes list");
    w.ash(&words("changes show ../../etc")).exits(2);
    assert_eq!(statuses(&w), ["pending"]);
}

#[test]
fn questions_that_start_with_these_words_are_still_questions() {
    let w = World::new();
    for line in [
        "undo that",
        "undo my last commit",
        "undo everything",
        "changes today",
        "changes since last week",
        "review this",
    ] {
        assert_eq!(w.ash(&words(line)).ok(), format!("{ANSWER}\n"), "{line}");
        w.provider.last().newest().has(line);
    }
}

#[test]
fn a_file_of_another_owner_is_refused_or_its_new_owner_is_told() {
    let w = world();
    let (Some(nobody), shared) = (w.as_nobody(), tempfile::tempdir().unwrap()) else { return };
    set_mode(shared.path(), 0o777);
    // For root, it is the world that is nobody's.
    let other = if nix::unistd::getuid().is_root() { &[] } else { nobody };
    let make = ["sh", "-c", "umask 22; touch closed open; chmod 666 open"];
    assert!(std::process::Command::new("env").args(other).args(make).current_dir(&shared).status().unwrap().success());
    w.shell(&format!("mv '{}'/* .", shared.path().display()));
    let write = |path| call("ash_write_project_file", &serde_json::json!({"path": path, "content": "mine\n"}));
    let done = rehearse_all(&w, asking(&w, "write"), [write("open"), write("src/work.txt"), write("closed")]);
    done.result.has("Permission denied");
    done.stderr.has("becomes yours: open\n");
    assert_eq!(done.files(), "changed open, changed src/work.txt");
}
