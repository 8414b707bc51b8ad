//! `ash policy`: showing, editing and trying the lists.

use serde_json::{Value, json};

use crate::support::*;

fn check(w: &World, line: &str) -> Value {
    w.ash(&[&["policy", "check", "--json", "--"], &*words(line)].concat()).json()
}

#[test]
fn show_gives_each_command_a_reason() {
    let w = World::new().with("ASH_DENY", "cat");
    let policy = w.ash(&["policy", "show", "--json"]).json();
    assert_eq!((&policy["strict"], &policy["denied"]), (&json!(false), &json!(["cat"])));
    let commands = policy["commands"].as_array().unwrap();
    let allowed = |name: &str| commands.iter().any(|command| command["name"] == name && command["allowed"] == true);
    assert_eq!(["ls", "git", "cat", "curl", "sh"].map(allowed), [true, true, false, false, false]);
    for command in commands {
        assert!(!command["reason"].as_str().unwrap().is_empty(), "{command}");
    }
    w.ash(&["policy", "show"]).ok().has("git").has("cat");
}

#[test]
fn allow_adds_to_the_built_in_list_and_deny_takes_away() {
    let w = World::new();
    w.write_script("bin/greet", "echo hello");
    w.tool(command(&["greet"]), "refused");
    for _ in 0..2 {
        w.ash(&["policy", "allow", "greet", "curl"]).ok();
    }
    assert_eq!(w.read(".ash/.ash_allow").has("$BUILT_IN").matches("greet").count(), 1);
    assert_eq!(mode(w.home.join(".ash/.ash_allow")), 0o600);
    w.tool(command(&["greet"]), "ok");
    w.tool(command(&["ls"]), "ok");
    w.ash(&["policy", "deny", "greet"]).ok();
    w.tool(command(&["greet"]), "refused");
}

#[test]
fn allow_keeps_the_users_own_list() {
    let w = World::new();
    w.write(".ash/.ash_allow", "# mine\nls");
    w.ash(&["policy", "allow", "uname"]).ok();
    w.read(".ash/.ash_allow").has("# mine\nls\n");
    assert_eq!(["ls", "uname", "df"].map(|name| check(&w, name)["clean"].clone()), ["runs", "runs", "refused"]);
}

#[test]
fn an_invalid_name_changes_no_list() {
    let w = World::new();
    for verb in ["allow", "deny"] {
        w.ash(&["policy", verb, "ls", "/bin/sh"]).fails(2).has("/bin/sh");
        assert!(!w.home.join(format!(".ash/.ash_{verb}")).exists());
    }
}

#[test]
fn check_says_what_would_happen_and_runs_nothing() {
    let w = World::new();
    w.write(".ash/.ash_allow", "$BUILT_IN\ncurl\n");
    w.write("project/notes.txt", "one");
    w.write("documents/diary.txt", "");
    let site = Provider::start();
    for (line, clean, tainted, effects) in [
        ("cat notes.txt", "runs", "runs", json!([])),
        ("cat ../documents/diary.txt", "runs", "asks", json!(["read-outside"])),
        (&format!("curl {}", site.origin()), "asks", "asks", json!(["network"])),
        ("sed -i s/one/two/ notes.txt", "runs", "runs", json!(["write"])),
        ("cat .env", "refused", "refused", json!([])),
        ("rm notes.txt", "refused", "refused", json!([])),
    ] {
        let verdict = check(&w, line);
        assert_eq!([&verdict["clean"], &verdict["tainted"]], [clean, tainted], "{line}: {verdict}");
        assert_eq!(verdict["effects"], effects, "{line}");
    }
    assert_eq!((&*w.read("project/notes.txt"), site.count(), w.provider.count()), ("one", 0, 0));
    w.ash(&["policy", "check", "--", "rm", "notes.txt"]).ok().has("refused").has("allow");
}

#[test]
fn it_needs_no_provider() {
    assert_eq!(check(&World::new().unconfigured(), "ls")["program"], "/usr/bin/ls");
}
