//! Moving is free, and a copy that cannot fit does not begin.

use super::{continuing::turn, *};

/// Together they are larger than what may be staged.
fn with_large_files(w: &World) {
    configure(w, "changes.max_bytes = 4_000_000");
    w.shell("mkdir -p d/e; for name in a b d/c d/e/f; do yes $name | head -c 3000000 > $name; done; echo s > d/small");
}

const CONTENTS: &str = "find * -type f -printf '%p %m ' -exec cksum {} \\; | sort";

#[test]
fn large_files_are_moved_as_bash_moves_them_and_undone() {
    for w in worlds() {
        with_large_files(&w);
        let before = tree(&w, ".");
        for (first, second) in [
            ("mv a x; mv b y; mv d z", "mv z/e/f z/c src"),
            ("mv a t; mv b a; mv t b", "mv d/c d/e/f"),
            ("mv a x; echo more >> x", "mv x y; mv b x"),
            ("mv d z; mkdir d; mv z/c d", "rm -r z; mv a b"),
            ("mv a x; echo new > a", "chmod 600 x; mv b nowhere/b 2> /dev/null || true"),
        ] {
            let line = format!("{second}; {CONTENTS}");
            let expected = w.shell(&format!("cp -a . ../copy; cd ../copy; {first}; {line}; rm -rf ../copy"));
            let done = rehearse_all(&w, asking(&w, "write"), [shell(first), shell(&line)]);
            assert_eq!(done.result, expected, "{first}");
            if done.status() == "pending" {
                // What it replaces is more than can be kept for undo.
                shown(&w).has("undo");
                continue;
            }
            assert_eq!(w.shell(CONTENTS), expected, "{first}");
            w.ash(&words("undo --yes")).ok();
            assert_eq!(tree(&w, "."), before, "{first}");
        }
    }
}

#[test]
fn a_moved_file_is_the_same_file_afterwards_and_goes_on_to_the_next_turn() {
    let w = world();
    with_large_files(&w);
    let identities = w.shell("stat -c '%i %y' a b d/c");
    turn(&w, "", [shell("mv a x; mv b y; mv d z")]);
    let done = turn(&w, "--grant write", [shell("mv x src; head -qn1 src/x y z/c")]);
    done.result.has("a\nb\nd/c\n");
    assert_eq!(w.shell("stat -c '%i %y' src/x y z/c"), identities);
}

#[test]
fn no_write_to_a_moved_file_is_lost_to_a_link() {
    let w = world();
    with_large_files(&w);
    rehearse(&w, "write", "mv a x; exec 3>> x; ln x y; echo late >&3");
    assert_eq!(w.shell("tail -1 x"), "late\n");
}

#[test]
fn a_folder_of_small_files_counts_toward_no_limit() {
    let w = world();
    configure(&w, "changes.max_bytes = 1_000_000");
    w.shell("mkdir -p photos/inner; head -c 20M /dev/zero | split -b 100k - photos/inner/");
    let done = rehearse(&w, "write", "mv photos pictures; sleep 0.3");
    assert_eq!((done.status(), &*w.shell("ls pictures/inner | wc -l")), ("applied", "205\n"), "{}", done.stderr);
}

#[test]
fn a_copy_that_cannot_fit_is_not_begun_and_the_limit_is_named() {
    let w = world();
    configure(&w, "changes.max_bytes = 2_000_000");
    w.shell("yes | head -c 9000000 > big");
    for line in ["echo x >> big", "chmod 600 big", "cp big twin"] {
        let done = rehearse(&w, "write", line);
        done.result.has("changes.max_bytes").lacks("signal");
        assert_eq!(done.status(), "none", "{line}");
    }
}

#[test]
fn a_signal_fails_no_rename_and_a_process_can_be_stopped_and_continued() {
    const RENAMES: &str = "
import ctypes, os, signal
rename = ctypes.CDLL(None).rename
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
os.mkdir('/tmp/0')
print('failed', sum(rename(b'/tmp/%d' % n, b'/tmp/%d' % (n + 1)) for n in range(300)))
signal.setitimer(signal.ITIMER_REAL, 0)
";
    const JOBS: &str = "sleep 99 & state() { until ps -o s= $! | grep -q $1; do sleep 0.02; done; }
        kill -STOP $!; state '[Tt]'; kill -CONT $!; state S; kill $!; wait $!; echo ended $?";
    let w = world();
    rehearse(&w, "", &format!("python3 - <<END{RENAMES}END")).result.has("failed 0");
    rehearse(&w, "", JOBS).result.has("ended 143");
}
