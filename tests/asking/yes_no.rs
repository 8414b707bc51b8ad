//! `--yes-no`.

use serde_json::json;

use crate::support::*;

#[test]
fn the_last_reply_gives_the_exit_status_and_is_printed() {
    let w = World::new();
    for (said, status) in [("Yes.", 0), ("**No**, it is not.", 5), ("No idea.", 3)] {
        w.provider.script([command(&["ls"]).saying("Yes, I will look."), say(said)]);
        let output = w.ash(&words("ask --yes-no is it full")).exits(status);
        output.stdout.has(said);
        assert_eq!(output.stderr.contains("ash: "), status == 3, "{}", output.stderr);
    }
    w.provider.last().system().has("Begin it with \"Yes.\" or \"No.\"");
}

#[test]
fn json_has_it_and_an_answer_that_is_cut_short_is_neither() {
    let w = World::new();
    w.provider.script([say("No."), say("Yes.").ending(wire::Ending::Length)]);
    let output = w.ash(&words("ask --json --yes-no is it full")).exits(5).json();
    assert_eq!((&output["yes"], &output["finish"]), (&json!(false), &json!("stop")));
    assert_eq!(w.ash(&words("ask --json --yes-no is it full")).exits(3).json()["yes"], json!(null));
    w.ash(&words("ask --yes-no --detach is it full")).exits(2);
}
