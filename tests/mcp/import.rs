//! `ash mcp import`.

use super::*;

const TOKEN: &str = "plumotter";

fn import(w: &World, content: impl AsRef<[u8]>) -> Invocation {
    w.ash(&["mcp", "import", w.write("servers.json", content).to_str().unwrap()])
}

#[test]
fn it_carries_over_what_it_can_says_what_it_cannot_and_writes_no_token() {
    let servers = json!({"mcpServers": {
        "my birds": {"command": "python3", "args": ["${HOME}/plain.py"], "env": {"BIRD_KEY": TOKEN}, "autoApprove": []},
        "docs": {"type": "http", "url": "http://127.0.0.1:1/mcp", "headers": {"authorization": format!("Bearer {TOKEN}"), "X-Key": TOKEN}},
        "named": {"url": "http://127.0.0.1:1/mcp", "headers": {"Authorization": "Bearer ${env:WIKI_LOGIN}"}},
        "flag": {"command": "npx", "args": ["x", "--api-key", TOKEN]},
        "joined": {"command": "mysql-server", "args": ["-uroot", format!("-p{TOKEN}")]},
        "pair": {"command": "docker", "args": ["run", "-e", format!("GH_TOKEN={TOKEN}")]},
        "login": {"command": "npx", "args": [format!("postgresql://app:{TOKEN}@db/shop")]},
        "query": {"url": format!("http://127.0.0.1:1/mcp?apiKey={TOKEN}")},
        "path": {"url": format!("http://127.0.0.1:1/s/{TOKEN}0123456789abcdef/mcp")},
        "old": {"type": "SSE", "url": "http://127.0.0.1:1/sse"},
        "off": {"command": "x", "disabled": true},
        "odd": {"command": "x", "args": TOKEN},
    }});
    for saved in [servers.to_string(), format!("\u{feff}{servers:#}\n").replace('\n', "\r\n")] {
        let w = World::new().with("BIRD_KEY", "grey egret");
        w.write("plain.py", PLAIN);
        let said = import(&w, &saved).exits(0).stderr;
        said.has("added my-birds, docs, named")
            .has("given your BIRD_KEY")
            .has("set MCP_DOCS_BEARER")
            .has("set WIKI_LOGIN");
        said.has("autoApprove").has("headers: X-Key").lacks(TOKEN);
        for name in ["flag", "joined", "pair", "login", "query", "path", "old", "off", "odd"] {
            said.has(&format!("{name} was not imported"));
        }
        w.read(".ash/config.toml").has("bearer_env = \"MCP_DOCS_BEARER\"").lacks(TOKEN);
        w.tool(call("mcp_my-birds_env", &json!({"text": ""})), "ok").has("BIRD_KEY");
        import(&w, &saved).fails(2).has("of that name already");
    }
}

