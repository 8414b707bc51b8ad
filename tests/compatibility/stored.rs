//! An `ASH_HOME` as each format left it, beside what ash then showed of it. These fixtures are never edited.

use std::{fs, path::Path};

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{FIXTURES, RECORD, is_recording};
use crate::support::*;

/// Between them they show every table.
const VIEWS: &[&str] = &[
    "history export",
    "history search --json heron",
    "audit --json",
    "audit verify --json",
    "inbox --all --json",
    "jobs list --json",
    "usage --days 0 --json",
    "prompts list --json",
    "mcp list --json",
];

/// Stands for the home in what is shown, as each test has another.
const HOME: &str = "$HOME";
/// Where the questions are asked: a folder that every machine has.
const FOLDER: &str = "/tmp";

const CONFIG: &str = r#"# A comment.
model = "work/some-model"

[providers.work]
kind = "openai"
endpoint = "https://example.com/v1"
api_key_env = "WORK_KEY"
calls_per_minute = 30

[network]
allow_external = false

[limits]
max_wait = "10s"
tokens_per_day = 1000000
cost_per_day = 5

[models.some-model]
effort = "low"
extra = { top_k = 7 }

[commands.curl]
effects = ["network"]

[sandbox]
read = ["~/notes"]
visible = [".gitignore"]

[prompts]
max_include_depth = 5

[retention]
inbox = "forever"

[mcp.time]
command = ["mcp-server-time"]
effects = []
"#;

fn format_of(database: &Path) -> u32 {
    Connection::open(database).unwrap().pragma_query_value(None, "user_version", |row| row.get(0)).unwrap()
}

fn view(w: &World, line: &str) -> Value {
    let shown = w.ash(&words(line)).cwd(FOLDER).ok();
    serde_json::from_str(&shown.replace(w.home.to_str().unwrap(), HOME)).unwrap()
}

/// Gives every table some rows, and returns the views that show them.
fn populate(w: &World) -> Vec<String> {
    // A job stores its PATH, which would name the build folder.
    let ash = |line: &str| w.ash(&words(line)).cwd(FOLDER).env("PATH", "/usr/bin:/bin");
    w.write(".ash/.ash_env", "export ASH_HISTORY_MAX=30\n");
    w.write(".ash/.ash_allow", "ls, wc # a comment\n$TOOLS_DIR_LIST\n");
    w.write(".ash/.ash_deny", "curl\n");
    w.write(".ash/.ash_system", "You run on $UNAME.\n");
    w.write(".ash/prompts/greet.md", "---\ndescription: Greets\nparameters:\n  who: you\n---\nGreet <%= who %>\n");
    let script = w.write("project/script.md", "$(echo hello)");
    ash(&format!("prompts trust {}", script.display())).ok();

    w.provider.script([command(&["ls", "-d", "."]).signed(), command(&["rm", "x"]), say("One heron, 日本.")]);
    ash("-s birds count the herons in /usr/share").ok();
    w.provider.script([say("cut short").ending(wire::Ending::Length)]);
    ash("-s birds and these").input("a heron\n").exits(3);
    let image = w.write("project/dot.gif", b"GIF89a\x01\0\x01\0\0\0\0;");
    ash(&format!("-a {} what is this", image.display())).env("ASH_SESSION_ID", "shell-1").ok();
    w.provider.script([call("schedule_future_prompt", &json!({"prompt": "look", "when": "2999-01-01 09:00"}))]);
    ash("remind me").ok();

    w.write(".ash/config.toml", "[models.small]\ncontext_window = 4000\ninput_price = 1\noutput_price = 2\n");
    w.provider.script([command(&["ls", "-l", "/dev/null"]), say("A long answer. ".repeat(400).trim())]);
    ash("-m small -s long and this").input("a long line\n".repeat(900)).exits(0).stderr.has("of the question");
    ash("-m small -s long go on").exits(0).stderr.has("as a summary");

    let cron = ash("jobs add --cron '0 9 * * 1-5' --tz Europe/Paris --missed skip --grant write -p greet --set who=me");
    let cron = cron.ok().trim().to_owned();
    let every = ash("jobs add --every 1000h --effort low --notify-if 'it is full' check the disk").ok();
    ash(&format!("jobs run {cron}")).ok();
    ash("--detach hello there").ok();
    until("both have run", || w.status()["runs"] == 0);
    ash(&format!("jobs pause {cron}")).ok();
    ash(&format!("jobs pause {every}")).ok();

    w.write(".ash/config.toml", CONFIG);
    VIEWS.iter().map(ToString::to_string).chain([format!("jobs log --json {cron}")]).collect()
}

