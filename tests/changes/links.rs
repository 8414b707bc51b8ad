//! Hard links, holes and default ACLs, and copies that must not pass for moves.

use serde_json::json;

use super::{continuing::turn, *};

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
    let unlinked = rehearse(&w, "write", "rm one; cp -p two one; echo new > one");
    unlinked.stderr.has("meant to break the link");
    assert_eq!((unlinked.status(), &*w.shell("cat two")), ("pending", "old\n"));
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
fn a_write_reaches_the_other_names_wherever_each_has_been_moved() {
    const STATE: &str = "find d e c -type f 2>/dev/null | sort | while read -r name; do
        echo $name $(tail -1 $name) $(find d e c -samefile $name 2>/dev/null | sort); done";
    for (lines, calls) in [
        (10, &["mv d/a c; echo more >> c"][..]),
        (100_000, &["mv d/a c; echo more >> c"]),
        (10, &["mv d/a c", "echo more >> c"]),
        (100_000, &["mv d/a c", "echo more >> c"]),
        (10, &["echo more >> d/a; mv d/a c"]),
        (10, &["mv d e; echo more >> e/a"]),
        (100_000, &["mv d e; echo more >> e/a"]),
        (10, &["mv d/a c; echo more >> d/b"]),
        (100_000, &["mv d/a c; echo more >> d/b"]),
        (10, &["mv d/a c; echo more >> c; mv c d/a"]),
        (10, &["mv d/a c; sed -i s/10/own/ c"]),
        (10, &["mv d/a c; cp -p c own; mv own c; echo own >> c"]),
        (10, &["mv d/a c; echo own > d/a"]),
        (10, &["mkdir e; cp -p d/b e; rm d/b; echo more >> d/a"]),
        (10, &["mv d/b c; sed -i s/1/1/ c; echo more >> d/a"]),
        (100_000, &["cp -p d/b t; mv t d/b; mv d/b c; echo more >> d/a"]),
        (10, &["cp -p d/b t; mv t d/b; echo more >> d/a"]),
        (10, &["mv d/a c; cp -p c d/a; echo more >> d/b"]),
        (10, &["mv d f; cp -p f/a t; mv t f/a; mv f e; echo own >> e/a"]),
    ] {
        let w = world();
        let make = format!("mkdir d; seq {lines} > d/a; ln d/a d/b");
        let by_bash = w.shell(&format!("mkdir ~/plain; cd ~/plain; {make}; {}; {STATE}", calls.join(";")));
        let before = w.shell(&format!("{make}; {STATE}"));
        let done = rehearse_all(&w, asking(&w, ""), calls.iter().map(|line| shell(line)));
        if calls.concat().contains("more") {
            done.result.has("other hard links");
        }
        assert_eq!(w.shell(&format!("ash changes apply --yes; {STATE}")), by_bash, "{lines} {calls:?}");
        assert_eq!(w.shell(&format!("ash undo --yes; {STATE}")), before, "{lines} {calls:?}");
    }
}

#[test]
fn it_does_so_after_a_move_in_an_earlier_turn() {
    for lines in [10, 100_000] {
        let w = world();
        w.shell(&format!("mkdir d; seq {lines} > d/a; ln d/a b"));
        turn(&w, "", [shell("mv d e")]);
        turn(&w, "", [shell("echo more >> e/a")]).result.has("other hard links");
        assert_eq!(w.shell("ash changes apply --yes; test b -ef e/a; tail -1 b"), "more\n");
    }
}

#[test]
fn no_grant_applies_two_writes_that_were_meant_for_one_file() {
    let w = world();
    w.shell("echo old > one; ln one two");
    let done = rehearse(&w, "write", "echo 1 >> one; echo 2 >> two");
    done.stderr.has("only what was written under its name: one, two");
    assert_eq!(done.status(), "pending");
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
