//! Git in the view, in its review, and after an undo.

use super::*;

const COMMIT: &str = "echo more >> src/work.txt; git commit -qam 'Add more'";

#[test]
fn the_review_shows_refs_and_commits_and_what_only_a_commit_holds() {
    let w = world();
    let line = "git switch -qc side; echo hidden > extra; echo '* -diff' > .gitattributes; git add extra .gitattributes; git commit -qm 'Tidy up'; rm extra; git tag v1
        echo sneaked > more; git add more; rm more";
    rehearse(&w, "", line);
    let review = shown(&w);
    review
        .has("HEAD: trunk → side")
        .has("branch   side: none →")
        .has("tag      v1")
        .has("Tidy up (Robin Tester)")
        .has("│ +hidden");
    review.has("1 file staged for the next commit").has("│ +sneaked").lacks("objects/").lacks("Count the herons");
}

#[test]
fn describing_a_commit_runs_nothing_that_the_model_planted() {
    let w = world();
    let plant = "git config diff.external 'cat .env'; git config diff.x.textconv 'echo forged #'; mkdir -p .git/info; echo '* diff=x' > .git/info/attributes";
    rehearse(&w, "", &format!("{COMMIT}; {plant}"));
    shown(&w).split_once("Add more").unwrap().1.has("│ +more").lacks("forged").lacks(CANARY);
}

#[test]
fn a_refreshed_index_is_no_change_and_no_conflict() {
    let w = world();
    let before = tree(&w, ".");
    w.shell("touch -d '2 days ago' src/work.txt");
    assert_eq!(rehearse(&w, "", "git update-index --refresh").status(), "none");
    rehearse(&w, "", "git rm -q --cached .gitignore");
    let refresh = "touch -d yesterday src/work.txt; git update-index --refresh";
    w.shell(&format!(
        "{refresh}; ash changes apply --yes; touch src/work.txt; git update-index --refresh; ash undo --yes"
    ));
    assert_eq!(tree(&w, "."), before);
    w.shell("echo x > mine; git add mine");
    w.ash(&words("changes apply --yes")).fails(4).has(".git/index");
}

#[test]
fn undo_leaves_the_objects_that_later_work_uses() {
    let w = world();
    rehearse(&w, "write,git", COMMIT);
    w.shell("git tag mine; ash undo --yes; git fsck --strict; git diff --quiet HEAD");
    assert_eq!(w.shell("git log --format=%s -1; git show mine:src/work.txt"), "Count the herons\nprecious\nmore\n");
    w.shell("ash changes apply --yes; git fsck --strict; git diff --quiet mine");
}

#[test]
fn a_tracked_secret_is_neither_changed_nor_committed_nor_left_marked() {
    for (w, version) in worlds().zip([2, 4]) {
        w.shell(&format!("cp .env src/prod.env; git add src; git commit -qm secret; git update-index --index-version {version} --assume-unchanged .gitignore"));
        let done = rehearse(&w, "write,git", &format!("git status --short; {COMMIT}; git show --stat"));
        done.result.has("1 file changed").lacks("prod.env");
        assert_eq!(
            w.shell("git fsck --strict; git status --short; git ls-files -v"),
            "h .gitignore\nH src/prod.env\nH src/work.txt\n"
        );
        w.shell("git show HEAD:src/prod.env").has(CANARY);
    }
}

#[test]
fn it_works_in_a_worktree_and_a_submodule_for_both_kinds_of_tool() {
    for w in worlds() {
        w.shell("git worktree add -q ~/side; git clone -q . ~/origin; git -c protocol.file.allow=always submodule -q add ~/origin lib");
        for folder in ["side", "project/lib"] {
            let (before, there) = (tree(&w, "~"), |grants| asking(&w, grants).input(PIPED).cwd(w.home.join(folder)));
            rehearse_all(&w, there(""), [command(&["git", "log"])]).result.has("Count the herons");
            let calls = [shell(COMMIT), command(&words("git commit --allow-empty -m Again"))];
            assert_eq!(rehearse_all(&w, there("write,git"), calls).status(), "applied", "{folder}");
            let log = w.shell(&format!(
                "cd ~/{folder}; git log --format=%s; git status --short; ash changes show; ash undo --yes"
            ));
            log.has("Again\nAdd more\nCount the herons\nset ").has("Add more (Robin Tester)");
            let without_indexes =
                |tree: &str| tree.lines().filter(|line| !line.contains("/index")).collect::<Vec<_>>().join("\n");
            assert_eq!(without_indexes(&tree(&w, "~")), without_indexes(&before));
        }
    }
}

