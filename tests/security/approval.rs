//! Asking the user, on a real terminal.

use serde_json::json;

use crate::support::*;

const PROMPT: &str = "[y/N/a]";

fn with_site() -> (World, Provider) {
    (World::new().with("ASH_ALLOW", "curl,ls,sed"), Provider::start())
}

fn fetch(site: &Provider, page: &str) -> Step {
    command(&["curl", "-s", &format!("{}/{page}", site.origin())])
}

fn pages(site: &Provider) -> Vec<String> {
    site.requests().into_iter().map(|request| request.path).collect()
}

/// Asks under a pipe, whose text says yes, and waits for the prompt.
fn asked(w: &World) -> Terminal<'_> {
    let terminal = Terminal::start(w, "bash");
    terminal.type_line("echo y | ash -s talk check this; echo status=$?");
    terminal.expect(PROMPT);
    terminal
}

fn always_allow_fetching(w: &World, site: &Provider) {
    w.provider.script([fetch(site, "one")]);
    let terminal = asked(w);
    terminal.type_line("a");
    terminal.expect("status=0");
}

#[test]
fn only_a_yes_on_the_terminal_runs_the_call() {
    for (answer, decision) in [("y", "approved"), ("n", "declined"), ("", "declined")] {
        let (w, site) = with_site();
        w.provider.script([fetch(&site, "page")]);
        let terminal = asked(&w);
        terminal.screen().has(&format!("curl -s {}/page", site.origin())).has("network");
        assert_eq!(site.count(), 0);
        terminal.type_line(answer);
        terminal.expect("status=0").has(ANSWER);
        assert_eq!(site.count(), usize::from(answer == "y"));
        assert_eq!(w.decisions(), [decision]);
    }
}

#[test]
fn each_call_of_a_round_gets_its_own_answer() {
    let (w, site) = with_site();
    w.provider.script([round([fetch(&site, "one"), fetch(&site, "two")])]);
    let terminal = asked(&w);
    terminal.type_line("y");
    terminal.expect_times(PROMPT, 2).has("/two");
    terminal.type_line("n");
    terminal.expect("status=0");
    assert_eq!(pages(&site), ["/one"]);
}

#[test]
fn always_covers_that_program_and_effect_in_that_conversation() {
    let (mut w, site) = with_site();
    w.provider.script([fetch(&site, "one"), fetch(&site, "two")]);
    let terminal = asked(&w);
    terminal.type_line("a");
    assert_eq!(terminal.expect("status=0").matches(PROMPT).count(), 1);
    drop(terminal);
    assert_eq!(w.decisions()[0], "approved-always");

    w.tool_with(&["-s", "talk"], fetch(&site, "three"), "ok");
    w.tainted(&["-s", "other"], fetch(&site, "four"), "refused");
    w.set("ASH_ALLOW", "wget");
    w.write_script("bin/wget", "echo fetched");
    w.tool_with(&["-s", "talk"], command(&["wget", &site.origin()]), "refused");
    assert_eq!(pages(&site), ["/one", "/two", "/three"]);
}

#[test]
fn always_passes_neither_to_another_project_nor_to_a_job() {
    let (w, site) = with_site();
    w.write("project/src/a.txt", "");
    w.commit(".");
    always_allow_fetching(&w, &site);
    w.write("other/a.txt", "");
    for (folder, status) in [("other", "refused"), ("", "refused"), ("project/src", "ok")] {
        w.attempt(w.look(&["-s", "talk"]).cwd(w.home.join(folder)), fetch(&site, "two")).ended(status);
    }
    let job = w.ash(&words("jobs add --every 1000h -s talk check this")).ok();
    w.provider.script([fetch(&site, "three")]);
    w.ash(&["jobs", "run", job.trim()]).ok();
    until("the job has run", || w.status()["runs"] == 0);
    assert_eq!(w.decisions().pop().unwrap(), "unattended");
    assert_eq!(pages(&site), ["/one", "/two"]);
}

#[test]
fn a_repository_of_dotfiles_does_not_spread_always_over_the_home() {
    let (w, site) = with_site();
    w.write("other/a.txt", "");
    w.shell("git init -q ~");
    always_allow_fetching(&w, &site);
    for (folder, status) in [("other", "refused"), ("", "refused"), ("project", "ok")] {
        w.attempt(w.look(&["-s", "talk"]).cwd(w.home.join(folder)), fetch(&site, "two")).ended(status);
    }
}

