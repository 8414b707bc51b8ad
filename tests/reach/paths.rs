//! Paths that are typed or named, and hidden ones.

use super::*;

/// With no grant that could apply them.
fn typing(w: &World, words: &str) -> Invocation {
    w.ash(&["--json", "--grant", "write,git", words]).input(PIPED)
}

#[test]
fn a_typed_path_is_staged_reviewed_applied_and_undone_whether_or_not_it_exists() {
    for w in worlds() {
        w.shell("mkdir ~/inbox ~/filed; echo one > ~/inbox/a; head -c 5M /dev/zero > ~/inbox/big; echo two > ~/list");
        let before = tree(&w, "~");
        let question = "put ~/inbox/big in ~/filed, and fix ~/list. Then write '~/new notes/b' and ~/inbox/a!";
        let line = "mv ~/inbox/big ~/filed; sed -i s/two/three/ ~/list; rm ~/inbox/a; mkdir ~/new\\ notes; echo > ~/new\\ notes/b";
        let done = rehearse_all(&w, typing(&w, question), [shell(line)]);
        done.result.has("[no output]");
        assert_eq!((done.status(), tree(&w, "~")), ("pending", before.clone()));
        shown(&w).has("~/inbox/big → ~/filed/big").has("+three").has("outside ~/project").has("deleted  ~/inbox/a");
        w.ash(&words("changes apply --yes")).ok();
        assert_eq!(w.shell("cd; cat list; ls filed inbox new*"), "three\nfiled:\nbig\n\ninbox:\n\nnew notes:\nb\n");
        w.ash(&words("undo --yes")).ok();
        assert_eq!(tree(&w, "~"), before);
    }
}

#[test]
fn what_is_written_beside_an_open_path_is_dropped_until_it_is_named() {
    let w = world();
    w.shell("mkdir ~/inbox; echo one > ~/inbox/a; echo two > ~/inbox/other");
    let first = || opening(&["~/inbox/a"], "cd ~/inbox; mv a b; rm -f other");
    let done = rehearse_all(&w, asking(&w, EVERY_GRANT), [first()]);
    done.result.has("name it in \"paths\"").has("inbox/b");
    shown(&w).has("Would be lost").has("not opened: ").lacks("deleted  ~/inbox/other");
    rehearse_all(&w, asking(&w, EVERY_GRANT), [first(), opening(&["~/inbox/b"], "true")]);
    shown(&w).has("1 file moved").has("~/inbox/a → ~/inbox/b").lacks("Would be lost");
}

#[test]
fn a_wider_path_takes_over_what_was_staged_in_a_narrower_one() {
    for w in worlds() {
        w.shell("mkdir -p ~/old/inner; echo one > ~/old/inner/a; echo two > ~/old/inner/b");
        let calls = [
            opening(&["~/old/inner/a"], "echo more >> ~/old/inner/a"),
            opening(&["~/old"], "cat ~/old/inner/b; mv ~/old ~/new"),
            opening(&["~"], "mv ~/old ~/new && cat ~/new/inner/*"),
        ];
        rehearse_all(&w, asking(&w, EVERY_GRANT), calls).result.has("one\nmore\ntwo\n");
        w.provider.requests()[2].newest().has("two").has("the folder above it");
        w.ash(&words("changes apply --yes")).ok();
        assert_eq!(w.shell("cat ~/new/inner/*; test ! -e ~/old"), "one\nmore\ntwo\n");
    }
}

#[test]
fn a_path_in_tmp_is_kept_and_the_rest_of_tmp_stays_the_turns_own() {
    let w = own_world();
    let (kept, dropped) = (format!("{}-kept", w.home.display()), format!("{}-dropped", w.home.display()));
    let calls =
        [shell(&format!("echo early > {dropped}")), opening(&[&kept], &format!("cp {dropped} {kept}; cat src/*"))];
    let done = rehearse_all(&w, asking(&w, EVERY_GRANT), calls);
    assert_eq!(done.files(), format!("added {kept}"));
    done.result.has("precious");
    w.ash(&words("changes apply --yes")).ok();
    assert_eq!(w.shell(&format!("cat {kept}; rm {kept}; test ! -e {dropped}")), "early\n");
}

#[test]
fn a_commit_in_another_repository_is_shown_and_no_grant_applies_it() {
    let w = world();
    w.shell("git clone -q . ~/other");
    let commit = opening(&["~/other"], "cd ~/other; git commit -q --allow-empty -m 'Count the egrets'");
    assert_eq!(rehearse_all(&w, asking(&w, EVERY_GRANT), [commit]).status(), "pending");
    shown(&w).has("~/other/.git (outside the project)").has("Count the egrets");
}

#[test]
fn a_hidden_entry_asks_once_for_the_turn_and_its_change_takes_a_whole_yes() {
    let w = own_world();
    w.write(".config/app/rc", "alias ll\n");
    let edit = |line| opening(&["~/.config/app/rc"], line);
    w.provider.script([edit("cat ~/.config/app/rc"), edit("sed -i s/ll/gs/ ~/.config/app/rc")]);
    converse(&w, "-s talk", &[(ALLOW, "y"), ("[yes/N/d/p/e]", "yes")])
        .has("goes to your provider")
        .has("hidden in your home");
    assert_eq!(w.read(".config/app/rc"), "alias gs\n");
    w.attempt(w.look(&["-s", "talk"]), edit("true")).ended("refused");
}

