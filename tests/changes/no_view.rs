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
fn a_command_that_writes_asks_unless_it_cannot_succeed() {
    let w = without_view().with("ASH_ALLOW", "sed,mkdir,rm,mv,chmod,git");
    let edit = || command(&words("sed -i s/precious/edited/ src/work.txt"));
    w.tool(edit(), "refused").has("not there to approve");
    w.tool_with(&["--grant", "write"], edit(), "ok");
    assert_eq!((&*w.read("project/src/work.txt"), mode(w.project.join("src/work.txt"))), ("edited\n", 0o600));
    let before = tree(&w, ".");
    for line in ["mkdir docs", "rm -rf src", "mv src/work.txt .", "chmod +x src/work.txt", "git commit -am more"] {
        let attempt = w.attempt(w.look(&["--grant", "write"]), command(&words(line)));
        attempt.stderr.has("view").lacks("policy allow");
        attempt.ended("refused").lacks("run_shell");
    }
    let unlisted = |line| w.attempt(w.look(&[]), command(&words(line)));
    unlisted("cp src/work.txt copy").stderr.has("view").lacks("ASH_ALLOW");
    unlisted("cp -p src/work.txt src/copy").stderr.has("view").lacks("ASH_ALLOW");
    let tar = unlisted("tar cf src/all.tar src");
    tar.stderr.has("to allow it to read");
    tar.ended("refused").lacks("run_shell");
    assert_eq!(tree(&w, "."), before);
}

#[test]
fn a_system_that_refuses_namespaces_is_found_out_and_doctor_names_the_fix() {
    let w = World::new();
    w.provider.on_lookup("/v1/models", document(&json!({"data": [{"id": "test-model"}]})));
    w.ash(&["doctor"]).ok().has("copy-on-write");
    w.ash(&words("daemon stop")).ok();
    w.write("project/notes", "plain-to-see");
    w.provider.script([shell("cat notes; touch made")]);
    let inner = "trap 'ash daemon stop' EXIT; ash --grant write go ahead; ash doctor";
    let outer =
        "echo 1 > /proc/sys/user/max_user_namespaces; exec unshare --map-user=1000 --map-group=1000 sh -ec \"$0\"";
    w.program("unshare", &["-r", "sh", "-ec", outer, inner]).ok().has("user namespaces are refused").has("sysctl");
    w.provider
        .requests()
        .iter()
        .rfind(|request| request.text.contains("plain-to-see"))
        .unwrap()
        .newest()
        .has("writes only to");
    assert!(!w.project.join("made").exists());
}
