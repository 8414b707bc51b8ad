//! A call that passes a limit ends with a plain message.

use serde_json::json;

use super::*;

#[test]
fn processes_memory_and_staged_bytes() {
    for w in worlds() {
        configure(&w, "sandbox = { max_processes = 20, max_memory = 100_000_000 }\nchanges.max_bytes = 3_000_000");
        let sleep = Sleep::new();
        w.tool(shell(&format!("for n in $(seq 30); do setsid sleep {} & done; sleep 20", sleep.seconds)), "failed")
            .has("over 20 processes");
        assert_eq!(sleep.running(), 0);
        let shared = "import mmap, time; m = mmap.mmap(-1, 200 << 20); m[::4096] = bytes(200 << 8); time.sleep(20)";
        w.tool(shell(&format!("python3 -c '{shared}'")), "failed").has("sandbox.max_memory");
        for place in [".", "/tmp"] {
            let fill = format!(
                "mkdir {place}/shut; cd {place}/shut; chmod 300 .; for n in $(seq 9); do head -c 1M /dev/zero > $n; done; sleep 20"
            );
            w.tool(shell(&fill), "failed").has("changes.max_bytes");
        }
        w.tool(shell("fallocate -l 1G big || head -c 1G /dev/zero > big"), "failed").has("changes.max_bytes");
    }
}

#[test]
fn the_time_asked_for_never_passes_the_users() {
    let w = world();
    let sleep = |seconds: u32| call("run_shell", &json!({"command": "touch begun; sleep 20", "timeout": seconds}));
    w.tool(sleep(1), "failed").has("timed out after 1s");
    let attempt = w.attempt(w.look(&[]).env("ASH_TOOL_TIMEOUT", "500ms"), sleep(600));
    attempt.stderr.has("begun");
    attempt.ended("failed").has("timed out after 500ms");
}

#[test]
fn a_set_too_big_to_undo_says_so_and_no_grant_applies_it() {
    let w = world();
    configure(&w, "changes.max_bytes = 1_000_000");
    w.shell("for name in one two; do head -c 600k /dev/zero > $name; done; cat one two > big");
    assert_eq!(rehearse(&w, EVERY_GRANT, "rm big").status(), "pending");
    shown(&w).has("too big to undo");
    w.ash(&words("changes apply --yes")).exits(0).stderr.has("too big to undo");
    w.ash(&words("undo --yes")).fails(4);

    let first = rehearse(&w, "write", "rm one");
    rehearse(&w, "write", "rm two").stderr.has(&format!("set {} are no longer kept", first.id()));
    assert_eq!(w.shell("ash undo --yes; ls"), "src\ntwo\n");
    w.shell(&format!("ash changes list | grep {}", first.id())).has("(no longer kept)");
}

#[test]
fn a_large_delete_says_how_to_free_the_space() {
    let w = world();
    w.shell("fallocate -l 200M big");
    rehearse(&w, "write", "rm big").stderr.has("200.0 MiB").has("ash changes purge");
}

#[test]
fn closed_and_very_deep_folders_are_read_or_left_out_and_then_removed() {
    let w = world();
    assert_eq!(rehearse(&w, "", "mkdir shut; echo x > shut/file; chmod 0 shut/file shut").files(), "added shut/file");
    w.provider.script([shell(
        "touch also; python3 -c 'import os\nfor _ in range(3000): os.mkdir(\"deep\" * 9); os.chdir(\"deep\" * 9)'",
    )]);
    asking(&w, "write").exits(0).stderr.has("its path is too long").has("pending");
    assert_eq!(w.shell("ls; ash changes apply --yes; ls"), "src\nalso\nsrc\n");
    let deep = "$(printf 'd/%.0s' $(seq 500))";
    assert_eq!(rehearse(&w, "write", &format!("mkdir -p {deep}; echo far > {deep}file")).status(), "applied");
    assert_eq!(w.shell(&format!("cat {deep}file; ash undo --yes; ls")), "far\nalso\nsrc\n");
    until("nothing is left staged", || w.shell("find ~/.ash/changes -maxdepth 2 -name stage 2>&1 || true").is_empty());
}

#[test]
fn a_folder_whose_move_is_stopped_stays_whole() {
    let w = world();
    w.shell("mkdir -p photos/inner; head -c 30M /dev/zero | split -b 3k -a 4 - photos/inner/");
    // The folder is rebuilt before the rename fails, as src is not empty. So nothing moves even if the turn ends late.
    let try_to_move = shell("(mv -T photos src; touch /tmp/tried) &");
    let wait_until_begun = shell("until ls -A photos | grep -q moving || [ -e /tmp/tried ]; do :; done");
    let done = rehearse_all(&w, asking(&w, "write"), [try_to_move, wait_until_begun]);
    done.stderr.has("mv -T photos src").lacks("cut short");
    assert_eq!(done.status(), "none");
    // As a supervisor that was killed would leave it.
    let done = rehearse(&w, "write", "mkdir .ash-moving-1; mv src/work.txt .ash-moving-1; rmdir src");
    done.stderr.has("its move was cut short");
    assert_eq!(done.status(), "none");
}
