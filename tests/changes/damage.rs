//! One damaged set hides no other, and is never passed over in silence.

use super::*;

#[test]
fn undo_does_not_take_an_older_set_for_a_damaged_one() {
    for harm in ["echo > set.json", "rm set.json", "echo '{}' > entries.json", "rm entries.json"] {
        let w = world();
        let older = rehearse(&w, "write", "touch older");
        let newer = rehearse(&w, "write", "touch newer");
        w.shell(&format!("ash daemon stop; cd ~/.ash/changes/{}; {harm}", newer.id()));
        w.ash(&words("undo --yes")).fails(1).has(newer.id()).has("damaged");
        assert_eq!(statuses(&w), ["damaged", "applied"], "{harm}");
        w.ash(&["doctor"]).exits(1).stdout.has(&format!("ash changes discard {}", newer.id()));
        w.ash(&["undo", older.id(), "--yes"]).ok();
        follow_advice(&w, &w.ash(&["changes", "show", newer.id()]).fails(1)).stderr.has("removed set");
        assert_eq!((statuses(&w), &*w.shell("ls")), (vec!["undone".into()], "newer\nsrc\n"));
    }
}

#[test]
fn another_projects_damaged_set_is_no_obstacle() {
    let w = world();
    rehearse(&w, "write", "touch made");
    w.shell("mkdir ~/other");
    let other = rehearse_all(&w, asking(&w, "write").cwd(w.home.join("other")), [shell("touch made")]);
    assert_eq!(w.shell(&format!("echo > ~/.ash/changes/{}/set.json; ash undo --yes; ls", other.id())), "src\n");
}
