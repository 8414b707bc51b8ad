//! Many mixed runs must leave the daemon as they found it. `scripts/soak` runs this at length.

use std::{env, fs, path::Path, thread};

use serde_json::json;

use super::*;

const DEFAULT_RUNS: usize = 400;
const CALLERS: usize = 2;
const SAMPLES: usize = 10;
/// Samples taken while pools and caches fill. SQLite's page cache alone grows to 2 MB.
const WARM_UP: usize = 3;

const KINDS: [fn(&World); 10] = [
    |w| assert_eq!(w.ask().ok(), "all done\n"),
    |w| assert_eq!(w.ash(&["-s", "long", "go on"]).ok(), "all done\n"),
    |w| assert_eq!(w.ask().input("a line of a log\n".repeat(500)).ok(), "all done\n"),
    |w| calls_a_tool(w, "run a pipeline", "ok"),
    |w| calls_a_tool(w, "--no-save write a note", "ok"),
    |w| calls_a_tool(w, "-s notes write a note", "ok"),
    |w| calls_a_tool(w, "run what is forbidden", "refused"),
    |w| _ = w.ash(&["be overloaded"]).exits(1).stderr.has("503"),
    |w| {
        let running = w.ash(&["never finish"]).start();
        running.await_stdout("first");
        running.signal(Signal::SIGINT);
        running.exits(130);
    },
    |w| assert_eq!(w.ash(&["runs", "attach", w.ash(&["--detach", "hello there"]).ok().trim()]).ok(), "all done\n"),
];

fn calls_a_tool(w: &World, line: &str, status: &str) {
    assert_eq!(w.ash(&words(&format!("--json {line}"))).json()["tool_calls"][0]["status"], status);
}

fn model() -> Step {
    decide(|request| match &*request.newest() {
        "run a pipeline" => pipeline("ls | wc -l"),
        "write a note" => call("ash_write_scratch_file", &json!({"path": "note", "content": "seen"})),
        "run what is forbidden" => command(&["no-such-program"]),
        "never finish" => say_chunks(&["first", " second"]).hold_after(1, &Gate::default()),
        "be overloaded" if request.number % 2 == 0 => failure(503, "overloaded").cut(),
        "be overloaded" => failure(503, "overloaded"),
        _ => say(ANSWER),
    })
}

/// What is measured, and by how much it may rise after the warm-up. Pools of connections and threads come and go.
const GAUGES: [(&str, usize); 5] =
    [("descriptors", 4), ("resident KiB", 3072), ("threads", 4), ("children", 0), ("scratch", 0)];

fn sample(w: &World, daemon: u32) -> [usize; 5] {
    await_no_runs(w);
    let status = fs::read_to_string(format!("/proc/{daemon}/status")).unwrap();
    let field = |name| status.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    let descriptors = fs::read_dir(format!("/proc/{daemon}/fd")).unwrap().count();
    // Zombies are listed too.
    let children = w.program("ps", &["-o", "pid=", "--ppid", &daemon.to_string()]).run().stdout.lines().count();
    [descriptors, field("VmRSS:"), field("Threads:"), children, entries(&w.home.join(".ash/scratch"))]
}

fn entries(folder: &Path) -> usize {
    fs::read_dir(folder).into_iter().flatten().map(|entry| 1 + entries(&entry.unwrap().path())).sum()
}

#[test]
fn mixed_runs_leave_the_daemon_flat() {
    let runs = env::var("SOAK_RUNS").map_or(DEFAULT_RUNS, |runs| runs.parse().expect("SOAK_RUNS must be a number"));
    let laps = runs.div_ceil(SAMPLES * CALLERS * KINDS.len());
    let w = World::new().with("ASH_RETRY_BASE_DELAY", "1ms");
    w.provider.otherwise(model());
    let daemon = start_daemon(&w);

    println!("{:>14}{}", "runs", GAUGES.map(|(name, _)| format!("{name:>14}")).concat());
    let mut samples = Vec::new();
    for taken in 1..=SAMPLES {
        thread::scope(|scope| {
            for caller in 0..CALLERS {
                let (w, mut kinds) = (&w, KINDS.repeat(laps));
                fastrand::Rng::with_seed((taken * CALLERS + caller) as u64).shuffle(&mut kinds);
                scope.spawn(move || kinds.iter().for_each(|run| run(w)));
            }
        });
        inbox(&w, "");
        let values = sample(&w, daemon);
        println!("{:>14}{}", taken * laps * CALLERS * KINDS.len(), values.map(|value| format!("{value:>14}")).concat());
        samples.push(values);
    }

    for (gauge, (name, allowance)) in GAUGES.into_iter().enumerate() {
        let warm = samples[..WARM_UP].iter().map(|values| values[gauge]).max().unwrap();
        // The lower of two, as a leak stays and a process or connection that is just closing does not.
        let end = samples[SAMPLES - 2..].iter().map(|values| values[gauge]).min().unwrap();
        assert!(end <= warm + allowance, "{name} rose from {warm} to {end}");
    }
    assert_serves(&w, daemon);
    w.ash(&["audit", "verify"]).ok();
}
