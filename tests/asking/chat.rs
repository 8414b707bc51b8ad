//! `ash chat`, on a terminal.

use serde_json::json;

use crate::support::*;

struct Chat<'a> {
    terminal: Terminal<'a>,
    prompts: std::cell::Cell<usize>,
}

impl<'a> Chat<'a> {
    fn start(w: &'a World) -> Self {
        let terminal = Terminal::start(w, "bash");
        terminal.type_line("ash chat; echo left-$?");
        let chat = Self { terminal, prompts: 0.into() };
        chat.next_prompt();
        chat
    }

    #[track_caller]
    fn next_prompt(&self) -> String {
        self.prompts.set(self.prompts.get() + 1);
        self.terminal.expect_times("›", self.prompts.get())
    }

    /// Returns what the entry printed.
    #[track_caller]
    fn enter(&self, entry: &str) -> String {
        self.terminal.type_line(entry);
        self.next_prompt().rsplit('›').nth(1).unwrap().into()
    }
}

#[test]
fn it_remembers_and_ctrl_c_ends_only_the_turn() {
    let (w, gate) = (World::new(), Gate::default());
    w.provider.script([say("noted"), say_chunks(&["thinking\n", "more"]).hold_after(1, &gate), say("still here")]);
    let chat = Chat::start(&w);
    chat.enter("apples").has("noted");
    chat.terminal.type_line("pears");
    chat.terminal.expect("thinking");
    chat.terminal.keys(&["C-c"]);
    chat.next_prompt();
    chat.enter("plums").has("still here");
    assert_eq!(w.provider.last().texts("user"), ["apples", "pears", "plums"]);
    chat.terminal.keys(&["Up"]);
    chat.terminal.expect_times("› plums", 2);
    chat.terminal.keys(&["C-u", "C-d"]);
    chat.terminal.expect("left-0");
}

#[test]
fn commands_and_slips_are_not_sent_but_paths_are() {
    let w = World::new();
    let chat = Chat::start(&w);
    chat.enter(" /HELP ")
        .has("/model")
        .has("/retry")
        .has("/undo")
        .has("/usage")
        .has("/attach")
        .has("/copy")
        .has("!COMMAND");
    chat.enter("/modle x").has("Did you mean /model?");
    for slip in ["/", "/é", "/nothing at all"] {
        chat.enter(slip).has("/help lists them");
    }
    chat.enter("/new idea").has("takes nothing");
    chat.enter("/retry").has("no question");
    chat.enter("/copy").has("no answer");
    chat.enter("/usage").has("nothing has been asked");
    chat.enter("/attach gone.txt").has("cannot read gone.txt");
    chat.enter("/attach ~").has("not an ordinary file");
    assert_eq!(w.provider.count(), 0);
    for question in ["/etc/hosts is what?", "/tmp is full"] {
        chat.enter(question);
        assert_eq!(w.provider.last().newest(), question);
    }
}

#[test]
fn a_retry_takes_the_place_of_the_answer_and_the_history_keeps_both() {
    let w = World::new();
    w.write("project/my notes.txt", "herons wade");
    w.provider.script([say("hello"), say("first try"), say("second try"), say("third try")]);
    let chat = Chat::start(&w);
    chat.enter("hi");
    chat.enter("/attach 'my notes.txt'");
    chat.enter("sum it up");
    let original = w.provider.last().messages();
    w.provider.last().newest().has("herons wade");
    chat.enter("/model other");
    for _ in 0..2 {
        chat.enter("/retry");
        assert_eq!(
            (w.provider.last().messages(), &w.provider.last().body()["model"]),
            (original.clone(), &json!("other"))
        );
    }
    // One that fails leaves the answer that it was to replace.
    w.provider.script([failure(400, "no such model")]);
    chat.enter("/retry").has("no such model");
    chat.enter("and then?");
    assert_eq!(w.provider.last().texts("assistant"), ["hello", "third try"]);
    assert_eq!(w.provider.last().newest(), "and then?");
    let id = w.conversations()[0]["id"].as_str().unwrap().to_owned();
    w.ash(&["history", "show", &id]).ok().has("first try").has("second try");
    chat.enter("/usage").has("Last answer: 100 tokens in").has("This chat:   500 tokens in (0 cached), 100 out");
}

#[test]
fn changes_are_undone_and_a_retry_knows_of_them() {
    let w = World::new();
    w.provider.script([shell("touch made"), say("I made it")]);
    let chat = Chat::start(&w);
    for (entry, question, exists) in [("make a file", "Apply?", true), ("/undo", "Take back set", false)] {
        chat.terminal.type_line(entry);
        chat.terminal.expect(question);
        chat.enter("y");
        assert_eq!(w.project.join("made").exists(), exists);
    }
    chat.enter("/retry");
    let request = w.provider.last();
    request.assert_calls_are_paired();
    request.body().to_string().has("touch made").has("undone by the user").lacks("I made it");
}

#[test]
fn a_shell_command_runs_unsent_and_its_failure_is_known() {
    let w = World::new();
    let chat = Chat::start(&w);
    chat.enter("!echo pri''vate; touch made").has("private");
    chat.terminal.type_line("!echo be''gun; sleep 100");
    chat.terminal.expect("begun");
    chat.terminal.keys(&["C-c"]);
    chat.next_prompt();
    chat.enter("!ls /gone").has("exit 2");
    assert!(w.project.join("made").exists() && w.provider.count() == 0);
    chat.enter("why did that fail?");
    w.provider.last().newest().has("Command: ls /gone").has("No such file").lacks("private");
    for (command, question) in [("!ls /hunter2", "how big is the moon"), (" !ls /hunter3", "what is the error?")] {
        chat.enter(command);
        chat.enter(question);
        assert_eq!(w.provider.last().newest(), question);
    }
    w.read(".ash/chat_history").lacks("hunter");
}

#[test]
fn the_answer_is_copied_without_control_sequences() {
    let w = World::new().with("WAYLAND_DISPLAY", "none");
    w.write_script("bin/wl-copy", "cat >~/clipboard");
    w.provider.script([say("use **ls**\x1b[201~ here")]);
    let chat = Chat::start(&w);
    chat.enter("hi");
    chat.enter("/copy").has("wl-copy");
    assert_eq!(w.read("clipboard"), "use **ls** here");
    w.write_script("bin/wl-copy", "exit 1");
    chat.enter("/copy").has("tmux");
    chat.enter("!tmux show-buffer").has("use **ls** here");
}

#[test]
fn tab_completes_commands_models_and_paths() {
    let w = World::new();
    w.write("field notes.txt", "herons wade");
    w.provider.on_lookup("/v1/models", document(&json!({"data": [{"id": "test-model"}, {"id": "larger"}]})));
    let chat = Chat::start(&w);
    chat.terminal.keys(&["/mo", "Tab", "la", "Tab"]);
    chat.terminal.expect("/model larger");
    chat.enter("");
    chat.terminal.keys(&["/at", "Tab", "~/fie", "Tab"]);
    chat.terminal.expect(r"/attach ~/field\ notes.txt");
    chat.enter("");
    chat.enter("hi");
    w.provider.last().newest().has("herons wade");
    assert_eq!(w.provider.last().body()["model"], "larger");
    chat.enter("/model").has("go to larger").has("test-model");
}
