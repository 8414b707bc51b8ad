//! The soak's world: a model, a site for the proxy, and a daemon whose clock can skip a week.

use std::{fs, path::PathBuf, sync::Mutex};

use super::model::model;
use crate::{
    architecture::disk,
    endurance::{await_no_runs, inbox},
    support::*,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View {
    Overlay,
    Copy,
}

pub const VIEWS: [View; 2] = [View::Overlay, View::Copy];

pub struct Rig {
    pub w: World,
    /// Allowed through the proxy. It never finishes `/endless`.
    pub site: Provider,
    pub sleep: Sleep,
    view: Mutex<View>,
    daemon: Mutex<Option<Running>>,
}

impl Rig {
    pub fn start() -> Self {
        let (mut w, site, sleep) = (World::new().with("ASH_RETRY_BASE_DELAY", "1ms"), Provider::start(), Sleep::new());
        w.set("TMPDIR", w.home.join("tmp"));
        w.write("clock.c", include_str!("../../fixtures/clock.c"));
        w.shell("mkdir ~/tmp; cc -shared -fPIC -o ~/clock.so ~/clock.c -ldl");
        w.write(".gitconfig", "[user]\nname = Robin Tester\nemail = robin@example.com\n");
        site.otherwise(decide(|request| match request.route() {
            "/endless" => raw(["a ", "page"]).hold_after(1, &Gate::default()),
            _ => raw(["a page"]),
        }));
        w.provider.otherwise(model(site.origin(), w.provider.origin(), sleep.seconds.clone()));
        let rig = Self { w, site, sleep, view: Mutex::new(View::Overlay), daemon: Mutex::default() };
        rig.use_view(View::Overlay);
        rig.start_daemon();
        rig
    }

    /// For every later run, as the callers share one `config.toml`.
    pub fn use_view(&self, view: View) {
        let retention = "[retention]\nhistory = '1d'\naudit = '1d'\ninbox = '1d'";
        let host = self.site.origin().replace("http://", "");
        let choice = if view == View::Copy { "'copy'" } else { "true" };
        let config = format!("{retention}\n[network]\nallow_hosts = ['{host}']\n[sandbox]\nview = {choice}");
        self.w.write(".ash/config.toml", config);
        *self.view.lock().unwrap() = view;
    }

    pub fn view(&self) -> View {
        *self.view.lock().unwrap()
    }

    /// What a folder of `ASH_HOME` holds, if it is there.
    pub fn entries(&self, folder: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.w.home.join(".ash").join(folder)).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).collect()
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