fn record(w: &World, views: &[String], fixture: &Path) {
    let shown: Value = views.iter().map(|line| (line.clone(), view(w, line))).collect();
    w.ash(&["daemon", "stop"]).ok();
    fs::create_dir(fixture).unwrap();
    w.shell(&format!("cd ~/.ash; cp -R ash.db config.toml .ash_* prompts '{}'", fixture.display()));
    fs::write(fixture.join("shown.json"), format!("{shown:#}\n")).unwrap();
}

#[test]
fn the_current_format_has_a_fixture() {
    let w = World::new();
    let views = populate(&w);
    let fixture = Path::new(FIXTURES).join(format!("format-{}", format_of(&w.home.join(".ash/ash.db"))));
    if is_recording() && !fixture.exists() {
        record(&w, &views, &fixture);
    }
    assert!(fixture.exists(), "there is no {}. Run: {RECORD}=1 scripts/test compatibility", fixture.display());
}

/// Objects may have gained fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            then.iter().for_each(|(key, then)| assert_holds(&now[key], then, &format!("{place}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, &format!("{place}[]")));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn every_fixture_opens_whole_and_can_be_carried_on() {
    let entries = fs::read_dir(FIXTURES).unwrap().map(Result::unwrap);
    let homes = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("format-"));
    let folders: Vec<_> = homes.map(|entry| entry.path()).collect();
    assert!(!folders.is_empty());
    for fixture in folders {
        let w = World::new();
        w.shell(&format!("cp -R '{}' ~/.ash; chmod -R u+w,go= ~/.ash", fixture.display()));
        let shown: Value = serde_json::from_str(&w.read(".ash/shown.json")).unwrap();
        for (line, then) in shown.as_object().unwrap() {
            assert_holds(&view(&w, line), then, &format!("{}: {line}", fixture.display()));
        }
        w.ash(&["policy", "check", "--", "curl"]).run().stdout.has("deny");
        assert_eq!(w.ash(&["prompts", "render", "greet"]).ok().trim(), "Greet you");

        // No server of the fixture's may be started or called.
        w.write(".ash/config.toml", "");
        w.tool_with(&["-s", "birds"], command(&["ls", "/tmp"]), "ok");
        w.provider.last().text.has("One heron, 日本.").has("You run on ");
        let outside = w.write("elsewhere/notes.txt", "");
        w.tool_with(&["-s", "birds"], command(&["wc", outside.to_str().unwrap()]), "refused");
        w.ask().env("ASH_SESSION_ID", "shell-1").ok();
        w.provider.last().text.has("data:image/gif;base64,R0lGODlh");
        w.ash(&["audit", "verify"]).ok();
    }
}

