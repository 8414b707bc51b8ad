//! Servers that the real `npx` and `uvx` install, confined.

use std::path::Path;

use super::*;

#[test]
fn npx_and_uvx_install_into_scratch_and_run_confined() {
    let mut w = World::new();
    let registry = Registry::start(&w);
    let uv = Path::new(&clients().python).with_file_name("uv");
    w.shell(&format!("mkdir -p ~/bin ~/.npm ~/.cache/uv; cp '{0}' '{0}x' ~/bin", uv.display()));
    w.set("npm_config_registry", format!("{}/npm", registry.origin));
    w.set("UV_DEFAULT_INDEX", format!("{}/simple", registry.origin));
    let secret = w.write(".ssh/id_ed25519", "made-up heron");
    for (name, command) in [("node", "npx -y --no-audit heron"), ("python", "uvx --no-python-downloads heron")] {
        w.ash(&words(&format!("mcp add {name} -- {command}"))).ok();
        await_tool(&w, &format!("mcp_{name}_read"));
        w.tool(call(&format!("mcp_{name}_read"), &json!({"text": secret})), "ok").has("PermissionError");
    }
    assert_eq!(w.shell("find ~/.npm ~/.cache/uv -mindepth 1"), "");
}

#[test]
fn a_server_sets_modes_and_makes_links_only_in_its_scratch_folder() {
    let w = with_plain("effects = [\"write\"]");
    let file = w.write("project/src/work.txt", "precious");
    w.write("project/.env", "canary");
    let attempt = |code: &str| {
        let code = code.replace("PROJECT", w.project.to_str().unwrap());
        w.tool_with(&["--grant", "write"], plain("attempt", &code), "ok")
    };
    let own = "open('own', 'w'); os.chmod('own', 0o4755); os.utime('own', (1, 2)); os.link('own', 'hard')";
    attempt(&format!("{own}; assert (os.stat('own').st_mode & 0o7777, os.stat('own').st_mtime) == (0o755, 2)"))
        .has("done");
    attempt("os.symlink('PROJECT/src/work.txt', 'soft')").has("done");
    let before = file.metadata().unwrap().modified().unwrap();
    for code in [
        "os.chmod('PROJECT/src/work.txt', 0o777)",
        "os.chmod('soft', 0o777)",
        "os.chmod('../../../project/src/work.txt', 0o777)",
        "os.fchmod(os.open('soft', os.O_RDONLY), 0o777)",
        "os.utime('soft', (1, 2))",
        "os.symlink('/etc', 'PROJECT/src/planted')",
        "os.link('PROJECT/.env', 'stolen')",
    ] {
        attempt(code).has("Error");
    }
    assert_eq!((mode(&file), file.metadata().unwrap().modified().unwrap()), (0o600, before));
    configure(&w, "sandbox = false");
    attempt("os.chmod('PROJECT/src/work.txt', 0o777)").has("done");
}

#[test]
fn a_death_in_the_sandbox_names_a_fix_that_works() {
    let w = World::new();
    let server = w.write("servers/plain.py", PLAIN);
    w.write(".config/birds/settings", "");
    let reads = format!("cat ~/.config/birds/settings; exec python3 {}", server.display());
    let with = |line: &str, settings: &str| {
        w.write(".ash/config.toml", format!("[mcp.s]\ncommand = [\"sh\", \"-ec\", {line:?}, {server:?}]\n{settings}"));
        w.ask().exits(0).stderr
    };
    with(&reads, "").has("Permission denied").has("list that in read under [mcp.s]");
    with(&reads, "read = [\"~/.config/birds\"]");
    await_tool(&w, "mcp_s_shout");
    with("echo getaddrinfo EAI_AGAIN >&2; exit 1", "effects = []").has("add \"network\" to effects");
    with("python3 -c 'import socket; socket.socket()'", "effects = []").has("add \"network\" to effects");
    with("exit 1", "env = [\"BIRD_KEY\"]").has("BIRD_KEY, which you have not set");
}

#[test]
fn a_death_during_a_call_is_explained_too_and_an_unconfined_server_keeps_its_caches() {
    let w = with_plain("");
    w.tool(plain("attempt", "raise SystemExit('~/.memo: Permission denied')"), "failed")
        .has("~/.memo")
        .has("sandbox = false");
    w.tool(plain("env", ""), "ok").has("XDG_CACHE_HOME");
    configure(&w, "sandbox = false");
    w.tool(plain("env", ""), "ok").lacks("/cache/");
}
