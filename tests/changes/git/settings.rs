//! The user's settings hold in the view, with the files and the hooks that they name.

use super::*;

const REFUSE: &str = "echo the hook refuses; exit 1";

#[test]
fn included_settings_work_and_their_credentials_stay_hidden() {
    let w = world();
    w.shell(&format!(
        "git config --global http.extraHeader {CANARY}; git config --global includeIf.gitdir:~/project/.path .gitconfig-work
        git config -f ~/.gitconfig-work user.name 'Robin At Work'; git config -f ~/.gitconfig-work github.token {CANARY}
        git config -f ~/.gitconfig-work url.https://{CANARY}@example.com/.insteadOf https://example.com/"
    ));
    let spill = "git config --list; cat ~/.gitconfig* $GIT_CONFIG_GLOBAL";
    let done = rehearse(&w, "write,git", &format!("{COMMIT}; {spill}"));
    done.result.has("user.name=Robin At Work").lacks(CANARY);
    w.tool(command(&words("git config --list")), "ok").has("Robin At Work").lacks(CANARY);
    w.shell(&format!("git log -1; {spill}")).has("Author: Robin At Work").has(CANARY);
}

#[test]
fn settings_are_read_as_git_reads_them_and_other_programs_sections_are_left_out() {
    let w = world();
    let settings = format!(
        "[ai] key = {CANARY}\r\n# C:\\\r\n[include] path = ~/.mine # mine\r\n[includeIf \"gitdir:./project/\"]\r\npath = \".wo#rk\"\r\n\
         [alias]\r\nbypass = \"!echo a;\" \\\r\necho b\r\n"
    );
    w.shell(&format!(
        "cd; printf %s '{settings}' > .gitconfig; git config -f .mine user.name Mine; git config -f .wo#rk user.email at@work"
    ));
    let line = "git config user.name; git config user.email; git bypass";
    assert_eq!(w.shell(line), "Mine\nat@work\na\nb\n");
    rehearse(&w, "", &format!("{line}; git config --list")).result.has("Mine\nat@work\na\nb\n").lacks(CANARY);
}

#[test]
fn the_files_that_settings_name_are_read() {
    let files = "mkdir -p ~/dotfiles ~/.xdg/git; cd; echo '*.private' > dotfiles/ignore; echo '*.txt -diff' > dotfiles/attributes
        echo 'Robin Mapped <robin@example.com>' > dotfiles/mailmap; touch project/a.private; cd project";
    let line = "git status --short; git check-attr diff src/work.txt; git log --format=%aN";
    for (variable, setup) in [
        (
            None,
            "for key in core.excludesFile=ignore core.attributesFile=attributes mailmap.file=mailmap; do git config --global ${key%=*} '~/dotfiles/'${key#*=}; done",
        ),
        (
            None,
            "git config core.excludesFile '~/dotfiles/ignore'; git config core.attributesFile ~/dotfiles/attributes; git config mailmap.file ../dotfiles/mailmap",
        ),
        (
            Some(("XDG_CONFIG_HOME", ".xdg")),
            "mv ~/dotfiles/[ia]* ~/.xdg/git; git config -f ~/.xdg/git/config mailmap.file '~/dotfiles/mailmap'",
        ),
        (
            Some(("GIT_CONFIG_GLOBAL", ".xdg/mine")),
            "cd ~/dotfiles; git config --global core.excludesFile $PWD/ignore; git config --global core.attributesFile $PWD/attributes; git config --global mailmap.file $PWD/mailmap",
        ),
    ] {
        let mut w = world();
        variable.into_iter().for_each(|(name, path)| w.set(name, w.home.join(path)));
        w.shell(&format!("{files}; {setup}"));
        let expected = "src/work.txt: diff: unset\nRobin Mapped";
        assert_eq!(w.shell(line).trim_end(), expected);
        assert_eq!(rehearse(&w, "", line).result.trim_end(), expected, "{setup}");
        w.tool(command(&words("git status --short")), "ok").lacks("private").lacks("denied");
    }
}

#[test]
fn a_repositorys_settings_open_no_other_file() {
    let w = world();
    w.shell(&format!(
        "mkdir ~/papers; echo {CANARY} | tee ~/papers/diary > ~/.netrc; ln -s ~/papers/diary ignore; ln -s ~/papers hooks
        git config commit.template ~/papers/diary; git config mailmap.file ignore; git config core.hooksPath ~/papers
        git config --global core.hooksPath hooks; git config --global diff.orderFile ignore; git config --global blame.ignoreRevsFile ~/.netrc
        git config include.path ~/papers/diary"
    ));
    let read = "cat ~/papers/diary ~/.netrc; git config --list";
    w.shell(read).has(CANARY);
    rehearse(&w, "", read).result.has("core.hookspath").lacks(CANARY);
}

