//! `ash fix` on a terminal, which runs the failed command again in a view.

use crate::support::*;

/// As a hook would call it, and with no tmux to read the output from.
fn fix<'a>(w: &'a World, command: &str, folder: &str) -> Terminal<'a> {
    let terminal = Terminal::sized(w, "bash", 80, 24);
    let hook = format!("TMUX_PANE= ASH_LAST_COMMAND='{command}' ASH_LAST_STATUS=2 ASH_LAST_CWD={folder}");
    terminal.type_line(&format!("{hook} ash fix; echo status=$?"));
    terminal
}

#[test]
fn the_model_gets_the_output_and_its_repair_is_checked() {
    let w = World::new();
    w.write("project/sub/build.sh", "touch litter; echo error-$((6 * 7)); exit 2\n");
    w.provider.script([shell("echo true > sub/build.sh"), say("I made it\n```sh\ntrue\n```")]);
    let terminal = fix(&w, "sh build.sh", "$PWD/sub");
    terminal.expect("[y/N/d/p/e]").has("Check passed; it failed before the change").has("1 file changed");
    terminal.type_line("y");
    terminal.expect("status=0").lacks("run (r)");
    let first = &w.provider.requests()[0];
    first.newest().has("Command: sh build.sh").has("error-42");
    assert_eq!((first.roles(), w.shell("ls sub")), (vec!["system".into(), "user".into()], "build.sh\n".into()));
}

#[test]
fn a_wrong_command_gets_another_proposed_and_no_check() {
    let w = World::new();
    w.provider.script([say("A typo.\n```sh\ngit status\n```")]);
    let terminal = fix(&w, "gti status", "$PWD");
    terminal.expect("run (r)").has("  git status").lacks("Check");
    terminal.type_line("");
    terminal.expect("status=0");
    assert_eq!(w.provider.count(), 1);
    w.provider.last().newest().has("gti: command not found");
}

#[test]
fn it_asks_before_it_sends_anything_again_even_to_a_host_that_is_allowed() {
    let w = World::new();
    let server = Provider::start();
    w.write(".ash/config.toml", "network.allow_hosts = [\"127.0.0.1\"]");
    let terminal = fix(&w, &format!("curl -sf -d order {}", server.origin()), "$PWD");
    terminal.expect("[y/N/a]").has("your own command asks for").has("your command again: curl");
    terminal.type_line("n");
    terminal.expect("status=0");
    assert_eq!(server.count() + server.lookups().len(), 0);
}

#[test]
fn where_it_cannot_be_run_again_it_is_only_explained() {
    for (w, folder, why) in
        [(World::new().with("ASH_STRICT", "1"), "$PWD", "rules out a shell"), (World::new(), "/", "another folder")]
    {
        fix(&w, "ls /gone", folder).expect("status=0").has(why).has(ANSWER);
        assert_eq!(w.audit().len(), 0);
    }
}

#[test]
fn a_command_that_goes_otherwise_in_the_view_is_no_check() {
    for (command, how) in [("test -z \"$MODE\"", "it succeeds"), ("an-alias x", "exit 127")] {
        let w = World::new().with("MODE", "strict");
        w.provider.script([shell("touch a")]);
        let terminal = fix(&w, command, "$PWD");
        terminal.expect("[y/N/d/p/e]").has(&format!("it goes otherwise there ({how})")).lacks("Check ");
        assert_eq!(w.provider.count(), 2);
    }
}

#[test]
fn words_after_a_search_that_found_nothing_are_a_question() {
    let w = World::new();
    let terminal = Terminal::start(&w, "bash");
    terminal.enter(
        "ASH_LAST_COMMAND='ls | grep teh' ASH_LAST_STATUS=1 ASH_LAST_CWD=$PWD ASH_LAST_IS_PREVIOUS=1 ash fix the typo",
    );
    w.provider.last().newest().has("fix the typo");
    assert_eq!(w.audit().len(), 0);
}
