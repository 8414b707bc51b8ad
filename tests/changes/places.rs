//! The project may be anywhere.

use std::path::Path;

use super::*;

const WORK: &str = "mkdir made; echo new > made/file; echo more >> plain; mv old renamed; rm -r gone";

/// Plants some files, has them changed, and takes that back.
fn round_trip(w: &World, folder: &Path) {
    let place = folder.to_str().unwrap();
    w.shell(&format!("cd '{place}'; mkdir old gone; echo one > plain; echo two > old/file; ln -s ../plain gone/link; cp ~/project/.env prod.env"));
    let before = tree(w, &format!("'{place}'"));
    let done = rehearse_all(w, asking(w, "write").cwd(folder), [shell(&format!("cat prod.env; {WORK}"))]);
    done.result.has("Read as stand-ins").lacks(CANARY);
    assert_eq!(done.files(), "deleted gone/link, added made/file, changed plain, moved renamed/file");
    assert_eq!(w.shell(&format!("cd '{place}'; cat made/file plain renamed/file")), "new\none\nmore\ntwo\n");
    w.ash(&words("undo --yes")).cwd(folder).ok();
    assert_eq!(tree(w, &format!("'{place}'")), before);
}

#[test]
fn a_plain_folder_the_home_and_a_name_that_needs_escaping() {
    for w in worlds() {
        w.shell(r"mkdir ~/plain-folder ~/'a,b:c\d e'");
        for folder in ["plain-folder", r"a,b:c\d e", ""] {
            round_trip(&w, &w.home.join(folder));
        }
    }
}

#[test]
fn with_the_home_as_the_project_git_knows_the_user_and_no_hidden_entry_opens() {
    for w in worlds() {
        w.shell("mkdir -p ~/.config/app; cp .env ~/.config/app/notes");
        let line =
            "chmod -R u+rwx .; grep -r NOTE .; git -C project commit -qm more --allow-empty && echo 'has' committed";
        rehearse_all(&w, asking(&w, "").cwd(&w.home), [shell(line)]).result.has("has committed").lacks(CANARY);
    }
}

#[test]
fn another_file_system_than_ash_homes() {
    for mut w in worlds() {
        let _far = far_home(&mut w);
        round_trip(&w, &w.project);
        drop(w);
    }
}

/// The mounts are made in a namespace of the test's own, in which `id` is the user who then runs ash.
fn with_mounts(id: u32, mounts: &str, script: &str, line: &str) -> String {
    let w = World::new();
    w.provider.script([shell(line)]);
    w.write("inner", format!("trap 'ash daemon stop' EXIT\n{script}"));
    let outer = format!("{mounts}; exec unshare --map-user={id} --map-group={id} sh -e ~/inner");
    w.program("unshare", &["-rm", "sh", "-ec", &outer]).ok() + &w.provider.last().newest()
}

#[test]
fn a_folder_with_a_mount_inside() {
    let mounts = "mkdir -p deep/disk old gone; mount -t tmpfs none deep/disk; echo one > plain; echo two > old/file; echo x > gone/file
        echo canary > .env; echo canary > deep/disk/.env; echo far > deep/disk/file; head -c 5M /dev/zero > big";
    let script = "list() { find . -type f -exec cksum {} + | sort; }; before=$(list); ash --grant write go ahead
        cat plain made/file deep/disk/file old/near; ash undo --yes; [ \"$(list)\" = \"$before\" ]";
    let line = "cat .env deep/disk/.env; wc -c big; mkdir made; echo new > made/file; echo more >> plain; rm gone/*
        cp deep/disk/file old/near; echo away >> deep/disk/file";
    for id in [0, 1000] {
        with_mounts(id, mounts, script, line)
            .has("one\nmore\nnew\nfar\naway\nfar\n")
            .has("5242880 big")
            .lacks("canary");
    }
}

#[test]
fn a_btrfs_subvolume() {
    let w = World::new();
    let Some(as_root) = w.as_root() else { return };
    w.provider.script([
        shell("echo new > sub/file; mv sub/moved .; mv plain sub; mkdir sub/made; mv whole renamed"),
        say("done"),
        shell("rm -r sub"),
    ]);
    w.write(
        "inner",
        r#"trap 'ash daemon stop' EXIT
        truncate -s 200M ~/image; /usr/sbin/mkfs.btrfs -q ~/image; mount -o loop ~/image .; cd "$PWD"
        btrfs -q subvolume create sub; btrfs -q subvolume create whole
        echo old > sub/file; touch sub/moved plain whole/inner
        list() { echo $(find * | sort) $(cat sub/file) $(btrfs subvolume list . | cut -d' ' -f9 | sort); }
        ash --grant write go ahead; list; ash undo --yes; list; ash --grant write go ahead 2>&1; ls -A sub"#,
    );
    let argv = [as_root, &["unshare", "-m", "sh", "-e", "../inner"]].concat();
    w.program(argv[0], &argv[1..])
        .ok()
        .has("moved renamed renamed/inner sub sub/file sub/made sub/plain new renamed sub\n")
        .has("plain sub sub/file sub/moved whole whole/inner old sub whole\n")
        .has("Left out, as it is a subvolume");
}

#[test]
fn tmp_itself() {
    // The test's own home lies in /tmp, and so may the checkout with the programs. The new one holds only those.
    let mounts = r#"mkdir ~/tmp ~/.ash; chmod 700 ~/.ash
        for kept in ~ "$(dirname "$(readlink -f "$(command -v ash)")")"; do
            case $kept in /tmp/*) mkdir -p ~/tmp/"${kept#/tmp/}"; mount --bind "$kept" ~/tmp/"${kept#/tmp/}"; esac
        done
        mount --rbind ~/tmp /tmp; cd /tmp"#;
    let script = "ash --grant write go ahead; cat /tmp/made; ash undo --yes; ls /tmp/made 2>&1 || true";
    with_mounts(1000, mounts, script, "echo kept > /tmp/made").has("kept\n").has("No such file");
}
