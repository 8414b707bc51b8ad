//! For random scripts, rehearsing and applying equals plain bash, and undoing equals the tree before. All the while a
//! second process writes to files that the scripts use too, and none of its lines is lost.

use std::{
    collections::HashSet,
    fs::{self, OpenOptions},
    io::Write,
    path::{Path, PathBuf},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
};

use fastrand::Rng;

use super::{
    snapshot::{Snapshot, differences, snapshot},
    *,
};

const NAMES: [&str; 4] = ["a", "b", "c", "d e"];
const CASES: u64 = 12;
const SLOW_CASES: u64 = 60;
/// The files begin with earlier times than this, and a script gives them later ones.
const SET_BY_SCRIPTS: i64 = 1_100_000_000;

/// A view has a file of its own for each name of a real hard link. So a script does one thing to a pair of those.
const TO_LINKS: [&str; 11] = [
    "echo more >> twin",
    "echo anew > twin",
    "sed -i s/one/two/ twin",
    "rm twin",
    "rm twin twin-2",
    "mv twin twin-3",
    "mv twin twin-3; echo more >> twin-3",
    "mv twin twin-3; echo more >> twin-2",
    "ln twin twin-3",
    "chmod 600 twin",
    "touch -d 2011-01-01 twin",
];

const TO_LIVE_FILES: [&str; 7] = [
    "echo model >> live/FILE",
    ": > live/FILE",
    "sed -i '1s/$/ model/' live/FILE",
    "rm live/FILE",
    "mv live/FILE live/FILE.1",
    "mv live live-2",
    "rm -r live",
];

fn path(random: &mut Rng) -> String {
    let names: Vec<_> = (0..[1, 1, 2, 2, 3][random.usize(..5)]).map(|_| NAMES[random.usize(..NAMES.len())]).collect();
    format!("'{}'", names.join("/"))
}

/// A hole is made of NULs, and text that gains one is sensitive. So a tree starts with holes in all its files, or gets none.
#[derive(Clone, Copy)]
enum Holes {
    None,
    InEveryFile,
    InSomeFiles,
}

/// Most lines fail on any one tree, which is part of the test. Root passes over modes outside the view, and not in it.
fn script(random: &mut Rng, lines: usize, closes: bool, links: bool, holes: Holes) -> String {
    let line = |_| {
        let (one, other, word) = (path(random), path(random), random.u8(..4));
        let kind = match (random.u8(..if links { 21 } else { 19 }), holes) {
            (3..=5, Holes::InEveryFile) => 18,
            (18, Holes::None) => 3,
            (kind, _) => kind,
        };
        match kind {
            0..=2 => format!("mkdir -p {one}"),
            3 | 4 => format!("echo {word} > {one}"),
            5 => format!("echo {word} >> {one}"),
            6 => format!("rm -rf {one}"),
            7 | 8 => format!("mv -fT {one} {other}"),
            9 => format!("python3 -Sc 'import os, sys; os.rename(*sys.argv[1:])' {one} {other}"),
            // By way of another name, since copying a folder into itself depends on the order of its entries.
            10 => format!("cp -aT {one} copy; mv -fT copy {other}; chmod -R u+w copy; rm -rf copy"),
            11 => format!("ln -sT {} {other}", NAMES[random.usize(..3)]),
            12 => format!("chmod {} {one}", [755, 700, if closes { 555 } else { 750 }][random.usize(..3)]),
            13 => format!("[ -s {one} ] && [ $(stat -Lc %s {one}) -lt 99 ] && sed -i s/{word}/x/ {one}"),
            14 => format!("mv -T {one} t && mv -T {other} {one}; mv -T t {other}"),
            15 => format!("rm -rf {one}; mkdir {one}"),
            16 => format!("touch -ch -d 201{word}-02-03 {one}"),
            17 => format!("touch -ch {one}"),
            // The hole comes first, as a shell would run a line before it, which makes an executable file sensitive.
            18 => format!("truncate -s 0 {one} && truncate -s 1M {one} && echo {word} >> {one}"),
            _ => format!("[ ! -L {one} ] && ln -T {one} {other}"),
        }
    };
    (0..lines).map(line).collect::<Vec<_>>().join("\n")
}

/// It holds one file open, and opens another for each line.
#[derive(Default)]
struct SecondProcess {
    written: Mutex<Vec<String>>,
    is_done: AtomicBool,
}

