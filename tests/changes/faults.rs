//! A kill or a full disk, at each step of applying and of undoing in turn, leaves all or nothing.

use std::fs;

use super::*;

const FILES: &str = "mkdir -p old shut; echo 1 > old/a; echo 2 > old/b; echo 3 > x; echo 4 > y; chmod 555 shut";
const WORK: &str =
    "echo more >> src/work.txt; mkdir new; mv old/a new; ln -s a new/link; rm -r old; mv x t; mv y x; mv t y
    chmod 700 x shut; touch shut/file; chmod 555 shut";

struct Rig {
    w: World,
    daemon: Option<Running>,
    _other: Option<tempfile::TempDir>,
}

impl Rig {
    fn new(across: bool) -> Self {
        let mut w = world();
        let other = across.then(|| tempfile::TempDir::with_prefix_in("ash-test-", "/dev/shm").unwrap());
        if let Some(other) = &other {
            set_mode(other.path(), 0o777);
            w.set("ASH_HOME", other.path().join("ash"));
        }
        fs::write(w.home.join("fault.c"), include_str!("../fixtures/fault.c")).unwrap();
        w.shell(&format!("cc -shared -fPIC -o ~/fault.so ~/fault.c -ldl; {FILES}"));
        Self { w, daemon: None, _other: other }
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
            until("the daemon listens", || w.ash(&["daemon", "status"]).run().code == 0);
        }
    }

    /// Returns the exit code, or `None` if there were fewer steps than that.
    fn attempt(&mut self, fault: &str, step: u32, run: impl Fn(&World) -> Invocation) -> Option<i32> {
        self.start();
        self.w.shell(&format!("echo {fault} {step} > ~/fault"));
        let output = run(&self.w).run();
        let reached = self.w.read("fault").contains("reached");
        fs::remove_file(self.w.home.join("fault")).unwrap();
        let must_restart = output.stderr.contains("ash daemon restart");
        if must_restart {
            self.w.ash(&words("daemon stop")).ok();
        }
        if must_restart || (reached && fault == "kill") {
            self.daemon.take().unwrap().finish();
        }
        self.start();
        reached.then_some(output.code)
    }

    fn status(&self) -> String {
        self.w.ash(&words("changes list --json")).json()[0]["status"].as_str().unwrap_or("none").into()
    }
}

fn at_every_step(fault: &str, across: bool) {
    let mut rig = Rig::new(across);
    rig.start();
    let before = tree(&rig.w, ".");
    rehearse(&rig.w, "write", WORK);
    let after = tree(&rig.w, ".");
    for (there, back, done) in
        [("undo --yes", "changes apply --yes", "undone"), ("changes apply --yes", "undo --yes", "applied")]
    {
        let mut outcomes = std::collections::BTreeSet::new();
        for step in 1..500 {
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
                rig.w.ash(&words(back)).ok();
            }
        }
        assert_eq!((outcomes.len(), &*rig.status()), (2, done));
    }
    rig.w.shell("chmod -R u+w .");
}

#[test]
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
fn a_full_disk_across_file_systems() {
    at_every_step("full", true);
}

/// Kills an apply that has replaced `x` and taken `y` away, and leaves no daemon.
fn half_applied() -> Rig {
    let mut rig = Rig::new(false);
    rig.start();
    rehearse(&rig.w, "", "for file in old/a x y; do echo new > $file; done");
    for step in 1..100 {
        rig.start();
        rig.w.shell(&format!("echo kill {step} > ~/fault"));
        rig.w.ash(&words("changes apply --yes")).run();
        rig.daemon.take().unwrap().finish();
        rig.w.shell("rm ~/fault");
        if rig.w.shell("cat x y || true") == "new\n" {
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
    assert_eq!(w.shell("cat x y; mkdir old; ash daemon restart >&2; cat old/a"), "3\n4\n1\n");
}
