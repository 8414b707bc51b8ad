//! Build tools see what was applied or undone, and a time that a command set is kept.

use super::*;

fn with_makefile() -> World {
    let w = world();
    w.shell(
        r"printf 'a.out: z.src\n\tcp z.src a.out\n' > Makefile; echo good > z.src; touch -d 2020-01-01 z.src; make",
    );
    w
}

const BUILD: &str = "make -s; cat a.out";

#[test]
fn make_builds_again_after_an_apply_and_after_an_undo() {
    for work in ["echo bad > z.src", "echo bad > new; mv z.src old; mv new z.src"] {
        let w = with_makefile();
        rehearse(&w, "", work);
        w.shell("touch a.out");
        for (verb, built) in [("changes apply", "bad\n"), ("undo", "good\n"), ("changes apply", "bad\n")] {
            assert_eq!(w.shell(&format!("ash {verb} --yes; {BUILD}; make -q")), built, "{work}: {verb}");
        }
    }
}

#[test]
fn files_keep_the_order_in_which_they_were_written() {
    for (work, is_current) in [
        ("echo new > z.src; sleep 0.02; make", true),
        ("echo new > z.src; make; sleep 0.02; echo newer > z.src", false),
        ("echo new > z.src; sleep 0.02; echo good > a.out", true),
        ("echo built > a.out; sleep 0.02; touch z.src", false),
    ] {
        let w = with_makefile();
        rehearse(&w, "write", work);
        assert_eq!(w.program("make", &["-q"]).run().code == 0, is_current, "{work}");
    }
}

#[test]
fn a_merged_file_is_newer_than_what_was_built_without_the_edit() {
    let w = with_makefile();
    w.shell("seq 9 > z.src");
    rehearse(&w, "", "sed -i 1d z.src; sleep 0.02; make");
    w.shell(&format!("echo mine >> z.src; ash changes apply --yes; {BUILD}")).has("mine");
}

#[test]
fn a_time_that_a_command_set_is_applied_and_undone_and_a_deleted_file_keeps_its_own() {
    let w = world();
    w.shell(
        "mkdir album; touch -d @1000 photo gone album/inner album; tar cf packed.tar album; touch -d @500 album/inner",
    );
    let work =
        "touch -d @2000 photo src; cp -p gone copy; rm gone; mkdir out; tar xf packed.tar -C out; mv album renamed";
    w.shell("touch -d @700 src");
    rehearse(&w, "write", work);
    let applied = "stat -c %Y photo src copy out/album out/album/inner renamed renamed/inner | xargs";
    assert_eq!(w.shell(applied), "2000 2000 1000 1000 1000 1000 500\n");
    assert_eq!(w.shell("ash undo --yes; stat -c %Y photo src gone album | xargs"), "1000 700 1000 1000\n");
    assert_eq!(w.shell(&format!("ash changes apply --yes; {applied}")), "2000 2000 1000 1000 1000 1000 500\n");
}

#[test]
fn a_file_that_the_user_has_written_since_keeps_its_new_time() {
    let w = world();
    rehearse(&w, "", "touch -d @2000 src/work.txt");
    w.shell("echo mine >> src/work.txt; ash changes apply --yes; test $(stat -c %Y src/work.txt) -gt 2000");
}

#[test]
fn many_files_that_are_only_touched_take_one_row() {
    let w = worlds().next().unwrap();
    w.shell("touch -d @1000 $(seq 40)");
    w.provider.script([shell("sed -i s/precious/changed/ src/work.txt $(seq 40)")]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash go ahead");
    terminal.expect("[y/N/d/p/e]").has("1 file changed, 40 touched").has("touched  40 files (only their times change)");
}

#[test]
fn the_latest_time_that_there_is_breaks_nothing() {
    let mut w = world();
    let _far = far_home(&mut w);
    let work = "echo x > late; python3 -c 'import os; os.utime(\"late\", ns=(0, 2**63 * 10**9 - 1))'";
    assert_eq!(rehearse(&w, "write", work).files(), "added late");
    drop(w);
}

#[test]
fn a_rename_onto_a_full_folder_fails_and_dates_nothing() {
    for w in worlds() {
        w.shell("mkdir -p outer/inner/deep empty");
        let rename = "python3 -Sc 'import os, sys; os.rename(*sys.argv[1:])'";
        let work = format!(
            "mkdir -p full/x; touch -d @2000 outer; {rename} outer/inner full; {rename} outer outer/inner; \
             {rename} full full && {rename} src empty && echo renamed"
        );
        rehearse(&w, "write", &work).result.has("Directory not empty").has("Invalid argument").has("renamed\n");
        assert_eq!(w.shell("stat -c %Y outer; ls outer empty/*"), "2000\nempty/work.txt\n\nouter:\ninner\n");
    }
}
