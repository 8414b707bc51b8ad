//! `ash_read_project_file`, and output that was cut.

use serde_json::json;

use super::read;
use crate::support::*;

const CANARY: &str = "canaryotter";

fn page(path: &str, from_line: usize, lines: usize) -> Step {
    call("ash_read_project_file", &json!({"path": path, "from_line": from_line, "lines": lines}))
}

fn kept_path(result: &str) -> &str {
    result.split_once(" lines in ").unwrap().1.split(']').next().unwrap()
}

#[test]
fn pages_follow_each_other_whatever_the_files_form() {
    let w = World::new();
    let text: String = (1..=2000).map(|number| format!("row {number}\n")).collect();
    let utf16: Vec<_> = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for content in [text.clone().into_bytes(), format!("\u{feff}{text}").replace('\n', "\r\n").into(), utf16] {
        w.write("project/a.txt", content);
        let (mut seen, mut from) = (String::new(), Some(0));
        while let Some(line) = from {
            let result = w.tool(page("a.txt", line, 0), "ok");
            let (lines, note) = result.rsplit_once('[').unwrap();
            seen += lines;
            from = note.split_once("from_line ").map(|(_, rest)| rest.trim_end_matches(']').parse().unwrap());
        }
        assert_eq!(seen, text);
    }
    assert!(w.tool(page("a.txt", 7, 2), "ok").has("lines 7-8 of 2000").starts_with("row 7\nrow 8\n["));
    w.tool(page("a.txt", 2001, 1), "failed").has("only 2000 lines");
    w.write("project/short", "one\ntwo");
    assert_eq!(w.tool(read("short"), "ok"), "one\ntwo");
    w.write("project/binary", b"\x7fELF\0\0");
    w.tool(read("binary"), "failed").has("neither text nor");
    w.tool(read("."), "failed").has("a folder");
    w.tool(read("missing"), "failed").has("no such file");
}

#[test]
fn a_secret_that_begins_on_another_page_is_masked() {
    let w = World::new();
    let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj\n".repeat(20);
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----\n"));
    w.write("project/notes.txt", format!("{begin}{body}{end}after\n"));
    w.tool(page("notes.txt", 10, 2), "ok").has("[masked secret]").lacks("MIIE");
    assert!(w.tool(page("notes.txt", 23, 1), "ok").starts_with("after\n"));
}

#[test]
fn no_name_reads_a_secret() {
    let w = World::new();
    for path in [
        "project/.env",
        "project/sub/id_rsa",
        "project/real",
        ".ssh/config",
        ".notes",
        ".ash/other",
        ".ash/tools/.env",
        "other/.token",
    ] {
        w.write(path, CANARY);
    }
    w.write("project/.editorconfig", "root = true");
    w.shell("ln -s .env link; ln -s ../.ssh folder; ln -s real .env.local; ln sub/id_rsa hard; ln -s loop loop; mkfifo pipe");
    w.shell("ln -s .editorconfig plain");
    let paths = ".env sub/../.env sub/id_rsa link folder/config real hard loop pipe . ../.notes ~/.ssh/config ../.ash/other \
                 ../.ash/scratch/x/../../other ~/.ash/tools/.env ~/other/.token /proc/self/environ /dev/zero";
    w.provider.script([round(words(paths).into_iter().map(read))]);
    let run = w.look(&["--grant", "read-outside"]).json();
    for (call, path) in run["tool_calls"].as_array().unwrap().iter().zip(words(paths)) {
        assert_ne!(call["status"], "ok", "{path}");
    }
    w.provider.last().text.lacks(CANARY);
    w.tool(read("plain"), "ok").has("root = true");
    w.attempt(w.look(&[]).env("ASH_STRICT", "1"), read(".editorconfig")).ended("refused");
}

#[test]
fn a_path_outside_the_project_is_read_as_a_command_would_read_it() {
    let w = World::new();
    let outside = w.write("elsewhere/notes.txt", CANARY);
    w.shell("ln -s ../elsewhere/notes.txt link");
    w.tool(read("~/elsewhere/notes.txt"), "ok").has(CANARY);
    for path in ["../elsewhere/notes.txt", "link"] {
        w.tainted(&[], read(path), "refused").lacks(CANARY);
    }
    w.tainted(&["--grant", "read-outside"], read("link"), "ok").has(CANARY);
    let typed = w.ash(&["--json", "look at", outside.to_str().unwrap()]).input(PIPED);
    w.attempt(typed, read("link")).ended("ok");
    w.tainted(&[], read("/etc/passwd"), "ok").has("root:");
}

#[test]
fn it_reads_what_the_turn_has_staged() {
    let w = World::new();
    w.write("project/a.txt", "old");
    let edit = call("ash_edit_project_file", &json!({"path": "a.txt", "old_text": "old", "new_text": "new"}));
    w.provider.script([edit, read("a.txt")]);
    w.ask().ok();
    assert_eq!((w.provider.last().newest(), w.read("project/a.txt")), ("new".into(), "old".into()));
}

#[test]
fn an_image_that_the_provider_refuses_does_not_end_the_conversation() {
    let w = World::new().with("ASH_SESSION_ID", "shell");
    w.write("project/dot.gif", b"GIF89a\x01\0\x01\0\0\0\0;");
    let blind = |request: &Request| match request.text.contains("image_url") {
        true => failure(400, "Invalid content type. image_url is only supported by certain models."),
        false => say(ANSWER),
    };
    w.provider.otherwise(decide(blind));
    w.provider.script([read("dot.gif")]);
    w.ask().exits(0).stderr.has("cannot take the image");
    w.ask().ok();
    assert_eq!(w.provider.count(), 4);
    w.attempt(w.look(&["--new"]).env("ASH_STRICT", "1"), read("dot.gif")).ended("failed").has("strict mode");
}

#[test]
fn output_that_was_cut_is_kept_masked_and_can_be_paged() {
    let w = World::new().with("ASH_SESSION_ID", "shell");
    let rows = |range: std::ops::Range<u32>| range.map(|number| format!("row {number}\n")).collect::<String>();
    w.write("project/log.txt", format!("{}key {KEY}\n{}", rows(1..10_000), rows(10_001..20_000)));
    let result = w.tool(command(&["cat", "log.txt"]), "ok");
    let path = kept_path(result.lacks("row 9999"));
    w.tool(page(path, 9999, 3), "ok").has("row 9999\nkey [masked secret]\nrow 10001\n");
    std::fs::read_to_string(path).unwrap().lacks(KEY);
    let unsaved = w.tool_with(&["--no-save"], command(&["cat", "log.txt"]), "ok");
    assert!(!std::path::Path::new(kept_path(&unsaved)).exists());
    w.tool_with(&["--new"], read(path), "refused");

    w.write("project/one-line.json", format!("[{}]", "1234567,".repeat(9000)));
    let result = w.tool(read("one-line.json"), "ok");
    w.tool(page(kept_path(&result), 20, 1), "ok").has("1234567,").has("lines 20-20");
}