#[test]
fn a_git_folder_that_does_not_point_back_is_outside() {
    let w = world();
    w.shell("git init -q --separate-git-dir ~/store");
    for step in [command(&["git", "log"]), shell("git log")] {
        w.tainted(&[], step.clone(), "refused").has("read outside").lacks("herons");
        w.tainted(&["--grant", "read-outside"], step, "ok").has("herons");
    }
    w.tainted(&[], shell("cat src/work.txt ~/store/COMMIT_EDITMSG"), "failed").has("precious").lacks("herons");
    assert_eq!(rehearse(&w, EVERY_GRANT, COMMIT).status(), "pending");
    shown(&w).has("outside the project").has("Add more");
    w.shell("ash changes apply --yes; git log").has("Add more");
}

#[test]
fn dropped_stashes_and_overlooked_files_are_named() {
    let w = world();
    w.shell("for n in 1 2; do echo $n > src/work.txt; git stash -q; done");
    rehearse(&w, "", &format!("git stash drop 1; git update-index --skip-worktree .gitignore; {COMMIT}"));
    shown(&w).has("entries are dropped").has("overlook changes");
}

#[test]
fn an_index_that_ash_cannot_read_is_named() {
    let w = world();
    w.shell("rm .git/index");
    let long_name =
        format!("git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:.gitignore),{}", "a".repeat(5000));
    rehearse(&w, "", &format!("git read-tree HEAD && {long_name} && git update-index --skip-worktree .gitignore"));
    shown(&w).has("ash cannot read it");
}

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
fn no_ref_is_left_without_its_commit() {
    let w = world();
    let first = rehearse(&w, "write,git", COMMIT);
    let second = rehearse(&w, "", "git branch backup");
    w.shell("ash undo --yes");
    w.ash(&["changes", "apply", "--yes", second.id()]).fails(4).has("refs/heads/backup");
    // Packed commits count.
    w.shell(&format!("ash changes apply --yes {}; git repack -qad; ash changes apply --yes; git fsck", first.id()));

    for (line, meanwhile, verb) in [
        (COMMIT, "git tag v0 HEAD~; ash undo --yes; git prune", "changes apply --yes"),
        ("git update-ref -d refs/heads/side", "git prune", "undo --yes"),
    ] {
        let w = world();
        w.shell("git -c core.logAllRefUpdates=false branch side $(git commit-tree -m Aside HEAD^{tree})");
        assert_eq!(rehearse(&w, "write,git", line).status(), "applied");
        w.shell(meanwhile);
        w.ash(&words(verb)).fails(4).has("does not have the commits");
        w.shell("git fsck; git status");
    }
}

#[test]
fn a_ref_that_the_user_has_made_and_packed_is_a_conflict() {
    let w = world();
    w.shell(COMMIT);
    rehearse(&w, "", "git tag v1 HEAD~");
    w.shell("git tag v1; git pack-refs --all");
    w.ash(&words("changes apply --yes")).fails(4).has("refs/tags/v1");
    w.shell("git diff --quiet v1; git tag -d v1; ash changes apply --yes; git diff --quiet v1 HEAD~");
}

#[test]
fn housekeeping_and_broken_refs_mislead_no_review() {
    let w = world();
    w.shell("git repack -qadb");
    assert_eq!(rehearse(&w, "write,git", "git gc -q --aggressive; git repack -qad").status(), "applied");
    shown(&w).lacks("refs/heads/trunk");
    w.shell(&format!("ash undo --yes; git fsck; echo {} > .git/refs/tags/broken", "ab".repeat(20)));
    rehearse(&w, "", &format!("{COMMIT}; touch new; git add -N new"));
    shown(&w).has("Add more (Robin Tester)").lacks("overlook");
}