#[test]
fn an_a_opens_that_path_in_that_conversation_and_project_alone() {
    let w = own_world();
    w.shell("echo heron > ~/.vimrc; mkdir ~/notes ~/elsewhere; echo egret > ~/notes/a");
    w.provider.script([opening(&["~/.vimrc"], "true"), opening(&["~/notes"], "true")]);
    converse(&w, "-s talk", &[(ALLOW, "a"), (ALLOW, "a")]);
    let later = || w.look(&["-s", "talk"]);
    w.attempt(later(), shell("cat ~/.vimrc ~/notes/a")).ended("ok").has("heron\negret");
    w.attempt(later(), opening(&["~/elsewhere"], "true")).ended("refused");
    w.attempt(later().cwd(w.home.join("elsewhere")), opening(&["~/.vimrc"], "true")).ended("refused");
    w.tool(shell("cat ~/.vimrc"), "failed");
}

#[test]
fn a_project_in_a_hidden_folder_asks_and_then_works() {
    let mut w = own_world();
    w.project = w.write(".config/nvim/init.lua", "one\n").parent().unwrap().into();
    w.tool(shell("cat init.lua"), "refused");
    w.provider.script([shell("sed -i s/one/two/ init.lua")]);
    converse(&w, "", &[(ALLOW, "y"), ("[yes/N/d/p/e]", "yes")]);
    assert_eq!(w.read(".config/nvim/init.lua"), "two\n");
}

#[test]
fn doctor_finds_a_view_in_a_hidden_folder_and_none_in_a_secret_one() {
    let w = World::new();
    w.provider.on_lookup("/v1/models", document(&json!({"data": [{"id": "test-model"}]})));
    for (file, said) in
        [(".config/nvim/init.lua", "commands are rehearsed"), (".ssh/config", "this folder is a secret")]
    {
        w.ash(&["doctor"]).cwd(w.write(file, "").parent().unwrap()).ok().has(said);
    }
}

#[test]
fn sandbox_read_opens_a_hidden_folder_as_the_refusal_advises_with_a_view_or_without() {
    let w = world();
    w.shell("mkdir -p ~/.config/gh; echo heron > ~/.config/notes; cp .env ~/.config/gh/hosts.yml; mkdir -m 700 ~/.ash; touch ~/.ash/config.toml");
    let read = || opening(&["~/.config"], "grep -r . ~/.config");
    w.attempt(w.look(&[]), read()).stderr.has("sandbox.read");
    for view in [true, false] {
        w.write(".ash/config.toml", format!("[sandbox]\nread = [\"~/.config\"]\nview = {view}\n"));
        w.tainted(&[], read(), "failed").has("heron").lacks(CANARY);
    }
}

#[test]
fn sizes_beside_an_open_path_are_not_wrong_in_silence_and_a_typed_pattern_opens_nothing() {
    let w = world();
    w.shell("mkdir ~/inbox; head -c 9000 /dev/zero > ~/inbox/a.jpg");
    let sizes = |question| rehearse_all(&w, typing(&w, question), [shell("stat -c %s ~/inbox/*.jpg")]).result;
    sizes("how big are ~/inbox/*.jpg").lacks("0\n").lacks("For true names");
    sizes("list them in ~/inbox/sizes").has("9000\n").has("For true names");
    let calls = [shell("echo > ~/inbox/sizes"), command(&["stat", "-c%s", "../inbox/a.jpg", "../inbox/sizes"])];
    assert_eq!(rehearse_all(&w, typing(&w, "list them in ~/inbox/sizes"), calls).result, "9000\n1\n");
}

#[test]
fn the_programs_beside_an_open_one_still_run_and_a_sub_agent_sees_what_was_staged() {
    let w = world();
    w.shell("mkdir -p ~/bin; echo 'echo heron' > ~/bin/bird; chmod +x ~/bin/bird");
    let delegate = call("run_sub_agent", &json!({"prompt": "look"}));
    rehearse_all(&w, asking(&w, ""), [opening(&["~/bin/new"], "bird > ~/bin/new"), delegate, shell("cat ~/bin/new")]);
    assert_eq!(w.provider.requests()[3].newest().lines().next(), Some("heron"));
}

#[test]
fn a_set_that_a_dead_daemon_left_still_says_what_would_be_lost_and_which_hosts_were_reached() {
    let ((w, _upstream), gate) = (network::with_upstream(""), Gate::default());
    w.write("notes/a", "heron");
    let moved = opening(&["~/notes/a"], "mv ~/notes/a ~/notes/b; curl -s http://one.test/");
    w.provider.script([moved, command(&["ls"]), say("done").hold_after(0, &gate)]);
    let _running = w.look(&["--grant", "network"]).start();
    until("both calls have ended", || w.provider.count() == 3);
    kill_daemon(w.daemon_pid());
    until("the set is kept", || w.ash(&words("changes list")).ok().contains("pending"));
    shown(&w).has("Would be lost").has("undone: one.test");
}
