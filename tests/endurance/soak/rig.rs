//! The soak's world: its model, a site for the proxy, and a daemon whose clock can skip a week.

use std::{fs, sync::Mutex};

use serde_json::json;

use crate::{
    architecture::disk,
    endurance::{await_no_runs, inbox},
    support::*,
};

/// Changes one file, moves another and adds a folder.
const EDIT: &str = "echo edited >> notes; mv old new; mkdir made; echo made > made/file; echo spare > /tmp/spare";

pub struct Rig {
    pub w: World,
    /// Allowed through the proxy. It never finishes `/endless`.
    pub site: Provider,
    pub sleep: Sleep,
    daemon: Mutex<Option<Running>>,
}

impl Rig {
    pub fn start() -> Self {
        let (mut w, site, sleep) = (World::new().with("ASH_RETRY_BASE_DELAY", "1ms"), Provider::start(), Sleep::new());
        w.set("TMPDIR", w.home.join("tmp"));
        w.write("clock.c", include_str!("../../fixtures/clock.c"));
        w.shell("mkdir ~/tmp; cc -shared -fPIC -o ~/clock.so ~/clock.c -ldl");
        w.write(".gitconfig", "[user]\nname = Robin Tester\nemail = robin@example.com\n");
        let retention = "[retention]\nhistory = '1d'\naudit = '1d'\ninbox = '1d'";
        let host = site.origin().replace("http://", "");
        w.write(".ash/config.toml", format!("{retention}\n[network]\nallow_hosts = ['{host}']"));
        site.otherwise(decide(|request| match request.route() {
            "/endless" => raw(["a ", "page"]).hold_after(1, &Gate::default()),
            _ => raw(["a page"]),
        }));
        w.provider.otherwise(model(site.origin(), w.provider.origin(), sleep.seconds.clone()));
        let rig = Self { w, site, sleep, daemon: Mutex::default() };
        rig.start_daemon();
        rig
    }

    pub fn start_daemon(&self) {
        let w = &self.w;
        let files = [("LD_PRELOAD", "clock.so"), ("SKIP", "skip"), ("HEAP", "heap")];
        // What glibc keeps for each thread would count as in use.
        let daemon = w.program("ashd", &[]).env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        let daemon = files.into_iter().fold(daemon, |daemon, (name, file)| daemon.env(name, w.home.join(file)));
        *self.daemon.lock().unwrap() = Some(disk::start(w, daemon));
    }

    pub fn daemon(&self) -> u32 {
        self.daemon.lock().unwrap().as_ref().unwrap().pid()
    }

    /// History and change sets are kept on purpose, so the disk is flat only once the daemon has pruned them.
    pub fn let_a_week_pass(&self) {
        let w = &self.w;
        let sets = || fs::read_dir(w.home.join(".ash/changes")).unwrap().map(|entry| entry.unwrap().path());
        await_no_runs(w);
        until("nothing is staged", || sets().all(|set| !set.join("stage").exists()));
        inbox(w, "");
        let skip = w.write("skip", "");
        w.ash(&["--no-save", "hello there"]).ok();
        // They are the last thing to be pruned.
        until("no change set is left", || sets().count() == 0);
        fs::remove_file(skip).unwrap();
    }
}

fn model(site: String, unlisted: String, seconds: String) -> Step {
    // Without the flag, loopback is the view's own.
    let curl = "curl -fs --noproxy ''";
    decide(move |request| match &*request.newest() {
        "run a pipeline" => pipeline("ls | wc -l"),
        "write a note" => call("ash_write_scratch_file", &json!({"path": "note", "content": "seen"})),
        "run what is forbidden" => command(&["no-such-program"]),
        "never finish" => say_chunks(&["first", " second"]).hold_after(1, &Gate::default()),
        "be overloaded" if request.number % 2 == 0 => failure(503, "overloaded").cut(),
        "be overloaded" => failure(503, "overloaded"),
        "leave a process" => shell("setsid sleep 120 > /dev/null 2>&1 & cat notes"),
        "edit" | "edit at once" => shell(EDIT),
        "edit and commit" => shell(&format!("{EDIT}; git add -A; git commit -qm Edit")),
        "edit and sleep" => shell(&format!("{EDIT}; sleep {seconds}")),
        "fetch" => shell(&format!("{curl} {site}/a {site}/b && {curl} --proxytunnel {site} && ! {curl} {unlisted}")),
        "fetch for ever" => shell(&format!("{curl} {site}/endless")),
        _ => say(ANSWER),
    })
}
