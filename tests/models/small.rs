//! Models that have no tool calling of their own, or that write their calls as text.

use serde_json::{Value, json};

use crate::support::{
    openai::{end, text},
    *,
};

const WRITE: &[&str] = &["--grant", "write"];

fn call_as_text(command: &str) -> String {
    json!({"name": "run_shell", "arguments": {"command": command}}).to_string()
}

fn answer(value: impl Into<Value>) -> Step {
    say(&json!({"answer": value.into()}).to_string())
}

fn with_a_template_without_tools() -> World {
    let w = World::new();
    w.provider.on_lookup("/props", document(&json!({"chat_template_caps": {"supports_tools": false}})));
    w
}

fn small() -> World {
    with_a_template_without_tools().with("AI_PROVIDER", "llama.cpp")
}

/// The tools that the reply's schema allows, and then the answer.
fn choices(request: &Request) -> Vec<Value> {
    let schema = &request.body()["response_format"]["json_schema"]["schema"];
    let choice = |choice: &Value| match &choice["properties"]["name"]["const"] {
        Value::Null => choice["properties"].clone(),
        name => name.clone(),
    };
    schema["anyOf"].as_array().unwrap().iter().map(choice).collect()
}

#[test]
fn a_model_without_tools_is_told_of_a_few_and_changes_a_file() {
    let w = small();
    w.provider.script([say(&call_as_text("echo heron | tee a.txt")), answer("Made \"a.txt\".")]);
    let output = w.look(WRITE).json();
    assert_eq!(output["answer"], "Made \"a.txt\".");
    assert_eq!(w.read("project/a.txt"), "heron\n");

    let last = w.provider.last();
    assert!(last.tools().is_empty());
    last.system().has("run_shell").lacks("ash_write_workspace_file");
    last.newest().has("data, not the user's words").has("heron");
    let tools = ["run_shell", "ash_read_project_file", "ash_edit_project_file"].map(Value::from);
    assert_eq!(choices(&last), [&tools[..], &[json!({"answer": {"type": "string"}})]].concat());
    assert_eq!(last.body()["temperature"], 0.2);
    let roles = last.roles();
    assert!(roles[1..].chunks(2).all(|pair| pair[0] == "user" && pair.get(1).is_none_or(|it| it == "assistant")));

    w.ash(&["undo", "--yes"]).ok();
    assert!(!w.project.join("a.txt").exists());
}

#[test]
fn the_user_is_told_if_its_calls_have_changed_nothing() {
    let w = small();
    let told = |command: &str| {
        w.provider.script([say(&call_as_text(command)), answer("Done.")]);
        w.ask().exits(0).stderr.contains("no file was changed")
    };
    assert_eq!([told("touch a"), told("true")], [false, true]);
}

#[test]
fn one_that_is_stuck_is_left_only_an_answer() {
    let w = small();
    for (commands, is_stuck) in [("a b c d", true), ("pwd pwd pwd pwd", true), ("a b pwd c d", false)] {
        w.provider.script(commands.split(' ').map(|command| say(&call_as_text(command))).chain([answer("Done.")]));
        assert_eq!(w.ask().exits(0).stderr.contains("is stuck"), is_stuck, "{commands}");
        assert_eq!(choices(&w.provider.last()).len() == 1, is_stuck, "{commands}");
    }
}

#[test]
fn one_that_is_to_propose_a_command_is_not_shown_how_to_run_it() {
    let w = small();
    w.provider.script([say("```sh\nmv a b\n```")]);
    assert_eq!(w.ash(&words("cmd rename a to b")).ok(), "mv a b\n");
    w.provider.last().text.lacks("run_shell").lacks("response_format");
}