impl SecondProcess {
    fn run(&self, folder: &Path) {
        let open = |name| OpenOptions::new().append(true).open(folder.join("live").join(name));
        let held = open("held").unwrap();
        for number in (0..).take_while(|_| !self.is_done.load(SeqCst)) {
            for (name, file) in [("held", held.try_clone()), ("opened", open("opened"))] {
                let line = format!("{name}-{number}");
                if file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes())).is_ok() {
                    self.written.lock().unwrap().push(line);
                }
            }
            thread::sleep(POLL);
        }
    }

    fn await_lines(&self) {
        let count = || self.written.lock().unwrap().len();
        let before = count();
        until("it has written more", || count() > before + 3);
    }

    fn lost(&self, w: &World, folder: &Path) -> Vec<String> {
        let written = self.written.lock().unwrap().clone();
        let text = w.program("sh", &["-c", "cat live*/*"]).cwd(folder).run().stdout;
        let found: HashSet<_> = text.split_whitespace().collect();
        written.into_iter().filter(|line| !found.contains(line.as_str())).collect()
    }
}

/// Ends the second process even if the test fails.
struct Ending<'a>(&'a SecondProcess);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.is_done.store(true, SeqCst);
    }
}

/// A folder's time follows from what is done in it, even if nothing is left of that. And ash replaces a file that bash
/// writes to, which dates its folder.
fn as_bash_left(mut found: Snapshot, before: &Snapshot, bash: &Snapshot) -> Snapshot {
    for (name, file) in found.iter_mut().filter(|(_, file)| file.is_folder()) {
        let Some(time) = bash.get(name).map(|bash| bash.time) else { continue };
        let is_within = |inner: &&String| Path::new(inner).parent() == Some(Path::new(name));
        let has_changes = bash.keys().filter(is_within).any(|inner| bash.get(inner) != before.get(inner));
        if time.is_none_or(|time| time < SET_BY_SCRIPTS && has_changes) {
            file.time = time;
        }
    }
    found
}

/// What has other content than `applied` must be recent, and so are its other names. All else has its old time.
fn as_undone(before: &Snapshot, applied: &Snapshot, found: &Snapshot) -> Snapshot {
    let is_rewritten = |name: &String| {
        applied.get(name).is_some_and(|it| {
            !it.is_folder() && (&it.content, &it.mode[..2]) != (&before[name].content, &before[name].mode[..2])
        })
    };
    let mut expected = before.clone();
    for (name, file) in &mut expected {
        let now = found.get(name).and_then(|found| found.time);
        if file.is_folder() {
            file.time = now.and(file.time);
        } else if before.iter().any(|(other, it)| it.same_as == file.same_as && is_rewritten(other)) {
            // One that is not text, and only moves back, keeps its time.
            file.time = now.filter(|_| file.is_sparse || file.mode.starts_with("12")).and(file.time);
        }
    }
    expected
}

struct Case<'a> {
    w: &'a World,
    viewed: PathBuf,
    second: &'a SecondProcess,
    /// For a failure's message.
    scripts: String,
}

impl Case<'_> {
    /// If the second process is in the way of the whole set, all but its files are carried out.
    fn carry_out(&self, verb: &str) {
        self.second.await_lines();
        let run =
            |paths: &[&str]| self.w.ash(&[&words(verb)[..], &["--yes", "--"], paths].concat()).cwd(&self.viewed).run();
        let whole = run(&[]);
        if whole.code != 0 {
            assert!(whole.stderr.contains("live"), "{}\n{}", whole.stderr, self.scripts);
            let shown = self.w.ash(&words("changes show --json")).cwd(&self.viewed).json();
            // A listing leaves out the folders that hold other changes.
            let entries = format!("${{ASH_HOME:-$HOME/.ash}}/changes/{}/entries.json", shown["id"].as_str().unwrap());
            let paths = self.w.shell(&format!("jq -r '.entries[].path' {entries}"));
            let names = paths.lines().filter_map(|path| Path::new(path).strip_prefix(&self.viewed).ok()?.to_str());
            let part = run(&Vec::from_iter(names.filter(|name| !name.starts_with("live"))));
            assert_eq!(part.code, 0, "{}\n{}", part.stderr, self.scripts);
        }
        self.second.await_lines();
        assert_eq!(self.second.lost(self.w, &self.viewed), [""; 0], "after {verb}: {}", self.scripts);
    }

    #[track_caller]
    fn expect(&self, when: &str, found: &Snapshot, expected: &Snapshot) {
        let shown = || self.w.ash(&words("changes show")).cwd(&self.viewed).run().stdout;
        assert!(found == expected, "{when}:\n{}\n{}\n{}", differences(found, expected), shown(), self.scripts);
    }
}

