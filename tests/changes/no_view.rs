//! Where there is no view.

use serde_json::json;

use super::*;

fn without_view() -> World {
    let w = worlds().next().unwrap();
    w.write(".ash/config.toml", "[sandbox]\nview = false\n");
    w
}

fn write(path: &str) -> Step {
    call("ash_write_project_file", &json!({"path": path, "content": "edited\n"}))
}

#[test]
fn the_shell_only_reads_and_is_told_so() {
    let w = without_view();
    let done =
        rehearse(&w, EVERY_GRANT, "grep -r . . | tr a-z A-Z; echo x > $TMPDIR/note && echo ruined > src/work.txt");
    done.result.has("PRECIOUS").has("writes only to $TMPDIR").lacks(&CANARY.to_uppercase());
    done.stderr.has("can only read here, as sandbox.view is false");
    w.provider.last().text.has("It can write only to $TMPDIR");
    assert_eq!((done.status(), &*w.read("project/src/work.txt")), ("none", "precious\n"));
    w.attempt(w.look(&[]).env("ASH_DENY", "git"), shell("ls")).ended("refused");
}

#[test]
fn what_is_staged_is_settled_before_a_process_runs() {
    let w = without_view();
    let calls = || [write("src/work.txt"), write("docs/new"), command(&["cat", "src/work.txt"])];
    rehearse_all(&w, asking(&w, ""), calls()).result.has("precious").has("pending");
    let done = rehearse_all(&w, asking(&w, "write"), calls().into_iter().chain([write("later")]));
    w.provider.requests()[7].newest().has("edited").has("were applied");
    assert_eq!(done.files(), "added later");
    assert_eq!(w.shell("ash undo --yes; ls; ash undo --yes; ls; cat src/work.txt"), "docs\nsrc\nsrc\nprecious\n");
}

#[test]
fn a_command_that_writes_is_refused_whatever_is_granted() {
    let w = without_view().with("ASH_ALLOW", "sed,mkdir,rm,mv,chmod,git");
    let before = tree(&w, ".");
    for line in
        ["sed -i s/precious/edited/ src/work.txt", "mkdir src/docs", "rm src/work.txt", "git commit -am more", "cp a b"]
    {
        let attempt = w.attempt(w.look(&["--grant", EVERY_GRANT]), command(&words(line)));
        attempt.stderr.has("only in a view").has("ash doctor").lacks("ASH_ALLOW");
        attempt.ended("refused").lacks("run_shell");
    }
    let tar = w.attempt(w.look(&[]), command(&words("tar cf src/all.tar src")));
    tar.stderr.has("to allow it to read");
    tar.ended("refused").lacks("run_shell");
    assert_eq!(tree(&w, "."), before);
}