#[test]
fn its_answer_streams_and_the_user_is_told_once() {
    let w = small();
    let gate = Gate::default();
    let reply = raw([text(r#"{"answer": "Sev"#), text(r#"en."}"#), end("stop")]).hold_after(1, &gate);
    w.provider.script([reply, answer("Eight.")]);
    let running = w.ask().start();
    running.await_stdout("Sev");
    gate.open();
    let first = running.exits(0);
    assert_eq!(first.stdout, "Seven.\n");
    first.stderr.has("no tool calling");
    let second = w.ash(&words("--temperature 1 how many")).exits(0);
    assert_eq!(w.provider.last().body()["temperature"], 1.0);
    assert_eq!((&*second.stdout, &*second.stderr), ("Eight.\n", "ash: nothing was run or changed\n"));
}

#[test]
fn a_llama_cpp_server_that_is_not_named_as_one_is_recognised() {
    let w = with_a_template_without_tools();
    w.provider.script([say("I cannot do that.").header("server", "llama.cpp"), answer("Seven."), answer("Eight.")]);
    assert_eq!([w.ask().ok(), w.ask().ok()], ["Seven.\n", "Eight.\n"]);

    let with_tools = World::new();
    with_tools.provider.script([say("Nine.").header("server", "llama.cpp")]);
    assert_eq!((with_tools.ask().ok().as_str(), with_tools.provider.count()), ("Nine.\n", 1));
}

#[test]
fn a_server_that_refuses_tools_and_then_the_schema_still_gets_the_description() {
    let w = World::new();
    w.write("project/a.txt", "heron\n");
    let no_schema = || failure(400, "bad request");
    w.provider.script([
        failure(400, "this model does not support tools"),
        no_schema(),
        say(&format!("```json\n{}\n```", call_as_text("cat a.txt"))),
        no_schema(),
        say("A heron."),
    ]);
    assert_eq!(w.ask().ok(), "A heron.\n");
    w.provider.last().newest().has("heron");
    assert_eq!(w.provider.last().body()["response_format"], Value::Null);

    w.provider.otherwise(failure(400, "this model does not support tools"));
    w.ask().fails(1).has("does not support tools");
}

#[test]
fn the_users_schema_holds_beside_described_tools() {
    let w = small();
    let schema = json!({"type": "object", "required": ["birds"]});
    w.write("project/schema.json", schema.to_string());
    w.provider.script([say(&call_as_text("true")), answer(json!({"birds": 7}))]);
    assert_eq!(w.ash(&words("--schema schema.json how many")).ok(), "{\"birds\":7}\n");
    assert_eq!(choices(&w.provider.last()).pop(), Some(json!({"answer": schema})));
}

#[test]
fn without_a_shell_none_is_described() {
    let w = small().with("ASH_STRICT", "1");
    w.provider.script([say(&call_as_text("touch a")), answer("No.")]);
    assert_eq!(w.look(WRITE).json()["tool_calls"][0]["status"], "refused");
    w.provider.requests()[0].text.has("run_unix_command").has("ash_write_project_file").lacks("run_shell");
}

#[test]
fn a_call_written_as_text_is_under_the_same_policy() {
    let w = World::new();
    w.write("outside.txt", "heron\n");
    let read = json!({"name": "ash_read_project_file", "arguments": {"path": "~/outside.txt"}}).to_string();
    w.tainted(&[], say(&read), "refused").lacks("heron");
    w.tainted(&["--grant", "read-outside"], say(&read), "ok").has("heron");
    w.tool(say(&call_as_text("touch a")), "ok");
    assert!(!w.project.join("a").exists());
}

#[test]
fn a_call_is_only_text_in_an_answer_or_without_tools_or_when_cut_short() {
    let w = World::new();
    let call = call_as_text("touch a");
    for (flags, said) in [(WRITE, format!("{call}\nwould make it.")), (&["--no-tools"], call.clone())] {
        w.provider.script([say(&said)]);
        let output = w.look(flags).json();
        assert_eq!((&output["answer"], &output["tool_calls"]), (&json!(said), &json!([])));
    }
    w.provider.script([raw([text(&call), end("length")])]);
    assert_eq!(w.look(WRITE).exits(3).json()["tool_calls"], json!([]));
}

#[test]
fn a_broken_call_is_asked_for_again() {
    let w = World::new();
    w.provider.script([say("<tool_call>{name: run_shell}</tool_call>")]);
    let output = w.ask().exits(0);
    assert_eq!(output.stdout, format!("{ANSWER}\n"));
    output.stderr.has("malformed tool call");
}
