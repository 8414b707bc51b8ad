//! A reply that is nothing but a call, written as text.

use super::*;

in_every_format!(it_is_run_and_goes_back_as_a_call);

fn it_is_run_and_goes_back_as_a_call(w: &World, _: Format) {
    let call = r#"{"name": "run_unix_command", "arguments": {"command": "echo", "args": ["heron"]}}"#;
    w.provider.script([say_chunks(&["<tool", "_call>", call, "</tool_call>"]).signed()]);
    let run = w.look(&[]).json();
    assert_eq!([&run["answer"], &run["tool_calls"][0]["call"]], [ANSWER, "echo heron"]);
    w.provider.last().text.has("heron").lacks("<tool_call>");
}
