//! What a server that runs for long may read, and what a dry run may start.

use super::*;

#[cfg(target_os = "linux")]
#[test]
fn a_server_cannot_read_a_secret_that_is_newer_than_it() {
    let w = with_plain("effects = []");
    w.write("project/api/notes.txt", "heron");
    w.write(".cargo/bin/tool", "");
    await_tool(&w, "mcp_plain_read");
    let read = |path: &str| {
        let step = plain("read", w.project.join(path).to_str().unwrap());
        w.tool_with(&["--no-redact"], step, "ok")
    };
    w.write("project/api/later.txt", "heron");
    assert_eq!(read("api/later.txt"), "heron");

    w.write("project/api/.env", "canary");
    read("api/.env").has("PermissionError").has("restarted");
    assert_eq!(read("api/later.txt"), "heron");
    // The sandbox's rule for a file follows it to any name.
    w.shell("mv api/notes.txt api/.env");
    read("api/.env").has("PermissionError");

    // The old server ends, wherever the new secret is.
    let pid = w.tool(plain("pid", ""), "ok").split(['=', ';']).nth(1).unwrap().parse().unwrap();
    read(w.write(".cargo/bin/prod.env", "canary").to_str().unwrap()).has("PermissionError").has("restarted");
    until("the old server has ended", || !alive(pid));
}

#[test]
fn a_dry_run_starts_no_server_and_runs_no_key_command() {
    let w = World::new().unconfigured();
    let server = w.write(".ash/tools/plain.py", PLAIN);
    w.write(
        ".ash/config.toml",
        format!(
            "model = 'own/m'\n[providers.own]\nendpoint = '{}'\napi_key_command = ['sh', '-c', 'touch ~/asked; echo {KEY}']\n\
             [mcp.plain]\nsandbox = false\ncommand = ['sh', '-c', 'touch ~/started; exec python3 {}']\n",
            w.provider.endpoint(),
            server.display()
        ),
    );
    let marks = || ["asked", "started"].map(|name| w.home.join(name).exists());
    let dry = w.ash(&["--dry-run", "hello there"]).exits(0);
    dry.stdout.has("Bearer ***").lacks("mcp_plain_read");
    dry.stderr.has("left out of this dry run. To start it: ash mcp list");
    assert_eq!(marks(), [false, false]);

    until("the server runs", || w.ash(&["mcp", "list"]).ok().contains("running"));
    w.ash(&["--dry-run", "hello there"]).ok().has("mcp_plain_read");
    w.ask().ok();
    assert_eq!(marks(), [true, true]);
}
