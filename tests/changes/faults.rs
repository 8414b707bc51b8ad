//! A kill or a full disk, at each step of applying and of undoing in turn, leaves all or nothing.
//!
//! A plain run tries each fault once on one file system and once across two. The slow run tries the other pairings.

use std::{fs, os::unix::net::UnixStream, path::PathBuf};

use super::*;

const FILES: &str = "mkdir -p old shut; echo 1 > old/a; echo 2 > old/b; echo 3 > x; echo 4 > y; chmod 555 shut";
const WORK: &str =
    "echo more >> src/work.txt; mkdir new; mv old/a new; ln -s a new/link; rm -r old; mv x t; mv y x; mv t y
    chmod 700 x shut; touch shut/file; chmod 555 shut";

const SETS: &str = r#""${ASH_HOME:-$HOME/.ash}/changes""#;

struct Rig {
    w: World,
    socket: PathBuf,
    daemon: Option<Running>,
    _other: Option<tempfile::TempDir>,
}

impl Rig {
    fn new(across: bool) -> Self {
        let mut w = world();
        let other = across.then(|| far_home(&mut w));
        fs::write(w.home.join("fault.c"), include_str!("../fixtures/fault.c")).unwrap();
        w.shell(&format!("cc -shared -fPIC -o ~/fault.so ~/fault.c -ldl; {FILES}"));
        let socket = w.shell(r#"printf %s "${ASH_HOME:-$HOME/.ash}/run/ashd.sock""#).into();
        Self { w, socket, daemon: None, _other: other }
    }

    fn start(&mut self) {
        let w = &self.w;
        if self.daemon.as_ref().is_none_or(|daemon| !alive(daemon.pid())) {
            self.daemon = Some(
                w.program("ashd", &[])
                    .env("LD_PRELOAD", w.home.join("fault.so"))
                    .env("FAULT", w.home.join("fault"))
                    .start(),
            );
            until("the daemon listens", || UnixStream::connect(&self.socket).is_ok());
            // This waits for its recovery.
            w.ash(&words("changes list")).ok();
        }
    }

    /// Returns once the daemon has cleared up, so that no fault is spent on that.
    fn rehearse(&self, grants: &str, line: &str) {
        rehearse(&self.w, grants, line);
        let find = format!("find {SETS} -maxdepth 2 -name stage 2>&1 || true");
        until("the stage is cleared", || self.w.shell(&find).is_empty());
    }

    /// Returns the exit code, or `None` if there were fewer steps than that.
    fn attempt(&mut self, fault: &str, step: u32, run: impl Fn(&World) -> Invocation) -> Option<i32> {
        self.start();
        self.w.shell(&format!("echo {fault} {step} > ~/fault"));
        let output = run(&self.w).run();
        let reached = self.w.read("fault").contains("reached");
        fs::remove_file(self.w.home.join("fault")).unwrap();
        if output.stderr.contains("ash doctor") {
            self.w.ash(&["doctor"]).run();
        }
        if reached && fault == "kill" {
            self.daemon.take().unwrap().finish();
        }
        self.start();
        reached.then_some(output.code)
    }

    fn status(&self) -> String {
        statuses(&self.w).swap_remove(0)
    }
}

fn at_every_step(fault: &str, across: bool) {
    at_every_step_of(WORK, fault, Rig::new(across));
}

#[test]
fn a_kill_while_refs_change_leaves_no_lock_and_no_half() {
    at_every_step_of("echo more >> src/work.txt; git branch side", "kill", Rig::new(false));
}

#[test]
#[ignore = "scripts/test --slow runs it"]
fn a_kill_while_a_commit_is_applied_leaves_no_lock_and_no_half() {
    at_every_step_of("echo more >> src/work.txt; git commit -qam more", "kill", Rig::new(false));
}

#[test]
#[ignore = "scripts/test --slow runs it"]
fn a_full_disk_while_refs_change_leaves_no_lock_and_no_half() {
    let rig = Rig::new(true);
    rig.w.shell("git branch old; git tag gone");
    at_every_step_of(
        "echo more >> src/work.txt; git commit -qam more; git branch -m old old/new; git tag -d gone",
        "full",
        rig,
    );
}

fn at_every_step_of(work: &str, fault: &str, mut rig: Rig) {
    rig.start();
    let before = tree(&rig.w, ".");
    rig.rehearse("write,git", work);
    let after = tree(&rig.w, ".");
    for (there, back, done) in
        [("undo --yes", "changes apply --yes", "undone"), ("changes apply --yes", "undo --yes", "applied")]
    {
        let mut outcomes = std::collections::BTreeSet::new();
        for step in 1..500 {
            rig.w.shell("touch ~/began");
            let code = rig.attempt(fault, step, |w| w.ash(&words(there)));
            let status = rig.status();
            assert_eq!(
                &tree(&rig.w, "."),
                if status == "applied" { &after } else { &before },
                "{there}, step {step}: {status}"
            );
            let Some(code) = code else { break };
            assert!(fault == "kill" || (code == 0) == (status == done), "{there}, step {step}: exit {code}, {status}");
            outcomes.insert(status.clone());
            if status == done {
                rig.w.shell("test src/work.txt -nt ~/began");
                rig.w.ash(&words(back)).ok();
            }
        }
        assert_eq!((outcomes.len(), &*rig.status()), (2, done));
    }
    rig.w.shell("chmod -R u+w .");
}

#[test]
#[ignore = "scripts/test --slow runs it"]
fn a_kill() {
    at_every_step("kill", false);
}

#[test]
fn a_full_disk() {
    at_every_step("full", false);
}

#[test]
fn a_kill_across_file_systems() {
    at_every_step("kill", true);
}

#[test]
#[ignore = "scripts/test --slow runs it"]
fn a_full_disk_across_file_systems() {
    at_every_step("full", true);
}

/// Each try is of a new set that needs a merge, and takes only a part of that. The rest must then still work.
fn at_every_step_of_a_merged_part(fault: &str, direction: &str) {
    const STATE: &str = "echo $(cat code) $(ls -A . | grep -x 'made\\|later\\|.ash-.*') $(ls made 2>/dev/null)";
    let is_undo = direction == "undo";
    let mut rig = Rig::new(is_undo);
    let [none, part, all] = match is_undo {
        false => ["1 2 3 mine\n", "theirs 2 3 mine made a\n", "theirs 2 3 mine later made a b\n"],
        true => ["theirs 2 3 mine later made a b\n", "1 2 3 mine later made b\n", "1 2 3 mine\n"],
    };
    rig.start();
    rig.w.shell("seq 3 > code");
    rehearse(
        &rig.w,
        if is_undo { "write" } else { "" },
        "sed -i 1s/1/theirs/ code; mkdir made; touch made/a made/b later",
    );
    rig.w.shell(&format!(
        "echo mine >> code; mkdir ~/saved; cp -a code $(ls -d later made) ~/saved; cp -a {SETS} ~/sets"
    ));
    let mut outcomes = std::collections::BTreeSet::new();
    for step in 1..500 {
        let code = rig.attempt(fault, step, |w| w.ash(&words(&format!("{direction} --yes -- code made/a"))));
        let (statuses, state) = (statuses(&rig.w), rig.w.shell(STATE));
        let is_done = statuses[0] == if is_undo { "undone" } else { "applied" };
        assert_eq!(state, if is_done { part } else { none }, "step {step}: {statuses:?}");
        assert!(fault == "kill" || code.is_none_or(|code| (code == 0) == is_done), "step {step}: exit {code:?}");
        outcomes.insert((statuses.len(), is_done));
        // By their paths, as either half of a divided set may need the other to go first.
        let paths = ["code", "made/a", "made/b", "later", "made"].join(" ");
        rig.w.shell(&format!("for path in {paths}; do ash {direction} --yes -- $path || test $? = 2; done"));
        assert_eq!(rig.w.shell(STATE), all, "step {step}");
        if code.is_none() {
            break;
        }
        rig.w.shell(&format!("rm -rf code later made {SETS}/*; cp -a ~/saved/* .; cp -a ~/sets/* {SETS}"));
    }
    assert_eq!(outcomes, [(1, false), (2, false), (2, true)].into());
    rig.w.shell("chmod -R u+w .");
}

#[test]
fn a_kill_while_a_merged_part_is_applied() {
    at_every_step_of_a_merged_part("kill", "changes apply");
}

#[test]
#[ignore = "scripts/test --slow runs it"]
fn a_full_disk_while_a_merged_part_is_applied() {
    at_every_step_of_a_merged_part("full", "changes apply");
}

#[test]
#[ignore = "scripts/test --slow runs it"]
fn a_kill_while_a_merged_part_is_undone_across_file_systems() {
    at_every_step_of_a_merged_part("kill", "undo");
}

#[test]
fn a_full_disk_while_a_merged_part_is_undone_across_file_systems() {
    at_every_step_of_a_merged_part("full", "undo");
}

/// The user acts just before each step in turn. Whether the apply then succeeds or not, their line is in the project.
#[test]
fn an_edit_at_any_step_is_kept() {
    let mut rig = Rig::new(false);
    for target in ["code", "gone/file", "gone/new"] {
        let mut codes = std::collections::BTreeSet::new();
        let edit = format!("cd ~/project && echo mine >> {target} && touch ~/edited");
        for step in 1..500 {
            rig.start();
            rig.w.shell("rm -rf gone code* ~/edited; mkdir gone; echo a > gone/file; seq 3 > code");
            rig.rehearse("", "sed -i 1s/1/theirs/ code; rm -r gone");
            rig.w.shell(&format!("echo '{edit}' > ~/fault.sh"));
            let Some(code) = rig.attempt("edit", step, |w| w.ash(&words("changes apply --yes"))) else { break };
            rig.w.shell(&format!("test ! -e ~/edited || grep -q mine {target}"));
            codes.insert(code);
        }
        assert!(codes.contains(&0) && codes.contains(&4), "{target}: {codes:?}");
    }
    rig.w.shell("chmod -R u+w .");
}

/// Kills an apply that has replaced `old/a` and `x` and taken `y` away, and leaves no daemon.
fn half_applied() -> Rig {
    let mut rig = Rig::new(false);
    rig.start();
    rig.rehearse("", "echo new > old/a; echo new > x; mv y z");
    for step in 1..100 {
        rig.start();
        rig.w.shell(&format!("echo kill {step} > ~/fault"));
        rig.w.ash(&words("changes apply --yes")).run();
        rig.daemon.take().unwrap().finish();
        rig.w.shell("rm ~/fault");
        if rig.w.shell("cat x y z || true") == "new\n" {
            return rig;
        }
    }
    panic!("it was never half applied");
}

#[test]
fn what_the_user_does_after_a_crash_is_kept_and_named() {
    let Rig { w, .. } = half_applied();
    w.shell("echo edited >> x; echo retyped > y");
    let id = w.ash(&words("changes list --json")).json()[0]["id"].as_str().unwrap().to_owned();
    w.ash(&["inbox"]).ok().has("changed since: x, y");
    let all = format!("ash changes discard; cat old/a x y x.ash-{id} y.ash-{id}");
    assert_eq!(w.shell(&all), "1\nnew\nedited\nretyped\n3\n4\n");
}

#[test]
fn a_rollback_that_is_held_up_does_what_it_can_and_says_so() {
    let Rig { w, .. } = half_applied();
    w.shell("rm -r old");
    w.ash(&["inbox"]).ok().has("cannot be rolled back: ").has("old/a");
    w.ash(&["doctor"]).run().stdout.has("cannot be rolled back");
    assert_eq!(w.shell("cat x y; mkdir old; ash doctor >&2 || true; cat old/a"), "3\n4\n1\n");
}

#[test]
fn a_file_that_the_user_takes_over_after_a_crash_holds_up_no_other() {
    let Rig { w, .. } = half_applied();
    w.shell("rm x; ash changes list");
    follow_advice(&w, &w.ash(&words("changes apply --yes")).fails(4));
    assert_eq!(w.shell("cat old/a x z"), "new\n3\n4\n");
}

#[test]
fn a_damaged_set_that_is_half_applied_is_not_removed_with_the_files_that_it_holds() {
    let Rig { w, .. } = half_applied();
    let id = w.shell("cd ~/.ash/changes; ls; echo > \"$(ls)/set.json\"");
    w.ash(&["changes", "discard", id.trim()]).fails(1).has("interrupted half way");
    w.shell("grep -rqx 4 ~/.ash/changes");
}
