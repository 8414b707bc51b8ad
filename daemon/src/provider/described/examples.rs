//! Worked examples. A small model follows these far better than any rule. `scripts/score-model --tuning` tests a change.

use serde_json::{Value, json};

use super::tools::{EDIT, READ, SHELL};
use crate::{
    domain::{Assistant, Message, ToolCall, ToolSpec, User},
    provider::reading::Wrapping,
};

/// Those that call no other tool. Their answers are words, so there are none beside a schema.
pub fn using(tools: &[&ToolSpec], wrapping: Wrapping) -> Vec<Message> {
    let is_offered = |call: &ToolCall| tools.iter().any(|tool| tool.name == call.name);
    let fits = |example: &Example| wrapping == Wrapping::Text && example.calls.iter().all(|(call, _)| is_offered(call));
    all().into_iter().filter(fits).flat_map(Example::into_messages).collect()
}

struct Example {
    question: &'static str,
    /// Each with its result.
    calls: Vec<(ToolCall, Result<&'static str, &'static str>)>,
    answer: &'static str,
}

/// The last ones weigh most. If those read first, a model reads a file that it was only to copy.
fn all() -> Vec<Example> {
    const SILENT: &str = "[no output]";
    const NO_FOLDER: &str = "[stderr]\nbash: docs/hi.txt: No such file or directory\n[exit 1]";
    let example = |question, calls, answer| Example { question, calls, answer };
    vec![
        example("what is a symlink?", vec![], "A file that points to another path."),
        example(
            "how much disk space is free?",
            vec![(shell("df -h ."), Ok("Size  Used Avail\n 50G   38G   12G"))],
            "12 GB.",
        ),
        example(
            "the title in style.css should be red",
            vec![
                (read("style.css"), Ok("h1 {\n  color: blue;\n}")),
                (edit("style.css", "color: blue;", "color: red;"), Ok("Staged 21 bytes to style.css")),
            ],
            "The title is red now.",
        ),
        example(
            "put 'hello' in a new file docs/hi.txt",
            vec![
                (shell("echo 'hello' > docs/hi.txt"), Err(NO_FOLDER)),
                (shell("mkdir -p docs && echo 'hello' > docs/hi.txt"), Ok(SILENT)),
            ],
            "Created docs/hi.txt.",
        ),
        example(
            "fix the bug in util.rb",
            vec![
                (read("util.rb"), Ok("def is_even(n)\n  n % 2 == 1\nend")),
                (edit("util.rb", "n % 2 == 1", "n % 2 == 0"), Ok("Staged 32 bytes to util.rb")),
            ],
            "is_even now compares with 0.",
        ),
        example(
            "change all http to https in links.html",
            vec![(shell("sed -i 's/http:/https:/g' links.html"), Ok(SILENT))],
            "Changed http to https in links.html.",
        ),
        example(
            "rename draft.txt to final.txt",
            vec![(shell("mv draft.txt final.txt"), Ok(SILENT))],
            "Renamed draft.txt to final.txt.",
        ),
        example(
            "add 'thanks' to the end of letter.md",
            vec![(shell("echo 'thanks' >> letter.md"), Ok(SILENT))],
            "Added the line to letter.md.",
        ),
    ]
}

fn read(path: &str) -> ToolCall {
    call(READ, json!({ "path": path }))
}

fn edit(path: &str, old: &str, new: &str) -> ToolCall {
    call(EDIT, json!({ "path": path, "old_text": old, "new_text": new }))
}

fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: String::new(), name: name.into(), arguments: arguments.to_string() }
}

fn shell(command: &str) -> ToolCall {
    call(SHELL, json!({ "command": command }))
}

impl Example {
    fn into_messages(self) -> Vec<Message> {
        let mut messages = vec![Message::User(User { text: self.question.into(), attachments: Vec::new() })];
        for (call, outcome) in self.calls {
            let (Ok(text) | Err(text)) = outcome;
            let result = call.result(text.into(), outcome.is_err());
            messages.push(Message::Assistant(Assistant { calls: vec![call], ..Assistant::default() }));
            messages.push(Message::Tool(result));
        }
        messages.push(Message::Assistant(Assistant::saying(self.answer)));
        messages
    }
}
