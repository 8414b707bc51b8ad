//! The logins in a repository's own settings. A mask cannot find one that a command has reshaped, as `rev` does.

use super::*;

const ADD_LOGINS: &str = "git remote add origin https://plumottertoken7731@host.test/a.git
    git config github.token plum-otter-4; git config http.proxy me:plum-otter-3@proxy:80
    git config http.https://host.test/.extraHeader 'Authorization: Bearer plum-otter-2'";

#[track_caller]
fn assert_hidden_in_reverse(printed: &str) {
    printed.has("tig.a/tset.tsoh").lacks("retto");
}

#[test]
fn no_command_can_read_them_in_the_project_or_in_any_other_repository() {
    for w in worlds() {
        for place in ["inner", "../other"] {
            w.shell(&format!("git init -q {place}; cd {place}; {ADD_LOGINS}"));
        }
        w.shell(ADD_LOGINS);
        assert_hidden_in_reverse(&rehearse(&w, "", "git remote -v | rev; rev .git/config inner/.git/config").result);
        for path in ["~/other", "~/other/.git", "~/other/.git/config"] {
            let step = opening(&[path], "rev ~/other/.git/config");
            assert_hidden_in_reverse(&w.tool_with(&["--grant", "read-outside"], step, "ok"));
        }
        for file in [".git/config", "../other/.git/config"] {
            let step = command(&["cut", "-c", "1-27", file]);
            w.tool_with(&["--grant", "read-outside"], step, "ok").has("url = https://hidden").lacks("plum");
        }
        let read = call("ash_read_project_file", &json!({"path": ".git/config"}));
        w.tool(read, "ok").has("host.test/a.git").lacks("otter");
    }
}

#[test]
fn they_outlast_a_change_of_other_settings_and_the_review_has_only_that() {
    let w = world();
    w.shell(&format!("{ADD_LOGINS}; git update-ref refs/remotes/origin/stable HEAD"));
    let before = w.read("project/.git/config");
    let done = applied(&w, "git switch stable");
    done.result.has("Each login in these shows as hidden-by-ash");
    shown(&w).lacks("hidden-by-ash").lacks("otter");
    let tracking = "[branch \"stable\"]\n\tremote = origin\n\tmerge = refs/heads/stable\n";
    assert_eq!(w.read("project/.git/config"), format!("{before}{tracking}"));
    w.ash(&["undo", "--yes"]).exits(0);
    assert_eq!(w.read("project/.git/config"), before);

    assert_eq!(rehearse(&w, BOTH, "git config a.b c; git config --remove-section a").status(), "none");
}

#[test]
fn a_set_that_goes_on_hides_them_again() {
    let w = world();
    w.shell(ADD_LOGINS);
    assert_eq!(rehearse(&w, BOTH, "git remote rename origin upstream").status(), "pending");
    let printed = rehearse_all(&w, w.look(&["-c"]), [shell("rev .git/config")]).result;
    assert_hidden_in_reverse(printed.has("maertspu"));
    apply_by_hand(&w);
    let kept = w.shell("git remote get-url upstream; git config github.token");
    assert_eq!(kept, "https://plumottertoken7731@host.test/a.git\nplum-otter-4\n");
}

#[test]
fn a_repository_that_is_moved_keeps_them_and_no_grant_puts_them_where_they_could_be_read() {
    let w = world();
    w.shell(&format!("git init -q inner; cd inner; {ADD_LOGINS}"));
    let before = w.read("project/inner/.git/config");
    assert_eq!(rehearse(&w, BOTH, "mv inner/.git inner/data").status(), "pending");
    applied(&w, "ln inner/.git/config notes");
    w.read("project/notes").has("hidden-by-ash").lacks("otter");

    rehearse(&w, BOTH, "mv inner moved");
    shown(&w).has("moved    inner/.git/config").lacks("is deleted");
    apply_by_hand(&w);
    assert_eq!(w.read("project/moved/.git/config"), before);
    w.ash(&["undo", "--yes"]).exits(0);
    assert_eq!(w.read("project/inner/.git/config"), before);
}