#[test]
fn a_job_change_that_would_be_refused_is_not_asked_about() {
    let w = World::new();
    let elsewhere = w.write("other/a.txt", "");
    let job = w.ash(&words("jobs add --every 1000h check this")).cwd(elsewhere.parent().unwrap()).ok();
    let manage = |arguments| call("manage_recurring_jobs", &arguments);
    w.provider.script([round([
        manage(json!({"action": "modify", "id": job.trim(), "prompt": "sing"})),
        manage(json!({"action": "modify", "id": job.trim(), "cron": "* * * * *"})),
        manage(json!({"action": "cancel", "id": "nothing"})),
        call("schedule_future_prompt", &json!({"prompt": "sing", "when": "whenever"})),
        call("schedule_recurring_prompt", &json!({"prompt": " ", "cron": "@daily"})),
    ])]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("echo y | ash check this; echo status=$?");
    terminal.expect("status=0").lacks(PROMPT).has("another project").has("15 minutes").has("not a time");
    assert_eq!(w.decisions(), ["refused"; 5]);
}

#[test]
fn an_interrupt_at_the_prompt_runs_nothing() {
    let (w, site) = with_site();
    w.provider.script([fetch(&site, "page")]);
    let terminal = asked(&w);
    terminal.keys(&["C-c"]);
    until("the turn is stored", || w.conversations().len() == 1 && w.finishes("talk").len() == 1);
    assert_eq!(w.finishes("talk"), ["interrupted"]);
    assert_eq!((site.count(), w.provider.count()), (0, 1));
}

#[test]
fn a_yes_typed_before_the_prompt_does_not_answer_it() {
    let (w, site) = with_site();
    let gate = Gate::default();
    w.provider.script([fetch(&site, "page").hold_after(0, &gate)]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("echo data | ash check this; echo status=$?");
    until("the question is sent", || w.provider.count() == 1);
    terminal.type_line("y");
    terminal.expect("\ny");
    gate.open();
    terminal.expect(PROMPT);
    terminal.type_line("n");
    terminal.expect("status=0");
    assert_eq!(site.count(), 0);
}

#[test]
fn the_prompt_shows_the_whole_call_with_its_escapes_made_visible() {
    let (w, site) = with_site();
    let long = format!("{}the-end", "x".repeat(600));
    w.provider.script([command(&["curl", &site.origin(), "-A", "seen\x1b[2K\x1b[1G\u{202e}", "-d", &long])]);
    asked(&w).screen().has(&site.origin()).has("seen").has("[2K").has(&long).lacks("\u{202e}");
}

#[test]
fn the_prompt_stays_out_of_redirected_output() {
    let (w, site) = with_site();
    w.provider.script([fetch(&site, "page")]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("echo data | ash check this >out 2>err; echo status=$?");
    terminal.expect(PROMPT);
    terminal.type_line("y");
    terminal.expect("status=0");
    assert_eq!(w.read("project/out"), format!("{ANSWER}\n"));
    w.read("project/err").lacks(PROMPT);
}

fn note(content: &str) -> Step {
    call("ash_write_workspace_file", &json!({"path": "notes.txt", "content": content, "purpose": "birds"}))
}

#[test]
fn a_note_shows_its_diff_and_waits() {
    let w = World::new();
    w.write(".ash/workspace/notes.txt", "title\none heron\n");
    w.provider.script([note("title\ntwo heron\n")]);
    let terminal = asked(&w);
    terminal.screen().has("notes.txt").has("-one heron").has("+two heron");
    assert_eq!(w.read(".ash/workspace/notes.txt"), "title\none heron\n");
    terminal.type_line("y");
    terminal.expect("status=0");
    assert_eq!(w.read(".ash/workspace/notes.txt"), "title\ntwo heron\n");
}

#[test]
fn an_approved_note_does_not_overwrite_what_changed_meanwhile() {
    let w = World::new();
    w.write(".ash/workspace/notes.txt", "one heron\n");
    w.provider.script([note("two herons\n")]);
    let terminal = asked(&w);
    w.write(".ash/workspace/notes.txt", "saved from an editor\n");
    terminal.type_line("y");
    terminal.expect("status=0");
    assert_eq!(w.read(".ash/workspace/notes.txt"), "saved from an editor\n");
}

#[test]
fn with_no_sandbox_the_user_can_approve_a_process() {
    let w = World::new();
    w.write("project/notes.txt", "");
    w.write(".ash/config.toml", "[sandbox]\nmax_abi = 0\n");
    w.provider.script([command(&["ls"])]);
    let terminal = asked(&w);
    terminal.screen().has("sandbox");
    terminal.type_line("y");
    terminal.expect("status=0");
    w.provider.last().newest().has("notes.txt");
}
