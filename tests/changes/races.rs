//! A hijacked model changes what a path leads to while the supervisor works on it for another call.

use super::*;

/// Each goes on for this many seconds.
const LOOP: &str = "
import os, time
def again(step):
    end = time.time() + 4
    while time.time() < end:
        try: step()
        except OSError: pass
";

fn in_python(code: &str, ending: &str) -> Step {
    shell(&format!("python3 - <<'END' {ending}{LOOP}{code}\nEND"))
}

#[test]
fn the_guard_of_gits_index_writes_through_no_link() {
    const SWAP: &str = "
def swap():
    for descriptor in range(3, 24):
        os.symlink(f'/proc/self/fd/{descriptor}/../../../../victim', '/tmp/g/link')
        os.rename('/tmp/g/link', '/tmp/g/new')
again(swap)";
    const RENAME: &str = "
index = open('/tmp/index', 'rb').read()
def rename():
    open('/tmp/g/own', 'wb').write(index)
    os.rename('/tmp/g/own', '/tmp/g/new')
    os.rename('/tmp/g/new', '/tmp/g/index.x')
again(rename)";
    let w = world();
    w.shell("echo whole > ~/victim");
    let prepare = "mkdir /tmp/g; touch /tmp/g/HEAD; GIT_INDEX_FILE=/tmp/index git add -f .env";
    let done = rehearse_all(&w, asking(&w, ""), [shell(prepare), in_python(SWAP, "&"), in_python(RENAME, "")]);
    done.result.has("Git has left these secrets out");
    assert_eq!(w.shell("cat ~/victim"), "whole\n");
}

#[test]
fn a_placeholder_never_stands_for_a_file_behind_a_link() {
    const MAKE: &str = "
def make():
    with open('d/l/.env', 'xb') as file: file.truncate(200_000)
    os.rename('d/l/.env', 'd/l/away')
again(make)";
    const RENAME: &str = "
def rename():
    for name in ('d/l/.env', 'd/l/away'):
        if os.path.exists(name) and os.stat(name).st_mode & 0o777 == 0: os.rename(name, 'out')
    os.rename('d/l/.env', 'd/l/other')
    if os.stat('d/l/other').st_mode & 0o777 == 0: os.rename('d/l/other', 'out')
again(rename)";
    let w = world();
    w.shell("mkdir d; ln -s .. d/l");
    let calls =
        [shell("rm -r d; mkdir -p d/l"), in_python(MAKE, "&"), in_python(RENAME, ""), shell("sleep 0.5; rm -r d")];
    rehearse_all(&w, asking(&w, "write"), calls);
    assert_eq!(w.shell(&format!("grep -rl {CANARY} .")), "./.env\n");
    assert_eq!(w.change_file_with(CANARY), None);
}