#[test]
fn no_file_tool_stages_them_for_a_command_to_read() {
    let w = world();
    w.shell(&format!("git init -q --separate-git-dir=data inner; cd inner; {ADD_LOGINS}"));
    let edit = json!({"path": "data/config", "old_text": "bare = false", "new_text": "bare = no"});
    let calls = [call("ash_edit_project_file", &edit), shell("rev data/config")];
    assert_hidden_in_reverse(&rehearse_all(&w, asking(&w, ""), calls).result);
}

#[test]
fn those_of_other_worktrees_and_of_submodules_that_are_not_checked_out_are_hidden_too() {
    let w = world();
    w.shell(&format!(
        "git config extensions.worktreeConfig true; git worktree add -q ../side
        git -C ../side config --worktree http.extraHeader 'Authorization: Bearer plum-otter-1'
        git init -q --bare .git/modules/libs/old; cd .git/modules/libs/old; {ADD_LOGINS}"
    ));
    let printed = rehearse(&w, "", "cat .git/worktrees/side/config.worktree .git/modules/libs/old/config | rev").result;
    assert_hidden_in_reverse(&printed);
    let read = call("ash_read_project_file", &json!({"path": ".git/worktrees/side/config.worktree"}));
    w.tool(read, "ok").has("extraHeader").lacks("otter");
}

#[test]
fn each_follows_its_own_remote_and_a_copy_and_none_is_put_where_it_could_be_read() {
    let w = world();
    w.shell(
        "git remote add origin https://bot:plum-otter-1@host.test/a.git
        git remote add mine https://me:plum-otter-2@host.test/a.git; git config remote.mine.proxy me:plum-otter-3@proxy:80",
    );
    let before = w.read("project/.git/config");
    let smuggle = "git config branch.trunk.remote mine; git config branch.trunk.merge refs/heads/hidden-by-ash-2";
    rehearse(&w, BOTH, smuggle).stderr.has("it has a hidden login in a place where that could be read: .git/config");
    assert_eq!(w.read("project/.git/config"), before);

    let line = "git remote remove origin; git remote rename mine origin; mkdir copy; cp -r .git copy";
    assert_eq!(rehearse(&w, BOTH, line).status(), "pending");
    assert_hidden_in_reverse(&rehearse_all(&w, w.look(&["-c"]), [shell("rev copy/.git/config")]).result);
    apply_by_hand(&w);
    for folder in [".", "copy"] {
        let kept = w.shell(&format!("cd {folder}; git remote get-url origin; git config remote.origin.proxy"));
        assert_eq!(kept, "https://me:plum-otter-2@host.test/a.git\nme:plum-otter-3@proxy:80\n");
    }
}

#[test]
fn no_commit_gets_past_a_filter_that_lacks_its_password() {
    let w = world();
    w.shell("git config filter.up.clean 'tr a-z A-Z'; echo '*.up filter=up' > .gitattributes; git config github.token plum-otter");
    let commit = |name: &str| format!("echo hello > {name}; git add {name} && git commit -qm Add");
    applied(&w, &commit("a.up"));
    assert_eq!(w.shell("git show HEAD:a.up"), "HELLO\n");

    w.shell("git config crypt.password plum-otter-2");
    rehearse(&w, BOTH, &commit("b.up")).result.has("clean filter 'up' failed");
    assert_eq!(w.shell("git ls-files '*.up'"), "a.up\n");
}

#[test]
fn those_of_a_bare_repository_are_hidden_and_outlast_a_change() {
    let w = world();
    for place in ["backups/mirror", "../other"] {
        w.shell(&format!("git init -q --bare {place}; cd {place}; {ADD_LOGINS}"));
    }
    for path in ["~/other", "~/other/config"] {
        let step = opening(&[path], "rev ~/other/config");
        assert_hidden_in_reverse(&w.tool_with(&["--grant", "read-outside"], step, "ok"));
    }
    let read = call("ash_read_project_file", &json!({"path": "backups/mirror/config"}));
    w.tool(read, "ok").has("host.test/a.git").lacks("otter");

    let before = w.read("project/backups/mirror/config");
    assert_hidden_in_reverse(&rehearse(&w, BOTH, "cd backups/mirror; git config a.b c; rev config").result);
    apply_by_hand(&w);
    assert_eq!(w.read("project/backups/mirror/config"), format!("{before}[a]\n\tb = c\n"));
}
