//! The user's own work is never overwritten, by applying or by undoing. What cannot be merged stops the set.

use super::*;

#[test]
fn what_the_user_does_during_the_turn_stops_the_whole_set() {
    for (line, meanwhile) in [
        (
            "echo theirs > src/work.txt",
            "cp -p src/work.txt ~/times; echo PRECIOUS > src/work.txt; touch -r ~/times src/work.txt",
        ),
        ("sed -i s/precious/theirs/ src/work.txt", "rm src/work.txt"),
        ("echo theirs > src/new", "echo mine > src/new"),
        ("rm -r src", "echo mine > src/new"),
        ("echo theirs >> src/work.txt", "mv src ~/old; mv ~/other src"),
        ("rm src/work.txt", "mv src ~/old; mv ~/other src"),
        ("rm -r src", "mv ~/other src/"),
    ] {
        let (w, gate) = (world(), Gate::default());
        w.shell("mkdir ~/other; echo mine > ~/other/work.txt");
        w.provider.script([shell(&format!("{line}; touch other")), say("done").hold_after(0, &gate)]);
        let run = asking(&w, "write").start();
        until("the call has ended", || w.provider.count() == 2);
        w.shell(meanwhile);
        let mine = tree(&w, ".");
        gate.open();
        run.exits(4).stderr.has("src/");
        w.ash(&words("changes apply --yes")).fails(4);
        assert_eq!(tree(&w, "."), mine, "{line}");
    }
}

#[test]
fn so_does_what_they_do_before_applying_or_undoing() {
    for (line, meanwhile, named) in [
        ("echo theirs > src/work.txt", "echo mine > src/work.txt", "src/work.txt"),
        ("chmod 640 src/work.txt", "chmod 604 src/work.txt", "src/work.txt"),
        ("mv src lib", "mkdir -p src lib; touch src/mine lib/mine", "merged: "),
        ("touch src/new", "mv src ~/elsewhere; ln -s ~/elsewhere src", "src"),
    ] {
        for (grant, verb) in [("", "changes apply --yes"), ("write", "undo --yes")] {
            let w = world();
            rehearse(&w, grant, &format!("{line}; touch other"));
            w.shell(meanwhile);
            let mine = tree(&w, "~");
            w.ash(&words(verb)).fails(4).has(named);
            assert_eq!(tree(&w, "~"), mine, "{line}");
        }
    }
}

#[test]
fn other_files_and_by_products_are_no_conflict() {
    let w = world();
    rehearse(&w, "", "mkdir lib; echo > lib/m.py");
    w.shell("echo mine > src/work.txt; ash changes apply --yes; mkdir lib/__pycache__; ash undo --yes");
    assert_eq!(w.shell("ls; cat src/work.txt"), "src\nmine\n");
}
