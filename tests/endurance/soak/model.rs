//! What the soak's model does for each question.

use serde_json::json;

use crate::support::*;

/// Changes one file, moves another and adds a folder.
const EDIT: &str = "echo edited >> notes; mv old new; mkdir made; echo made > made/file; echo spare > $TMPDIR/spare";
/// Makes a folder that stays warm.
const BUILD: &str = "mkdir build; echo 'Signature: 8a477f597d28d172789f06886806bc55' > build/CACHEDIR.TAG; \
                     echo built > build/app";
const SERVE: &str = "cd $TMPDIR; mkfifo in out; (read word < in; echo served-$word > out) &";
const ASK_THE_SERVER: &str = "cd $TMPDIR; echo later > in; cat out";

pub fn model(site: String, unlisted: String, seconds: String) -> Step {
    // Without the flag, loopback is the view's own.
    let curl = "curl -fs --noproxy ''";
    decide(move |request| match &*request.newest() {
        "run a pipeline" => pipeline("ls | wc -l"),
        "write a note" => call("ash_write_scratch_file", &json!({"path": "note", "content": "seen"})),
        "run what is forbidden" => command(&["no-such-program"]),
        "never finish" => unfinished(),
        "be overloaded" if request.number % 2 == 0 => failure(503, "overloaded").cut(),
        "be overloaded" => failure(503, "overloaded"),
        "leave a process" => shell("setsid sleep 120 > /dev/null 2>&1 & cat notes"),
        "edit" | "edit at once" => shell(EDIT),
        "edit and commit" => shell(&format!("{EDIT}; git add -A; git commit -qm Edit")),
        "edit and sleep" => shell(&format!("{EDIT}; sleep {seconds}")),
        "fetch" => shell(&format!("{curl} {site}/a {site}/b && {curl} --proxytunnel {site} && ! {curl} {unlisted}")),
        "fetch for ever" => shell(&format!("{curl} {site}/endless")),
        "change the first line" => shell("sed -i 1s/1/theirs/ code"),
        "show the last line" => shell("tail -1 code"),
        "build" => shell(BUILD),
        "show the build" => shell("cat build/app"),
        _ => longer_work(request, &seconds),
    })
}

/// Each of these goes by how many replies there have been.
fn longer_work(request: &Request, seconds: &str) -> Step {
    let said = request.texts("user");
    let replies = request.texts("assistant").len();
    match (&words(&said[0])[..], replies) {
        (["serve", "for", own_seconds], 0) => shell(&format!("setsid sleep {own_seconds} & {SERVE}")),
        (["serve", "for", _], 1) => shell(ASK_THE_SERVER),
        (["serve", "for", _], _) => say(&request.newest()),
        (["edit", "and", "linger"], 0) => shell(&format!("{EDIT}; setsid sleep {seconds} &")),
        (["edit", "and", "linger"], _) => unfinished(),
        (["edit", "at", "the", "second", "try"], 0) => shell(&format!("{BUILD}; echo wrong > new")),
        (["edit", "at", "the", "second", "try"], 2) => shell(EDIT),
        _ if said.last().unwrap().starts_with("show ") => say(&request.newest()),
        _ => say(ANSWER),
    }
}

fn unfinished() -> Step {
    say_chunks(&["first", " second"]).hold_after(1, &Gate::default())
}