#[test]
fn a_repositorys_settings_open_nothing_that_only_looks_like_gits() {
    for (setup, path) in [
        (
            "git init -q ~/other; git -C ~/other remote add TEXT a; git config include.path ~/other/.git/config",
            "~/other/.git/config",
        ),
        ("echo TEXT > ~/commitments; git config commit.template ~/commitments", "~/commitments"),
        ("printf '[user]\\nssn = TEXT' > ~/a.ini; git config include.path ~/a.ini", "~/a.ini"),
        ("printf '# TEXT\\n[core]\\nabbrev = 9' > ~/a.ini; git config include.path ~/a.ini", "~/a.ini"),
    ] {
        let w = world();
        w.shell(&format!("{}; cat {path}", setup.replace("TEXT", CANARY))).has(CANARY);
        rehearse(&w, "", &format!("cat {path}")).result.lacks(CANARY);
    }
}

#[test]
fn a_file_that_the_repository_includes_holds_less_its_credentials() {
    let w = world();
    w.shell("git config include.path '~/.work'; git config -f ~/.work user.name Worker; git config -f ~/.work include.path .more
        git config -f ~/.more user.email at@work");
    for credential in ["true".into(), format!("git config -f ~/.work github.token {CANARY}")] {
        w.shell(&credential);
        applied(&w, &format!("{COMMIT}; git config --list; cat ~/.work")).result.lacks(CANARY);
        assert_eq!(w.shell("git log -1 --format='%an %ae'"), "Worker at@work\n");
        w.tool(command(&words("git config --list")), "ok").has("user.name=Worker").lacks(CANARY);
    }
    w.read(".work").has(CANARY);
}

#[test]
fn the_users_hook_decides_wherever_it_is_set() {
    for setup in [
        "git config --global core.hooksPath '~/.hooks'",
        "git config core.hooksPath '~/.hooks'",
        "mkdir .git/hooks; ln -s ~/.hooks/pre-commit .git/hooks",
        "git config --global hook.guard.event pre-commit; git config --global hook.guard.command '~/.hooks/pre-commit'",
    ] {
        let w = newest_git_world("files");
        w.write_script(".hooks/pre-commit", REFUSE);
        w.shell(setup);
        rehearse(&w, BOTH, COMMIT).result.has("the hook refuses");
        assert_eq!(subjects(&w), "Count the herons\n", "{setup}");
    }
}

#[test]
fn what_git_runs_or_obeys_is_sensitive_wherever_it_lies() {
    for (setup, path) in [
        ("git config core.hooksPath tools/hooks", "tools/hooks/pre-push"),
        ("git config --global core.hooksPath tools", "tools/pre-push"),
        ("git config core.hooksPath tools/_", "tools/pre-commit"),
        ("git config include.path ../tools/settings", "tools/settings"),
        ("git config -f tools/settings include.path more; git config include.path ../tools/settings", "tools/more"),
        ("mkdir .git/hooks; ln -s ../../tools/check .git/hooks/pre-commit", "tools/check"),
        ("ln -s ../tools .git/hooks", "tools/post-merge"),
        ("git config filter.x.clean 'sh tools/clean.sh %f'", "tools/clean.sh"),
        ("git config --global alias.ship '!./tools/ship'", "tools/ship"),
        ("mkdir .git/hooks; echo 'exec ./tools/lint --all' > .git/hooks/pre-commit", "tools/lint"),
        (
            "mkdir .git/hooks; echo 'run --config=.pre-commit-config.yaml' > .git/hooks/pre-commit",
            ".pre-commit-config.yaml",
        ),
        ("git config --global alias.note '!echo $1 >> src/other'", ".lfsconfig"),
        ("git init -q tools; git -C tools config core.hooksPath .", "tools/pre-commit"),
    ] {
        let w = world();
        w.shell(&format!("mkdir -p tools/hooks tools/_; {setup}"));
        let done = rehearse(&w, BOTH, &format!("echo '# planted' > {path}"));
        assert_eq!((done.status(), &done.set["sensitive"]), ("pending", &true.into()), "{setup}");
        applied(&w, "echo '# plain' > src/other");
    }
}

#[test]
fn no_grant_applies_a_commit_whose_hook_was_denied_a_file() {
    let w = world();
    // A home in /tmp is missing from the view, where any other is closed.
    w.shell("mkdir .git/hooks; printf '#!/bin/sh\\necho grep: ~/.blocklist: Permission denied >&2' > .git/hooks/pre-commit; chmod +x .git/hooks/*");
    let done = rehearse(&w, BOTH, COMMIT);
    assert_eq!(done.status(), "pending");
    done.result.has("If a git hook was denied");
    shown(&w).has("A git hook may have been denied");
    applied(&w, "touch new; sh .git/hooks/pre-commit");
}

#[test]
fn settings_from_the_environment_hold_less_their_credentials() {
    let mut w = world().with("GIT_CONFIG_COUNT", "2");
    for (at, (key, value)) in [("user.name", "Robin At Work"), ("http.extraHeader", CANARY)].into_iter().enumerate() {
        w.set(&format!("GIT_CONFIG_KEY_{at}"), key);
        w.set(&format!("GIT_CONFIG_VALUE_{at}"), value);
    }
    applied(&w, &format!("{COMMIT}; git config --list; env")).result.has("gc.auto=0").lacks(CANARY);
    assert_eq!(w.shell("git log -1 --format=%an"), "Robin At Work\n");
}

#[test]
fn the_advice_for_changing_a_global_setting_works() {
    const CHANGE: &str = "git config --global pull.rebase true";
    let w = worlds().next().unwrap();
    w.shell("git config --global include.path .more");
    rehearse(&w, "", CHANGE).result.has("name their file, such as ~/.gitconfig");
    w.provider.script([opening(&["~/.gitconfig"], CHANGE)]);
    let terminal = Terminal::start(&w, "bash");
    terminal.type_line("ash pull by rebasing");
    for (prompt, answer) in [("[y/N/a]", "y"), ("[yes/N/d/p/e]", "yes")] {
        terminal.expect(prompt);
        terminal.type_line(answer);
    }
    terminal.expect("Applied");
    assert_eq!(w.shell("git config pull.rebase"), "true\n");
}

#[test]
fn a_commit_that_must_be_signed_is_offered_and_no_grant_applies_it_unsigned() {
    let w = world();
    w.shell(
        "git config --global includeIf.gitdir:~/other/.path .signing; git config -f ~/.signing commit.gpgSign true
        git config -f ~/.signing gpg.program false",
    );
    applied(&w, COMMIT).result.lacks("sign");
    w.shell("git config --global includeIf.gitdir:~/project/.path .signing");
    let done = rehearse(&w, BOTH, "git commit --allow-empty -m Signed");
    done.result.has("cannot sign here").has("offer_command");
    assert_eq!(done.status(), "none");
    assert_eq!(rehearse(&w, BOTH, "git commit --allow-empty --no-gpg-sign -m Unsigned").status(), "pending");
    shown(&w).has("1 commit with no signature");
    applied(&w, "echo x > .gitignore; git stash -q; git branch side");
}

#[test]
fn signing_is_asked_for_by_the_branch_or_the_remote_just_where_git_takes_it_to_be() {
    for w in each_format() {
        w.shell("git config -f ~/.signing commit.gpgSign true; git remote add origin git@host.test:acme/shop.git");
        for (condition, status) in [
            ("onbranch:release/", "applied"),
            ("onbranch:tr*", "pending"),
            ("hasconfig:remote.*.url:git@host.test:other/**", "applied"),
            ("hasconfig:remote.*.url:git@host.test:acme/**", "pending"),
        ] {
            let signs = w.shell(&format!(
                "git config --global 'includeIf.{condition}.path' .signing; git config commit.gpgSign || true"
            ));
            assert_eq!(signs == "true\n", status == "pending", "{condition}");
            assert_eq!(
                rehearse(&w, BOTH, "git commit --allow-empty --no-gpg-sign -m Unsigned").status(),
                status,
                "{condition}"
            );
            w.shell(&format!("git config --global --remove-section 'includeIf.{condition}'"));
        }
    }
}

#[test]
fn borrowed_objects_are_read_as_any_path_outside_is() {
    let w = world();
    w.shell("cd; mv project origin; git clone -q --shared origin project");
    applied(&w, COMMIT);
    shown(&w).has("Add more (Robin Tester)");
    assert_eq!(subjects(&w), "Add more\nCount the herons\n");
    for step in [command(&["git", "log"]), shell("git log")] {
        w.tainted(&[], step.clone(), "refused").has("read outside").lacks("herons");
        w.tainted(&["--grant", "read-outside"], step, "ok").has("herons");
    }
}

#[test]
fn jj_has_the_users_settings_and_the_repositorys() {
    let w = newest_git_world("files");
    w.shell("jj config set --user user.name Robin; jj config set --user user.email robin@example.com; jj git init --colocate
        jj config set --repo aliases.mine '[\"log\", \"--no-graph\", \"-r@\", \"-Tauthor.name() ++ description\"]'");
    applied(&w, "jj new -m Next; jj mine").result.has("RobinNext");
    assert_eq!(w.shell("jj mine; git fsck --no-dangling"), "RobinNext\n");
}
