//! For random scripts, rehearsing and applying equals plain bash, and undoing equals the tree before.

use fastrand::Rng;

use super::*;

const NAMES: [&str; 4] = ["a", "b", "c", "d e"];
const CASES: u64 = 12;

fn path(random: &mut Rng) -> String {
    let names: Vec<_> = (0..[1, 1, 2, 2, 3][random.usize(..5)]).map(|_| NAMES[random.usize(..NAMES.len())]).collect();
    format!("'{}'", names.join("/"))
}

/// Most lines fail on any one tree, which is part of the test. Root passes over modes outside the view, and not in it.
fn script(random: &mut Rng, lines: usize, closes: bool) -> String {
    let line = |_| {
        let (one, other, word) = (path(random), path(random), random.u8(..4));
        match random.u8(..16) {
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
            13 => format!("sed -i s/{word}/x/ {one}"),
            14 => format!("mv -T {one} t && mv -T {other} {one}; mv -T t {other}"),
            _ => format!("rm -rf {one}; mkdir {one}"),
        }
    };
    (0..lines).map(line).collect::<Vec<_>>().join("\n")
}

fn check(w: &World, seeds: std::ops::Range<u64>) {
    let closes = w.shell("id -u") != "0\n";
    let bash = |folder: &str, script: &str| w.program("bash", &["-c", script]).cwd(w.home.join(folder)).run();
    for seed in seeds {
        let (mut random, [viewed, plain]) =
            (Rng::with_seed(seed), ["viewed", "plain"].map(|name| format!("{name}-{seed}")));
        let [start, first, second] = [40, 12, 12].map(|lines| script(&mut random, lines, closes));
        w.shell(&format!("mkdir ~/{viewed}"));
        bash(&viewed, &start);
        w.shell(&format!("cp -a ~/{viewed} ~/{plain}"));
        let state = |folder: &str| tree(w, &format!("~/{folder}"));
        let before = state(&viewed);
        bash(&plain, &format!("{first}\n{second}"));
        let (expected, folder) = (state(&plain), w.home.join(&viewed));
        let done = rehearse_all(w, asking(w, "write").cwd(&folder), [shell(&first), shell(&second)]);
        assert_eq!(state(&viewed), expected, "seed {seed}: {}\n{before}\n{first}\n{second}", done.stderr);
        for (line, state_after) in [("undo --yes", &before), ("changes apply --yes", &expected)]
            .into_iter()
            .filter(|_| done.status() != "none")
        {
            w.ash(&words(line)).cwd(&folder).ok();
            assert_eq!(&state(&viewed), state_after, "seed {seed}, after {line}:\n{before}\n{first}\n{second}");
        }
    }
    w.shell("chmod -R u+w ~");
}

#[test]
fn on_one_file_system() {
    worlds().zip([0, 1000]).for_each(|(w, first)| check(&w, first..first + CASES));
}

#[test]
fn across_two() {
    let other = tempfile::TempDir::with_prefix_in("ash-test-", "/dev/shm").unwrap();
    set_mode(other.path(), 0o777);
    check(&world().with("ASH_HOME", other.path().join("ash")), 2000..2000 + CASES);
}