fn check(w: &World, seed: u64) {
    let closes = w.shell("id -u") != "0\n";
    let bash = |folder: &Path, script: &str| w.program("bash", &["-c", script]).cwd(folder).run();
    let mut random = Rng::with_seed(seed);
    let [viewed, plain] = ["viewed", "plain"].map(|name| w.home.join(format!("{name}-{seed}")));
    let acl = ["", "setfacl -dm u::rwx,g::-,o::- .", "setfacl -dm u:1234:rwx,g:4321:rx,o::- ."][random.usize(..3)];
    let (at_first, later) =
        if random.bool() { (Holes::None, Holes::None) } else { (Holes::InEveryFile, Holes::InSomeFiles) };
    let start = script(&mut random, 40, closes, false, at_first);
    let first =
        format!("{}\n{}", script(&mut random, 14, closes, true, later), TO_LINKS[random.usize(..TO_LINKS.len())]);
    let second = script(&mut random, 14, closes, true, later);
    let live =
        TO_LIVE_FILES[random.usize(..TO_LIVE_FILES.len())].replace("FILE", ["held", "opened"][random.usize(..2)]);
    let dates =
        r#"n=0; find . -mindepth 1 | sort | while read -r name; do touch -h -d @$((1000000000 + ++n)) "$name"; done"#;
    for folder in [&viewed, &plain] {
        w.shell(&format!("mkdir '{}'", folder.display()));
        bash(
            folder,
            &format!(
                "{acl}\n{start}\necho one > twin; ln twin twin-2; mkdir live; touch live/held live/opened; {dates}"
            ),
        );
    }
    let before = snapshot(w, &viewed);
    bash(&plain, &format!("{first}\n{second}"));
    let expected = snapshot(w, &plain);

    let scripts = format!("seed {seed}\n{:?}\n{acl}\n{first}\n{second}\n{live}", before.keys());
    let case = Case { w, viewed, second: &SecondProcess::default(), scripts };
    let applied = || as_bash_left(snapshot(w, &case.viewed), &before, &expected);
    thread::scope(|scope| {
        scope.spawn(|| case.second.run(&case.viewed));
        let _ending = Ending(case.second);
        case.second.await_lines();
        w.provider.script([shell(&first), shell(&format!("{second}\n{live}"))]);
        let turn = asking(w, "").cwd(&case.viewed).run();
        turn.stderr.lacks("could not start");
        assert!(turn.code == 0 || turn.stderr.contains("live"), "{}\n{}", turn.stderr, case.scripts);
        case.expect("before it is applied", &snapshot(w, &case.viewed), &before);
        case.carry_out("changes apply");
        case.expect("applied", &applied(), &expected);
        case.carry_out("undo");
        let undone = snapshot(w, &case.viewed);
        case.expect("undone", &undone, &as_undone(&before, &expected, &undone));
        case.carry_out("changes apply");
        let mut again = applied();
        // What undo had to date anew stays so when it is only moved.
        for (name, file) in again.iter_mut().filter(|(_, file)| file.time.is_none()) {
            file.time = expected.get(name).and_then(|bash| bash.time).filter(|&time| time < SET_BY_SCRIPTS);
        }
        case.expect("applied again", &again, &expected);
    });
    for folder in [&case.viewed, &plain] {
        w.program("chmod", &["-R", "u+w", "."]).cwd(folder).ok();
        fs::remove_dir_all(folder).unwrap();
    }
}

/// Set `PROPERTY_CASES` to try more.
fn seeds(first: u64) -> std::ops::Range<u64> {
    let usual = if is_slow_run() { SLOW_CASES } else { CASES };
    first..first + std::env::var("PROPERTY_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

#[test]
fn on_one_file_system() {
    for (w, first) in worlds().zip([0, 1000]) {
        seeds(first).for_each(|seed| check(&w, seed));
    }
}

#[test]
fn across_two() {
    let mut w = world();
    let _far = far_home(&mut w);
    seeds(2000).for_each(|seed| check(&w, seed));
    drop(w);
}

#[test]
fn in_a_copy() {
    for (w, first) in worlds().zip([3000, 4000]) {
        let w = w.on(System::NoNamespaces);
        seeds(first).for_each(|seed| check(&w, seed));
    }
}