#[test]
fn a_change_set_of_format_1_is_shown_applied_and_undone() {
    let w = World::new();
    w.shell(&format!(
        "umask 022; echo one > changed; echo two > moved; mkdir -m 700 ~/.ash; cp -R '{FIXTURES}/changes-1' ~/.ash/changes
        chmod -R u=rwX,go=rX ~/.ash/changes; perl -pi -e 's/\\@PROJECT\\@/$ENV{{PWD}}/g' ~/.ash/changes/*/*.json"
    ));
    w.ash(&words("changes show")).ok().has("moved → new/moved").has("+more");
    assert_eq!(w.shell("ash changes apply --yes; cat changed new/*"), "one\nmore\nthree\ntwo\n");
    assert_eq!(w.shell("ash undo --yes; cat *"), "one\ntwo\n");
}

/// The archive has a project and the two sets that 0.2 made of it: an applied commit, and a pending commit with a new
/// branch, a deleted tag and a stash.
#[test]
fn git_sets_of_format_1_are_applied_and_undone_after_gits_housekeeping() {
    const STATE: &str = "git fsck --strict --no-dangling; git log --format=%s; git branch; git tag; git stash list | wc -l; git status -s";
    for housekeeping in ["true", "git repack -qadk; git pack-refs --all; git commit-graph write --reachable"] {
        let w = World::new();
        w.write(".ash/config.toml", "[changes]\nkeep = 'forever'\n");
        w.shell(&format!(
            "tar -xp --no-same-owner -f '{FIXTURES}/changes-1-git.tar' -C ~
            perl -pi -e 's/\\@PROJECT\\@/$ENV{{PWD}}/g' ~/.ash/changes/*/*.json"
        ));
        w.ash(&words("changes show")).ok().has("Third");
        let after = |command: &str| w.shell(&format!("{housekeeping}; ash {command} --yes; {STATE}"));
        assert_eq!(after("changes apply"), "Third\nSecond\nFirst\n  main\n* side/one\n1\n");
        assert_eq!(after("undo"), "Second\nFirst\n* main\nv1\n0\n");
        assert_eq!(after("undo"), "First\n* main\nv1\n0\n");
        assert_eq!(after("changes apply"), "Second\nFirst\n* main\nv1\n0\n");
    }
}

/// What was done to make the two sets of each `changes-N.tar`: the files, an applied turn, and a pending one.
const BEFORE_SETS: &str =
    "umask 022; mkdir -p gone/inner old; echo 1 > gone/inner/file; echo 2 > old/file; seq 9 > code
    echo 3 > doomed; touch -d @1000000000 doomed";
const APPLIED_SET: &str = "rm -r gone; mv old renamed; mkdir -p new/inner; echo 4 > new/inner/file; sed -i 1d code";
const PENDING_SET: &str =
    "rm doomed; mkdir -p later/inner; echo 5 > later/inner/one; echo 6 > later/two; mv renamed again";

#[test]
fn sets_of_each_format_are_listed_divided_applied_and_undone() {
    const FILES: &str = "find . -printf '%p %y %m\\n' | sort; find . -type f -exec cksum {} + | sort";
    for format in [1, 2] {
        let w = World::new();
        w.write(".ash/config.toml", "[changes]\nkeep = 'forever'\n");
        let before = w.shell(&format!("{BEFORE_SETS}; {FILES}"));
        let after = w.shell(&format!("umask 022; {APPLIED_SET}; cp -a . ~/plain; cd ~/plain; {PENDING_SET}; {FILES}"));
        w.shell(&format!(
            "tar -xp --no-same-owner -f '{FIXTURES}/changes-{format}.tar' -C ~/.ash
            perl -pi -e 's/\\@PROJECT\\@/$ENV{{PWD}}/g' ~/.ash/changes/*/*.json"
        ));
        let sets = w.ash(&words("changes list --json")).json();
        assert_eq!([&sets[0]["status"], &sets[1]["status"]], ["pending", "applied"]);
        assert_eq!(sets[0]["summary"], "2 files added, 1 moved, 1 deleted in ~/project");
        w.ash(&words("changes show")).ok().has("renamed/file → again/file").has("+6");
        assert_eq!(w.shell("ash changes apply --yes -- later/two; ls later"), "two\n");
        assert_eq!(w.shell(&format!("ash changes apply --yes; {FILES}")), after, "format {format}");
        assert_eq!(w.shell(&format!("for _ in 1 2 3; do ash undo --yes; done; {FILES}")), before, "format {format}");
    }
}
