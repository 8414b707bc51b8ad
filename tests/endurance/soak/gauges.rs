//! What the soak measures, and by how much each may rise after the warm-up.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{caller::CALLERS, rig::Rig};
use crate::endurance::{await_no_runs, open_database};

/// A name, an allowance, and how to read it.
type Gauge = (&'static str, usize, fn(&Rig) -> usize);

const BEFORE_PRUNING: [Gauge; 10] = [
    // Pools of connections and threads come and go, and each thread has an arena of about 1 MiB.
    ("anon KiB", 6144, |rig| status(rig, "RssAnon:")),
    ("fds", 4, |rig| fs::read_dir(format!("/proc/{}/fd", rig.daemon())).unwrap().count()),
    ("threads", 4, |rig| status(rig, "Threads:")),
    ("processes", 0, processes),
    ("mounts", 0, mounts),
    ("scratch", 0, |rig| beneath(&rig.w.home.join(".ash/scratch")).len()),
    ("trials", 0, trials),
    // Each project may have one. Pruning would hide any others.
    ("spares", 0, |rig| rig.entries("cache/copies").len().saturating_sub(CALLERS)),
    // The log is rotated at 1 MiB, and SQLite starts its own afresh after 1,000 pages.
    ("log KiB", 2048, |rig| kibibytes(&beneath(&rig.w.home.join(".ash/logs")))),
    ("WAL KiB", 4608, |rig| kibibytes(&[rig.w.home.join(".ash/ash.db-wal")])),
];

const AFTER_PRUNING: [Gauge; 6] = [
    // SQLite caches the pages of usage, and each thread has its own caches for patterns.
    ("heap KiB", 1536, |rig| rig.w.read("heap").trim().parse().unwrap()),
    ("rows", 0, rows),
    ("copies", 0, |rig| rig.entries("cache/copies").len()),
    ("warm", 0, |rig| rig.entries("cache/warm").len()),
    ("files", 0, |rig| files(rig).len()),
    // The database reuses its pages and does not shrink, so it is as large as its fullest week.
    ("disk KiB", 256, |rig| kibibytes(&files(rig)) - usage_bytes(rig) / 1024),
];

/// Pruning removes these, so a leak of them would never rise from one reading to the next.
const ALWAYS_NONE: [&str; 2] = ["trials", "spares"];

/// `ash usage` keeps every day, so this table alone may grow.
const USAGE: &str = "provider_calls";
const MAX_BYTES_PER_CALL: usize = 100;

/// Printed as they are taken.
pub struct Readings(Vec<Vec<usize>>);

impl Readings {
    pub fn begin() -> Self {
        print_row(["runs", "kills"].into_iter().chain(gauges().map(|(name, ..)| name)));
        Self(Vec::new())
    }

    pub fn take(&mut self, rig: &Rig, runs: usize, kills: usize) {
        await_no_runs(&rig.w);
        let mut values = BEFORE_PRUNING.map(|(.., read)| read(rig)).to_vec();
        rig.let_a_week_pass();
        values.extend(AFTER_PRUNING.map(|(.., read)| read(rig)));
        print_row([runs, kills].iter().chain(&values));
        for ((name, ..), value) in gauges().zip(&values) {
            assert!(!ALWAYS_NONE.contains(&name) || *value == 0, "{value} {name} are left");
        }
        self.0.push(values);
    }

    /// Compares the highest of the first readings with the lowest of the last.
    pub fn assert_flat(&self, first: usize, last: usize) {
        for (gauge, (name, allowance, _)) in gauges().enumerate() {
            let values = || self.0.iter().map(|values| values[gauge]);
            let (warm, end) = (values().take(first).max().unwrap(), values().rev().take(last).min().unwrap());
            assert!(end <= warm + allowance, "{name} rose from {warm} to {end}");
        }
    }
}

fn gauges() -> impl Iterator<Item = Gauge> {
    BEFORE_PRUNING.into_iter().chain(AFTER_PRUNING)
}

fn print_row(cells: impl Iterator<Item = impl std::fmt::Display>) {
    println!("{}", cells.map(|cell| format!("{cell:>10}")).collect::<String>());
}

pub fn assert_usage_is_small(rig: &Rig) {
    let (bytes, calls) = (usage_bytes(rig), rig.w.provider.count());
    println!("apart from those, the record of usage has {} KiB for {calls} calls to the provider", bytes / 1024);
    assert!(bytes <= calls * MAX_BYTES_PER_CALL + (16 << 10));
}

fn status(rig: &Rig, field: &str) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", rig.daemon())).unwrap();
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
}

/// That file of each process on the machine.
fn of_each_process(name: &str) -> impl Iterator<Item = String> {
    let folders = fs::read_dir("/proc").unwrap().flatten();
    folders.map(move |folder| String::from_utf8_lossy(&fs::read(folder.path().join(name)).unwrap_or_default()).into())
}

/// The daemon's children, zombies too, and whatever has the world's home, whoever its parent now is.
pub fn processes(rig: &Rig) -> usize {
    let (parent, home) = (format!("\nPPid:\t{}\n", rig.daemon()), format!("HOME={}\0", rig.w.home.display()));
    let children = of_each_process("status").filter(|status| status.contains(&parent)).count();
    children + of_each_process("environ").filter(|variables| variables.contains(&home)).count()
}

/// Those in the world's home, in every process's namespace.
pub fn mounts(rig: &Rig) -> usize {
    of_each_process("mountinfo").map(|table| table.matches(rig.w.home.to_str().unwrap()).count()).sum()
}

/// With any other folder that is to last only as long as its use.
pub fn trials(rig: &Rig) -> usize {
    rig.entries("temporary").len()
}

fn rows(rig: &Rig) -> usize {
    let db = open_database(&rig.w);
    let mut tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name != ?1").unwrap();
    let count = |table: String| db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, u32>(0));
    tables.query_map([USAGE], |row| count(row.get(0)?)).unwrap().map(|count| count.unwrap() as usize).sum()
}

fn usage_bytes(rig: &Rig) -> usize {
    let sum = "SELECT sum(pgsize) FROM dbstat WHERE name = ?1";
    open_database(&rig.w).query_row(sum, [USAGE], |row| row.get::<_, u32>(0)).unwrap() as usize
}

/// `ASH_HOME`, the projects and `TMPDIR`, less the logs.
fn files(rig: &Rig) -> Vec<PathBuf> {
    let logs = [".ash/logs", ".ash/ash.db-wal"].map(|name| rig.w.home.join(name));
    beneath(&rig.w.home).into_iter().filter(|path| !logs.iter().any(|log| path.starts_with(log))).collect()
}

fn beneath(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.flat_map(|path| [beneath(&path), vec![path]].concat()).collect()
}

fn kibibytes(paths: &[PathBuf]) -> usize {
    paths.iter().filter_map(|path| path.symlink_metadata().ok()).map(|file| file.len() as usize).sum::<usize>() / 1024
}
