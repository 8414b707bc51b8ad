//! Hard links, holes and default ACLs, and copies that must not pass for moves.

use serde_json::json;

use super::*;

fn inode(w: &World, path: &str) -> String {
    w.shell(&format!("stat -c %i {path}"))
}

#[test]
fn a_copy_is_no_move_while_the_original_is_there() {
    for work in ["echo more >> src/work.txt", "sed -i s/p/P/ src/work.txt", "chmod 700 src/work.txt"] {
        let w = world();
        let original = inode(&w, "src/work.txt");
        let done = rehearse(&w, "write", &format!("cp -p src/work.txt copy; {work}"));
        assert_eq!(done.files(), "added copy, changed src/work.txt");
        assert_ne!(inode(&w, "copy"), original);
    }
}

#[test]
fn a_secret_that_is_put_back_does_not_go_with_its_renamed_folder() {
    for (work, files) in [
        ("mv site old; mkdir site; mv old/.env site", "old/page site/.env"),
        ("mv site/.env new; rm -r site; mv new site", "site/.env"),
    ] {
        let w = world();
        w.shell("rm -r src; mkdir site new; cp .env site; echo hi > site/page");
        assert_eq!(rehearse(&w, "write", work).status(), "applied", "{work}");
        assert_eq!(w.shell("echo $(find * -type f | sort) $(cat site/.env)"), format!("{files} NOTE_NAME={CANARY}\n"));
    }
}

#[test]
fn a_link_that_is_broken_on_purpose_stays_so_and_a_new_one_leaves_its_files_mode_alone() {
    let w = world();
    w.shell("cp -al src snapshot");
    rehearse(&w, "write", "cd src; cp -p work.txt own; mv own work.txt; echo new > work.txt");
    assert_eq!(w.shell("cat src/* snapshot/*"), "new\nprecious\n");
    w.shell("echo old > one; ln one two");
    rehearse(&w, "write", "rm one; cp -p two one; echo new > one");
    assert_eq!(w.shell("cat one two"), "new\nold\n");
    rehearse(&w, "", "ln src/work.txt link");
    assert_eq!(w.shell("chmod 640 src/*; ash changes apply --yes; stat -c '%a %h' src/*"), "640 2\n");
}

#[test]
fn each_name_of_a_closed_file_has_its_mode() {
    let w = world();
    rehearse(&w, "write", "echo x > one; chmod 200 one; ln one two; ln one three");
    assert_eq!(w.shell("stat -c '%a %h' one two three | uniq"), "200 3\n");
}

#[test]
fn a_write_in_place_reaches_the_other_names_in_the_project_and_no_others() {
    let w = world();
    w.shell("ln src/work.txt twin; ln twin ~/outside");
    assert_eq!(rehearse(&w, "write", "echo more >> twin").files(), "changed src/work.txt, changed twin");
    shown(&w).has("a hard link to twin").has("its other hard links stay as they are");
    assert_eq!(w.shell("cat src/work.txt ~/outside"), "precious\nmore\nprecious\n");
    assert_eq!(inode(&w, "twin"), inode(&w, "src/work.txt"));
    w.shell("ash undo --yes; test twin -ef ~/outside; test twin -ef src/work.txt; ln twin .bashrc");
    assert_eq!(rehearse(&w, "write", "echo planted >> twin").set["sensitive"], true);
}

#[test]
fn a_new_link_is_one_file_with_its_old_name_at_once() {
    for w in worlds() {
        w.shell("seq 100000 > a; mkdir d; cp a d");
        let line = "ln a b; cp -al d e; find . -samefile a | sort; [ a -ef b ] && echo same; du -sc a b d/a e/a";
        assert_eq!(rehearse(&w, "", line).result, w.program("bash", &["-c", line]).ok());
    }
}

#[test]
fn a_link_to_a_file_that_no_grant_may_change_is_applied_as_a_copy() {
    let w = world();
    rehearse(&w, "write", "ln .git/config plain").stderr.has("Applied as copies, and not as hard links: plain");
    assert_ne!(inode(&w, "plain"), inode(&w, ".git/config"));
}

#[test]
fn across_file_systems_undo_keeps_links_and_holes() {
    let mut w = world();
    let _far = far_home(&mut w);
    w.shell("echo a > one; ln one two; echo b > stays; ln stays goes; truncate -s 100G disk; echo end >> disk");
    assert_eq!(rehearse(&w, "write", "rm one two goes disk").status(), "applied");
    w.shell("ash undo --yes; test one -ef two; test stays -ef goes; test $(stat -c %b disk) -lt 1000");
    assert_eq!(w.shell("tail -c4 disk; ash changes apply --yes; echo c > stays; ash undo --yes; cat goes"), "end\nb\n");
    drop(w);
}

#[test]
fn a_new_file_gets_what_bash_would_give_it_in_a_folder_with_a_default_acl() {
    const WORK: &str = "for at in . keys plain; do echo > $at/NAME; mkdir $at/NAME.d; echo > $at/NAME.d/file; done";
    for (mut w, is_far) in worlds().zip([false, true]) {
        let _far = is_far.then(|| far_home(&mut w));
        w.shell("mkdir plain; setfacl -dm u:1234:rw,g::-,o::- .; mkdir keys; cp .env keys; setfacl -dm g:4321:r keys");
        w.shell(&WORK.replace("NAME", "bash"));
        let write = |path| call("ash_write_project_file", &json!({"path": path, "content": "\n"}));
        let calls =
            [shell(&WORK.replace("NAME", "ash")), write("tool"), write("keys/tool.d/file"), write("plain/tool")];
        assert_eq!(rehearse_all(&w, asking(&w, "write"), calls).status(), "applied");
        let acls = |names: &str| w.shell(&format!("getfacl -cn {names}"));
        let all = "NAME NAME.d NAME.d/file keys/NAME keys/NAME.d keys/NAME.d/file plain/NAME plain/NAME.d";
        assert_eq!(acls(&all.replace("NAME", "ash")), acls(&all.replace("NAME", "bash")));
        let some = "NAME keys/NAME.d keys/NAME.d/file plain/NAME";
        assert_eq!(acls(&some.replace("NAME", "tool")), acls(&some.replace("NAME", "bash")));
        drop(w);
    }
}
