//! What an effect needs when there is no terminal to ask on, and what a grant then opens.

use serde_json::json;

use crate::support::*;

const DIARY: &str = "saw a bittern";

fn with_diary() -> (World, String) {
    let w = World::new();
    let path = w.write("documents/diary.txt", DIARY).display().to_string();
    (w, path)
}

#[test]
fn a_refusal_names_the_grant_that_lifts_it() {
    let (w, site) = (World::new().with("ASH_ALLOW", "curl"), Provider::start());
    let fetch = || command(&["curl", "-s", &site.origin()]);
    let attempt = w.attempt(w.look(&[]).input(PIPED), fetch());
    attempt.stderr.has("--grant network");
    attempt.ended("refused").has("network");
    assert_eq!(site.count(), 0);
    w.tainted(&["--grant", "persist,network"], fetch(), "ok").has(ANSWER);
    assert_eq!(w.decisions(), ["unattended", "granted"]);
}

#[test]
fn an_unknown_grant_is_a_usage_error() {
    World::new().look(&["--grant", "everything"]).exits(2).stderr.has("everything").has("network");
}

#[test]
fn names_and_sizes_may_be_read_anywhere() {
    let (w, _) = with_diary();
    for program in [["ls", "-l"], ["du", "-a"]] {
        w.tainted(&[], command(&[program[0], program[1], "../documents"]), "ok").has("diary.txt");
    }
}

#[test]
fn a_path_that_the_user_typed_counts_as_the_project() {
    let (w, diary) = with_diary();
    let read = |words: &str| w.attempt(w.ash(&["--json", words]).input(PIPED), command(&["cat", &diary]));
    for words in [&format!("summarise {diary} please"), "what is in ~/documents", "look at ../documents"] {
        read(words).ended("ok").has(DIARY);
    }
    for words in ["look under / please", "look under ~ please", &format!("look at x{diary}")] {
        read(words).ended("refused");
    }
}

#[test]
fn a_path_in_untrusted_text_does_not() {
    let (w, diary) = with_diary();
    for run in [w.look(&[]).input(diary.clone()), w.ash(&["--json", &format!("explain\n{diary}")])] {
        w.attempt(run, command(&["cat", &diary])).ended("refused");
    }
}

#[test]
fn more_folders_can_count_as_the_project() {
    let (w, diary) = with_diary();
    w.tainted(&[], command(&["cat", &diary]), "refused");
    w.write(".ash/config.toml", format!("[sandbox]\nread = [{:?}]\n", w.home.join("documents")));
    w.tainted(&[], command(&["cat", &diary]), "ok").has(DIARY);
}

#[test]
fn a_dotfile_can_be_made_visible_but_a_secret_cannot() {
    let w = World::new();
    w.write("project/.notes", DIARY);
    w.write("project/.env", DIARY);
    w.write(".ash/config.toml", "[sandbox]\nvisible = [\".notes\", \".env\"]\n");
    w.tool(command(&["cat", ".notes"]), "ok").has(DIARY);
    w.tool(command(&["cat", ".env"]), "refused").lacks(DIARY);
}

#[test]
fn an_effect_can_be_declared_for_a_program() {
    let (w, site) = (World::new().with("ASH_ALLOW", "fetch-it"), Provider::start());
    w.write_script("bin/fetch-it", &format!("curl -s {}", site.origin()));
    w.tool(command(&["fetch-it"]), "failed");
    w.write(".ash/config.toml", "[commands.fetch-it]\neffects = [\"network\"]\n");
    w.tool(command(&["fetch-it"]), "refused");
    assert_eq!(site.count(), 0);
    w.tool_with(&["--grant", "network"], command(&["fetch-it"]), "ok");
    assert_eq!(site.count(), 1);
}

#[test]
fn writing_waits_for_a_review_even_when_clean_and_keeps_the_mode() {
    let w = World::new();
    let file = w.write("project/src/notes.txt", "one heron");
    set_mode(&file, 0o754);
    w.commit("src");
    let edit = || command(&["sed", "-i", "s/one/two/", "src/notes.txt"]);
    w.tool(edit(), "ok");
    assert_eq!(w.read("project/src/notes.txt"), "one heron");
    w.tool_with(&["--grant", "write"], edit(), "ok");
    assert_eq!((&*w.read("project/src/notes.txt"), mode(file)), ("two heron", 0o754));
}

#[test]
fn what_no_grant_can_allow_is_refused_with_advice() {
    let w = World::new();
    w.write_script("bin/systemctl", "echo running");
    for line in ["sudo ls", "kill 1", "systemctl status cron"] {
        w.tool_with(&["--grant", "write,network"], command(&words(line)), "refused").has("user");
    }
}

#[test]
fn with_no_sandbox_every_process_asks_and_no_grant_answers() {
    let w = World::new();
    w.write(".ash/config.toml", "[sandbox]\nmax_abi = 0\n");
    for step in [command(&["ls"]), pipeline("ls | wc -l"), python("print(1)")] {
        w.tool_with(&["--grant", "read-outside,network,persist,write"], step, "refused").has("sandbox");
    }
    assert_eq!(w.decisions(), ["unattended"; 3]);
    w.tool(call("ash_write_scratch_file", &json!({"path": "plan.txt", "content": "no process"})), "ok");
}

#[test]
fn with_the_sandbox_off_commands_run_but_expressions_do_not() {
    let w = World::new();
    w.write("project/notes.txt", "herons");
    w.write(".ash/config.toml", "[sandbox]\nmode = \"off\"\n");
    w.tool(command(&["grep", "-E", "herons", "notes.txt"]), "ok");
    w.tool(command(&["grep", "-E", "herons|egrets", "notes.txt"]), "refused");
}

#[test]
fn a_process_holds_no_capabilities_and_can_gain_none() {
    let result = World::new().tool(command(&["cat", "/proc/self/status"]), "ok");
    result.has("CapEff:\t0000000000000000").has("CapPrm:\t0000000000000000").has("NoNewPrivs:\t1");
}
