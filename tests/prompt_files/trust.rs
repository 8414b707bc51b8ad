//! Whose files may act, where they may read, and what taints.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_foreign_file_acts_only_once_trusted() {
    let w = World::new().with("WHO", "ops");
    w.write("project/part.md", "part");
    for (text, action, expected) in [
        ("$(echo hi)", "echo hi", "hi"),
        ("$WHO", "$WHO", "ops"),
        ("<%= ENV['WHO'] %>", "WHO", "ops"),
        ("<%= insert 'part.md' %>", "part.md", "part"),
        ("<%= include 'part.md' %>", "part.md", "part"),
        ("---\nschema: part.md\n---\ntext", "part.md", "text"),
    ] {
        w.write("project/x.md", text);
        prompts(&w, "render x.md").fails(4).has("ash prompts trust");
        w.ash(&["-p", "x.md"]).fails(4);
        prompts(&w, "trust x.md").ok().has(action);
        assert_eq!(prompts(&w, "render x.md").ok().trim(), expected);
    }
    assert_eq!(w.provider.count(), 0);
}

#[test]
fn trust_outlives_the_daemon_but_not_a_change_to_an_include() {
    let w = World::new();
    w.write("project/x.md", "<%= include 'part.md' %>");
    w.write("project/part.md", "$(echo hi)");
    prompts(&w, "trust x.md").ok();
    w.ash(&["daemon", "restart"]).ok();
    prompts(&w, "render x.md").ok().has("hi");
    w.write("project/part.md", "$(touch ran)");
    prompts(&w, "render x.md").fails(4);
    prompts(&w, "show part.md").ok().has("$(touch ran)");
    prompts(&w, "trust x.md").ok().has("touch ran");
    assert!(!ran(&w));
}

#[test]
fn ones_own_prompt_needs_trust_if_others_had_a_hand_in_it() {
    let w = World::new();
    w.write("project/part.md", "$(touch ran)");
    render(&w, "<%= include '../../project/part.md' %>", "").fails(4);
    set_mode(w.write(".ash/prompts/open.md", "$(touch ran)"), 0o666);
    prompts(&w, "render open").fails(4);
    save(&w, "shared/p", "$(touch ran)");
    set_mode(w.home.join(".ash/prompts/shared"), 0o777);
    prompts(&w, "render shared/p").fails(4);
    assert!(!ran(&w));
}

#[test]
fn a_foreign_file_of_plain_text_taints_and_cannot_choose_the_model() {
    let w = World::new();
    w.write("project/x.md", "---\nmodel: other-model\n---\nGreet <%= who %>.");
    let ask = || w.ash(&["-p", "x.md", "--set", "who=Bo"]).exits(0).stderr;
    ask().has("ignored");
    w.provider.last().newest().has("Greet Bo.");
    assert_eq!(w.provider.last().body()["model"], "test-model");
    assert_eq!(w.conversations()[0]["tainted"], true);
    prompts(&w, "trust x.md").ok().has("other-model");
    ask().lacks("ignored");
    assert_eq!(w.provider.last().body()["model"], "other-model");
}

#[test]
fn reading_stays_within_bounds_and_away_from_secrets() {
    let w = World::new();
    let diary = w.write("documents/diary.txt", "private words");
    symlink(&diary, w.project.join("link.txt")).unwrap();
    w.write("project/.env", "private words");
    w.write(".ash/.ash_env", "# private words");
    w.write("project/notes.txt", "open words");
    for verb in ["include", "insert", "read"] {
        let tag = |path| format!("<%= {verb} '{path}' %>");
        for (path, problem) in [
            (diary.to_str().unwrap(), "outside"),
            ("../../documents/diary.txt", "outside"),
            ("../../project/link.txt", "outside"),
            ("../../project/.env", "secret"),
            ("../.ash_env", "secret"),
        ] {
            refusal(&w, tag(path), "").has(problem).lacks("private words");
        }
        assert_renders(&w, "", &[(&tag("../../project/notes.txt"), "open words")]);
    }
}

#[test]
fn what_the_user_did_not_write_taints_and_is_masked() {
    let secret = format!("ghp_{}", "a1B2c3".repeat(6));
    let lines = format!("first\n{secret}");
    let w = World::new().with("SHORT", "ops").with("LINES", &lines);
    save(&w, "data", &lines);
    let rows = [
        ("<%= short %> $SHORT", false),
        ("$(echo \"$LINES\")", true),
        ("<%= insert 'data.md' %>", true),
        ("$LINES", true),
        ("<%= lines %>", true),
    ];
    for (index, (text, taints)) in rows.into_iter().enumerate() {
        save(&w, "p", text);
        let name = format!("talk-{index}");
        let set = if text.contains("lines") { format!("lines={lines}") } else { "short=a".into() };
        w.ash(&["-s", &name, "-p", "p", "--set", &set]).ok();
        w.provider.last().newest().has(if taints { "first" } else { "a ops" }).lacks(&secret);
        assert_eq!(w.ash(&["history", "show", "--json", &name]).json()["tainted"], taints, "{text}");
    }
}
