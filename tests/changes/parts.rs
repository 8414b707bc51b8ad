//! Some of a set's files can be applied or undone, and the rest stays as a set of its own.

use super::*;

#[test]
fn a_part_is_applied_and_undone_apart_from_the_rest() {
    for is_far in [false, true] {
        let mut w = world();
        let _far = is_far.then(|| far_home(&mut w));
        let before = tree(&w, ".");
        let done = rehearse(&w, "", "mkdir docs; echo one > docs/a; echo two > docs/b; echo new > src/work.txt");
        let applied = w.ash(&words("changes apply --yes -- docs/a")).exits(0).stderr;
        applied.has(&format!("The rest is still pending, as set {}: 1 file changed, 1 added", done.id()));
        assert_eq!(w.shell("cat docs/* src/work.txt"), "one\nprecious\n");
        w.ash(&["changes", "show", done.id()]).ok().has("+two").has("+new").lacks("+one");
        shown(&w).has("+one").lacks("+two");
        w.ash(&["changes", "apply", done.id(), "--yes", "--", "work.txt"]).cwd(w.project.join("src")).ok();
        assert_eq!(w.shell("ash changes apply --yes; cat docs/* src/work.txt"), "one\ntwo\nnew\n");
        assert_eq!(statuses(&w), ["applied"; 3]);
        w.shell("for _ in 1 2 3; do ash undo --yes; done");
        assert_eq!(tree(&w, "."), before);
        drop(w);
    }
}

#[test]
fn one_file_comes_back_out_of_a_deleted_folder_whichever_set_took_it() {
    let w = world();
    w.shell("echo other > src/other; chmod 750 src");
    rehearse(&w, "write", "rm -r src");
    rehearse(&w, "write", "touch later");
    w.ash(&words("undo --yes -- ./src/../src/work.txt")).exits(0).stderr.has("The rest is still applied");
    assert_eq!(w.shell("ls . src; stat -c %a src"), ".:\nlater\nsrc\n\nsrc:\nwork.txt\n750\n");
    assert_eq!(w.shell("ash undo --yes -- \"$PWD/src/\"; cat src/*"), "other\nprecious\n");
}

#[test]
fn what_must_go_together_does_and_is_named() {
    let w = world();
    w.shell("echo a > old");
    let work =
        "mv old new; echo more >> src/work.txt; echo b > added; git add added; git commit -qam More; touch loose";
    rehearse(&w, "", work);
    w.ash(&words("changes apply --yes -- new")).exits(0).stderr.has("had to go with it: old\n");
    w.ash(&words("changes apply --yes -- added")).exits(0).stderr.has("had to go with it: .git, src/work.txt\n");
    assert_eq!(w.shell("git fsck; git log --format=%s -1; git status --short"), "More\n?? new\n");
    shown(&w).has("More (Robin Tester)");
    assert_eq!(
        w.shell("ash undo --yes -- src; git fsck --no-dangling; git log --format=%s -1; ls"),
        "Count the herons\nnew\nsrc\n"
    );
}

#[test]
fn no_file_is_deleted_without_what_has_become_of_it() {
    let w = world();
    rehearse(&w, "", "mv src/work.txt final; echo end >> final; gzip .gitignore; touch other");
    w.shell("echo mine > .gitignore.gz");
    follow_advice(&w, &w.ash(&words("changes apply --yes")).fails(4));
    assert_eq!(w.shell("cat .gitignore src/work.txt; ls"), ".env\nprecious\nother\nsrc\n");
    w.ash(&words("changes apply --yes -- src")).exits(0).stderr.has("had to go with it: final");
    assert_eq!(w.shell("cat final; ash undo --yes -- final; cat src/work.txt"), "precious\nend\nprecious\n");
}

#[test]
fn only_what_was_shown_is_applied() {
    let w = worlds().next().unwrap();
    w.shell("echo old > .bashrc");
    rehearse(&w, "", "echo planted > .bashrc; rm .env");
    let writer = std::fs::OpenOptions::new().append(true).open(w.project.join(".bashrc")).unwrap();
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash changes apply --skip-conflicts; echo status=$?");
    terminal.expect("[yes/N/d/p/e]").has(".env").lacks("planted");
    drop(writer);
    terminal.type_line("yes");
    terminal.expect("status=4");
    assert_eq!(w.shell("cat .bashrc"), "old\n");
}

#[test]
fn a_command_in_a_folder_of_a_plain_project_names_the_set_above() {
    let w = World::new();
    rehearse(&w, "write", "mkdir inner; touch made");
    follow_advice(&w, &w.ash(&words("undo --yes")).cwd(w.project.join("inner")).fails(2));
    assert_eq!(w.shell("ls"), "");
}

#[test]
fn the_ordinary_part_of_a_sensitive_set_needs_no_review_and_the_rest_still_does() {
    let w = world();
    rehearse(&w, "", "touch plain; echo planted > .bashrc");
    w.ash(&words("changes apply --yes -- .bashrc plain")).fails(4).has("sensitive");
    w.ash(&words("changes apply --yes -- plain")).ok();
    w.ash(&words("changes apply --yes")).fails(4).has("sensitive");
    assert_eq!(w.shell("ls -A | grep -v '^.[eg]'"), "plain\nsrc\n");
}

#[test]
fn a_wrong_path_or_a_conflict_divides_nothing() {
    let w = world();
    let done = rehearse(&w, "", "touch one two");
    w.ash(&["changes", "apply", done.id(), "--yes", "--", "one", "three"]).fails(2).has("changes nothing at three");
    w.ash(&words("changes apply --yes -- one three"))
        .fails(2)
        .has("no pending or undone change set that changes one, three");
    w.ash(&["changes", "apply", "--yes", "--", ""]).exits(2);
    w.shell("echo mine > one");
    w.ash(&words("changes apply --yes -- one")).fails(4);
    assert_eq!(statuses(&w), ["pending"]);
}

#[test]
fn the_review_shows_only_the_part_and_the_model_hears_of_the_division() {
    let w = worlds().next().unwrap();
    w.provider.script([shell("echo first > one; echo second > two")]);
    w.ash(&words("-s talk make two files")).ok();
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash changes apply -- two; echo status=$?");
    terminal.expect("Apply this much of set").has("+second").lacks("+first");
    terminal.type_line("y");
    terminal.expect("status=0");
    w.ash(&words("-s talk and now")).ok();
    w.provider.last().newest().has("only in part");
}

#[test]
fn among_hundreds_of_files_each_keeps_its_own_class_and_content() {
    let w = world();
    let before = tree(&w, ".");
    let script = "mkdir many; for n in $(seq 700); do echo $n > many/$n; done; printf '[masked %s]' secret > many/555";
    rehearse(&w, "write", script);
    assert_eq!(statuses(&w), ["pending"]);
    let listed = w.ash(&words("changes show --json")).json();
    let sensitive = listed["files"].as_array().unwrap().iter().filter(|file| file["sensitive"] == true);
    assert_eq!(Vec::from_iter(sensitive.map(|file| &file["path"])), ["many/555"]);

    rehearse(&w, "write", "mkdir plain; for n in $(seq 700); do echo $n > plain/$n; done");
    assert_eq!(w.shell("cd plain; cat $(seq 700)"), w.shell("seq 700"));
    w.ash(&words("undo --yes")).exits(0);
    assert_eq!(tree(&w, "."), before);
}
