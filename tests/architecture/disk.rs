//! When the daemon waits for the disk, and on which thread.

use serde_json::json;

use crate::support::*;

/// The daemon, with this C source standing between it and the C library.
pub fn preloaded(w: &World, source: &str) -> Invocation {
    w.write("probe.c", source);
    w.shell("cc -shared -fPIC -o ~/probe.so ~/probe.c -ldl");
    w.program(env!("CARGO_BIN_EXE_ashd"), &[]).env("LD_PRELOAD", w.home.join("probe.so"))
}

pub fn start(w: &World, daemon: Invocation) -> Running {
    let running = daemon.start();
    until("the daemon listens", || w.ash(&["daemon", "status"]).run().code == 0);
    running
}

#[test]
fn a_plain_question_costs_one_sync_and_so_does_a_group_of_calls() {
    const COUNT_SYNCS: &str = r#"
        #include <stdio.h>
        #include <stdlib.h>
        int fsync(int file) { FILE *syncs = fopen(getenv("SYNCS"), "a"); fputc('.', syncs); return fclose(syncs); }
        int fdatasync(int file) { return fsync(file); }"#;
    let w = World::new().with("ASH_SESSION_ID", "shell");
    let _daemon = start(&w, preloaded(&w, COUNT_SYNCS).env("SYNCS", w.write("syncs", "")));
    w.ask().ok();
    for (script, syncs) in [(vec![], "."), (vec![round([command(&["ls"]), command(&["pwd"])])], "..")] {
        w.write("syncs", "");
        w.provider.script(script);
        w.ask().ok();
        assert_eq!(w.read("syncs"), syncs);
    }
}

/// So a folder on a mount that hangs holds up only the run that uses it.
#[test]
fn no_file_is_touched_on_an_async_worker() {
    let w = World::new().with("TZ", "Asia/Tokyo").with("ASH_ALLOW", "ls,sed,describe,bash,fetch_url");
    let daemon = preloaded(&w, include_str!("../fixtures/stall_probe.c"));
    let daemon =
        daemon.env("PROBE_REPORT", w.home.join("report")).env("PROBE_SOCKET", w.home.join(".ash/run/ashd.sock"));
    let _daemon = start(&w, daemon);
    w.write("report", "");

    w.write("project/notes.txt", "one heron");
    w.write(".ash/prompts/look.md", "$(echo hello) <%= insert 'look.txt' %> <%= Date.today %>");
    w.write(".ash/prompts/look.txt", "there");
    w.write(".ash/.ash_system", "You have $TOOLS_DIR_LIST");
    w.write(
        ".ash/config.toml",
        "[notify]\ncommand = ['true']\n[limits]\nmax_input_bytes = 1000\n[fetch]\nallow_hosts = ['127.0.0.1']",
    );
    w.write_script(".ash/tools/describe", r#"echo '{"name": "describe", "description": "", "input_schema": {}}'"#);
    w.write("project/server.py", include_str!("../fixtures/mcp_plain.py"));
    w.provider.on_lookup("/v1/models", document(&json!({"data": [{"id": "test-model"}]})));
    w.provider.script([round([
        command(&["sed", "-i", "s/one/two/", "notes.txt"]),
        call("ash_write_project_file", &json!({"path": "new.txt", "content": "new"})),
        call("schedule_recurring_prompt", &json!({"prompt": "check the disk", "cron": "@daily"})),
        call("run_sub_agent", &json!({"prompt": "look around"})),
    ])]);
    let asked = w.look(&words("-s talk --grant write,persist -p look -a notes.txt")).input("long input\n".repeat(200));
    let calls = asked.env("ASH_LOG_FILE", "run.log").json()["tool_calls"].to_string();
    assert_eq!(calls.matches(r#""status":"ok""#).count(), 4, "{calls}");
    w.tool(call("ash_write_project_file", &json!({"path": "new.txt", "content": "newer"})), "ok");
    w.tool_with(
        &["--grant", "git"],
        shell("git init -q; git -c user.name=a -c user.email=b commit -m c --allow-empty"),
        "ok",
    );
    let fetch = call("fetch_url", &json!({"url": w.provider.origin().replace("http:", "https:")}));
    w.attempt(w.look(&[]).env("SSL_CERT_FILE", "notes.txt"), fetch).ended("failed").has("no certificate");
    w.ask()
        .env("AI_ENDPOINT", w.provider.endpoint().replace("http:", "https:"))
        .env("ASH_RETRY_MAX_ATTEMPTS", "1")
        .exits(1);

    let job = w.ash(&words("jobs add --every 1000h -a notes.txt check the disk")).ok();
    let job = job.trim();
    for line in [
        &format!("jobs edit {job} --tz Europe/Paris -m other"),
        &format!("jobs run {job}"),
        "jobs list",
        "jobs next --tz America/Lima --cron @daily",
        "--detach --no-save hello there",
        "history search heron",
        "history rm talk",
        "changes list",
        "changes show",
        "undo --yes",
        "changes apply --yes",
        "changes discard",
        "changes purge",
        "policy show",
        "policy check -- ls notes.txt",
        "policy deny curl",
        "prompts list",
        "prompts show look",
        "prompts trust look",
        "mcp add plain -- python3 server.py",
        "mcp list",
        "ask hello there",
        "mcp rm plain",
        "doctor",
        "setup --provider openai --model m",
    ] {
        w.ash(&words(line)).ok();
    }
    until("every run has ended", || w.status()["runs"] == 0);
    assert_eq!(w.read("report").replace("probing\n", ""), "");
    w.read("report").has("probing");
}