#[test]
fn entries_are_taken_as_people_write_them_and_none_is_passed_over_in_silence() {
    let w = World::new();
    let script = w.write("project/build/index.js", "");
    w.shell("mkdir -p .venv/bin; ln -s /usr/bin/python3 .venv/bin/python");
    let servers = json!({
        "mcpServers": {
            "line": {"command": "npx -y some-server", "args": null, "env": null},
            "near": {"command": "node", "args": ["build/index.js", "--port", 8080], "env": {"PAT": "${GH_PAT}"}},
            "far": {"command": "node", "args": ["dist/index.js"]},
            "venv": {"command": ".venv/bin/python"},
            "moves": {"command": "uv", "args": ["--directory", "/srv", "run", "weather.py"]},
            "ports": {"command": "web-server", "args": ["-p8080", "-p", "8080:80", "-production", "-port", "1"]},
            "empty": {"command": ""},
            "old": {"url": "http://127.0.0.1:1/sse"},
        },
        "servers": {"off": {"command": "x", "enabled": false}},
        "projects": {"/a": {"mcpServers": {"local": {"command": "x"}}}},
    });
    let said = import(&w, servers.to_string()).exits(0).stderr;
    said.has("added line, near, venv, moves, ports ").has("PAT from GH_PAT");
    w.read(".ash/config.toml").has("project/.venv/bin/python").has(r#""run", "weather.py""#);
    for name in ["far", "empty", "old", "off", "local"] {
        said.has(&format!("{name} was not imported"));
    }
    w.read(".ash/config.toml").has(r#"["npx", "-y", "some-server"]"#).has(&format!(r#"{script:?}, "--port", "8080""#));
}

#[test]
fn a_file_that_cannot_be_used_changes_nothing() {
    let w = World::new();
    for (content, said) in [("{\"mcpServers\": {} {}}", "line 1"), ("[]", "no servers"), (&"[".repeat(100_000), "JSON")]
    {
        import(&w, content).fails(2).has(said);
    }
    w.ash(&words("mcp import absent.json")).run().stderr.has("absent.json");
    assert!(!w.home.join(".ash/config.toml").exists());
}

#[test]
fn a_projects_own_servers_start_in_its_folder_from_wherever_they_are_imported_or_used() {
    let w = World::new();
    w.write("work/tools/birds.py", PLAIN);
    w.write("work/package.json", r#"{"scripts": {"serve": "python3 tools/birds.py"}}"#);
    let file = w.write(
        "work/.vscode/mcp.json",
        r#"{ // as an editor saves it
            "servers": {
                "module": {"command": "python3", "args": ["-m", "birds",], "cwd": "${workspaceFolder}/tools"}, /* "x": { */
                "path": {"command": "python3", "args": ["${workspaceFolder}/tools/birds.py"]},
                "home": {"command": "python3", "args": ["tools/birds.py"], "cwd": "/"},
                "wide": {"command": "cat", "cwd": "${userHome}"},
                "gone": {"command": "python3", "args": ["${workspaceFolder}/gone.py"]},
                "nowhere": {"command": "cat", "cwd": "absent"},
                "script": {"command": "npm", "args": ["run", "serve"]},
                "typo": {"command": "npm", "args": ["run", "sevre"]},
                "remote": {"url": "http://127.0.0.1:1//mcp"},
            },
        }"#,
    );
    let said = w.ash(&["mcp", "import", file.to_str().unwrap()]).exits(0).stderr;
    said.has("added module, path, wide, script, remote ").has("wide: left out: cwd").has("no such script");
    let work = w.home.join("work");
    w.read(".ash/config.toml").has(&format!("\"serve\"]\ncwd = {work:?}")).has("[\"cat\"]\n\n").has("1//mcp");
    for name in ["wide", "script", "remote"] {
        w.ash(&["mcp", "rm", name]).ok();
    }
    let read = |server: &str, path: &str| w.tool(call(&format!("mcp_{server}_read"), &json!({"text": path})), "ok");
    read("module", "birds.py").has("An MCP server");
    read("module", "../package.json").has("PermissionError");
    read("path", "package.json").has("scripts");
}

#[test]
fn a_projects_file_opens_no_folder_outside_it_and_no_server_is_added_that_cannot_start() {
    let w = World::new();
    let private = w.write("Documents/tax.txt", "");
    w.write(".ssh/id_rsa", "");
    w.write("project/tools/s.js", "");
    w.shell("ln -s ../Documents link");
    let servers = json!({"servers": {
        "climbs": {"command": "cat", "cwd": "${workspaceFolder}/tools/../../Documents"},
        "linked": {"command": "cat", "cwd": "link"},
        "moves": {"command": "uv", "args": ["--directory", "../Documents", "run", "x"]},
        "key": {"command": "cat", "args": ["~/.ssh/id_rsa"]},
        "script": {"command": "node", "args": ["/nowhere/index.js"]},
        "program": {"command": "/nowhere/server"},
        "names": {"command": "cat", "args": ["~/Documents/tax.txt"]},
        "writes": {"command": "node", "args": ["tools/s.js", "--db", "./data.db"]},
        "boxed": {"command": "docker", "args": ["run", "image", "/app/index.js"]},
    }});
    w.write("project/.vscode/mcp.json", servers.to_string());
    let said = w.ash(&words("mcp import .vscode/mcp.json")).exits(0).stderr;
    said.has("added names, writes, boxed ").has(&format!("names: it can read {}", private.display()));
    said.has(&format!("linked was not imported: it would start in {}, outside", private.parent().unwrap().display()));
}
