//! Many mixed runs and kills must leave the daemon and its disk as they found them. `scripts/soak` runs this at length.

mod caller;
mod gauges;
mod kills;
mod model;
mod rig;
mod runs;

use std::{array, env, iter, sync::Mutex, thread, time::Instant};

use self::{
    caller::{CALLERS, Caller},
    gauges::Readings,
    kills::{PHASES, Victim},
    rig::{Rig, VIEWS},
    runs::KINDS,
};
use super::{assert_serves, open_database};

const SAMPLES: usize = 10;
/// Samples taken while pools and caches fill, two in each kind of view. SQLite's page cache alone grows to 2 MB.
const WARM_UP: usize = 4;
const RUNS_PER_KILL: usize = 100;

/// One daemon serves every run, and only then are daemons killed, since a restart would hide what it has leaked. The
/// kinds of view take turns, a sample each.
#[test]
#[ignore = "scripts/test --slow runs it"]
fn mixed_runs_and_kills_leave_the_daemon_and_its_disk_flat() {
    let asked = env::var("SOAK_RUNS").map_or(0, |runs| runs.parse().expect("SOAK_RUNS must be a number"));
    let runs = asked.max(SAMPLES * KINDS.len()).div_ceil(SAMPLES);
    // Each victim is killed in each phase, in each kind of view.
    let fewest_kills = PHASES.len() * VIEWS.len();
    let client_kills = (asked / RUNS_PER_KILL * 4 / 5).max(fewest_kills).div_ceil(SAMPLES);
    let daemon_kills = (asked / RUNS_PER_KILL).saturating_sub(client_kills * SAMPLES).max(fewest_kills);
    let (began, rig, mut random) = (Instant::now(), Rig::start(), fastrand::Rng::with_seed(1));
    let [killer, others @ ..]: [_; CALLERS] = array::from_fn(|number| Caller::new(&rig, number));
    let mut phases_by_view = VIEWS.map(|_| PHASES.iter().cycle());
    let mut readings = Readings::begin();

    let daemon = rig.daemon();
    for taken in 1..=SAMPLES {
        rig.use_view(VIEWS[taken % VIEWS.len()]);
        let phases = &mut phases_by_view[taken % VIEWS.len()];
        let mut kinds: Vec<_> = KINDS.iter().cycle().take(runs).collect();
        random.shuffle(&mut kinds);
        let kinds = Mutex::new(kinds);
        let work = |caller| iter::from_fn(|| kinds.lock().unwrap().pop()).for_each(|run| run(caller));
        thread::scope(|scope| {
            others.iter().for_each(|caller| _ = scope.spawn(move || work(caller)));
            phases.by_ref().take(client_kills).for_each(|kill| kill(&killer, Victim::Client));
            work(&killer);
        });
        readings.take(&rig, taken * runs, taken * client_kills);
    }
    // The last two, as a leak stays and a process or connection that is just closing does not.
    readings.assert_flat(WARM_UP, 2);
    assert_serves(&rig.w, daemon);

    let phases_in_views = VIEWS.iter().flat_map(|view| PHASES.map(|kill| (*view, kill)));
    for (view, kill) in phases_in_views.cycle().take(daemon_kills) {
        rig.use_view(view);
        kill(&killer, Victim::Daemon);
    }
    rig.w.ash(&["audit", "verify"]).ok();
    rig.let_a_week_pass();
    readings.take(&rig, SAMPLES * runs, SAMPLES * client_kills + daemon_kills);
    readings.assert_flat(WARM_UP, 1);
    gauges::assert_usage_is_small(&rig);
    let health: String = open_database(&rig.w).query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(health, "ok");
    assert_serves(&rig.w, rig.daemon());
    println!("in {:.1?}", began.elapsed());
}
