//! A ref is a value, however it is stored and whatever the user's git does meanwhile.

use super::*;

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
fn the_users_commit_during_the_turn_is_built_on_or_is_a_conflict() {
    const MINE: &str = "git commit -qm Mine --allow-empty; git gc -q";
    for w in each_format() {
        w.shell("git branch side; git gc -q");
        let later = vec![shell("git branch -qf side $(git commit-tree -m Aside -p side HEAD^{tree}); git tag -l")];
        assert_eq!(interleave(&w, BOTH, vec![shell("git tag v1")], MINE, later).code, 0);
        w.provider.last().newest().has("v1");
        assert_eq!(subjects(&w), "Mine\nCount the herons\n");
        assert_eq!(w.shell("git log -1 --format=%s side; git tag"), "Aside\nv1\n");

        let output = interleave(&w, BOTH, vec![shell(COMMIT)], MINE, vec![shell("git log")]);
        assert_eq!(output.code, 4);
        output.stderr.has(".git/refs/heads/trunk");
        w.provider.last().newest().has("Add more");
        assert_eq!(subjects(&w), "Mine\nMine\nCount the herons\n");
    }
    let w = world();
    assert_eq!(interleave(&w, BOTH, vec![shell("git tag v1")], MINE, vec![shell(COMMIT)]).code, 0);
    assert_eq!(subjects(&w), "Add more\nMine\nCount the herons\n");
}

/// The user works while one call waits between reading the refs and writing them.
fn within_a_call(w: &World, before: &str, meanwhile: &str, after: &str) -> Output {
    w.shell("git commit -qm Second --allow-empty; git branch other; git gc -q");
    let waiting = "until ls | grep -q go-on; do sleep 0.05; done";
    w.provider.script([shell(&format!("{before}; sleep 0.3; touch /tmp/waiting; {waiting}; {after}"))]);
    let run = asking(w, BOTH).start();
    until("the call waits", || w.has_stored("waiting"));
    w.shell(&format!("{meanwhile}; touch go-on"));
    run.finish()
}

#[test]
fn what_the_user_does_within_a_call_is_never_taken_back() {
    const READ: &str = "git status; git log --all";
    const USERS: &str = "git for-each-ref refs/heads refs/stash; git ls-files -s";
    for (before, meanwhile, after, code) in [
        (READ, "touch mine; git add mine; git commit -qm Mine", COMMIT, 4),
        (READ, "touch mine; git add mine", "touch new; git add new", 4),
        (READ, "git commit -qm Mine --allow-empty; git branch mine; git gc -q", "git tag v1; git pack-refs --all", 0),
        (READ, "echo mine > src/work.txt; git stash -q", "git tag v1", 0),
    ] {
        for w in each_format() {
            let output = within_a_call(&w, before, &format!("{meanwhile}; ({USERS}) > ~/theirs"), after);
            assert_eq!(w.shell(USERS), w.read("theirs"), "{meanwhile}: {}", output.stderr);
            assert_eq!(output.code, code, "{meanwhile}: {}", output.stderr);
        }
    }
    for w in each_format() {
        let output = within_a_call(&w, "true", "touch mine; git add mine; git commit -qm Mine", COMMIT);
        assert_eq!(
            (output.code, &*subjects(&w)),
            (0, "Add more\nMine\nSecond\nCount the herons\n"),
            "{}",
            output.stderr
        );
    }
    let w = world();
    let output = within_a_call(&w, READ, "git commit -qm Mine --allow-empty; git gc -q", "git branch");
    assert_eq!(output.code, 0);
    w.provider.last().newest().has("packed its refs during this call");
}

#[test]
fn no_grant_applies_what_git_did_while_it_missed_the_users_refs() {
    let w = world();
    let output = within_a_call(&w, "git log -1", "git tag v1; git gc -q", "git tag -f v2");
    output.stderr.has("may have missed others").has("pending");
}

#[test]
fn a_switch_between_two_calls_is_a_conflict_and_a_ref_that_shows_as_it_was_is_named() {
    for w in each_format() {
        let output = interleave(&w, BOTH, vec![shell(COMMIT)], "git switch -qc mine", vec![shell("git status")]);
        assert_eq!((output.code, &*w.shell("git status -sb")), (4, "## mine\n"), "{}", output.stderr);
    }
    let w = newest_git_world("reftable");
    interleave(&w, BOTH, vec![shell("git tag v1")], "git commit -qm Mine --allow-empty", vec![shell("git log")]);
    w.provider.last().newest().has("goes on showing their old values").has("refs/heads/trunk");
}

#[test]
fn a_worktree_that_the_view_does_not_show_is_not_pruned() {
    let w = world();
    w.shell("git worktree add -q --detach ~/side; git worktree add -q --detach ~/gone; rm -r ~/gone; touch ~/side/a; git -C ~/side add a");
    applied(&w, "git worktree prune").stderr.has("its worktree is still there: .git/worktrees/side").lacks("goes with");
    assert_eq!(w.shell("git -C ~/side status -s; ls .git/worktrees"), "A  a\nside\n");
    assert_eq!(rehearse(&w, BOTH, "echo /elsewhere/.git > .git/worktrees/side/gitdir").status(), "pending");
}

#[test]
fn a_branch_whose_name_is_no_text_is_left_alone() {
    let w = world();
    w.shell("git branch \"$(printf 'b\\377')\"");
    applied(&w, &format!("{COMMIT}; git gc -q"));
    assert_eq!(w.shell("git branch | wc -l"), "2\n");
}

#[test]
fn no_branch_moves_or_goes_from_under_a_head() {
    for w in each_format() {
        applied(&w, "git branch side");
        for (there, back, named) in [
            ("git switch -q side", "git switch -q trunk", ".git/HEAD"),
            ("git worktree add -q ~/side side", "git worktree remove ~/side", ".git/worktrees/side/HEAD"),
        ] {
            w.shell(there);
            w.ash(&words("undo --yes")).fails(4).has(named);
            w.shell(back);
        }
        w.shell("ash undo --yes");
        rehearse(&w, "", COMMIT);
        w.shell("git switch -qc other");
        w.ash(&words("changes apply --yes")).fails(4).has(".git/HEAD");
        w.shell("git switch -q trunk; ash changes apply --yes");
    }
}

#[test]
fn a_lock_of_the_users_git_is_respected_and_one_of_the_models_is_dropped() {
    let w = world();
    rehearse(&w, "", &format!("{COMMIT}; touch .git/index.lock"));
    for lock in [".git/index.lock", ".git/refs/heads/trunk.lock"] {
        w.shell(&format!("touch {lock}"));
        w.ash(&words("changes apply --yes")).fails(4).has(lock);
        w.shell(&format!("rm {lock}"));
    }
    assert_eq!(
        w.shell("ash changes apply --yes; find .git -name '*.lock' -o -name 'ash-*'; touch .git/index.lock"),
        ""
    );
    applied(&w, &format!("rm .git/index.lock; {COMMIT}"));
}

#[test]
fn what_the_user_has_fetched_too_is_left_to_them() {
    for w in each_format() {
        w.shell(
            "git clone -q . ~/origin; git remote add origin ~/origin; git -C ~/origin commit -qm Theirs --allow-empty",
        );
        let told = rehearse(&w, "", "git fetch origin").result;
        told.has("name it in \"paths\"").has(&format!("{}/origin", w.home.display()));
        rehearse_all(&w, asking(&w, ""), [opening(&["~/origin"], "git pull -q origin trunk")]);
        w.shell("git fetch -q; ash changes apply --yes");
        assert_eq!(subjects(&w), "Theirs\nCount the herons\n");
        assert_eq!(w.shell("git fetch -q; ash undo --yes; git log -1 --format=%s origin/trunk"), "Theirs\n");
        assert_eq!(subjects(&w), "Count the herons\n");

        let upstream = |subject| format!("git -C ~/origin commit -qm {subject} --allow-empty");
        w.shell(&upstream("Later"));
        rehearse_all(&w, asking(&w, BOTH), [opening(&["~/origin"], "git pull -q origin trunk")]);
        subjects(&w).has("Later");
        let undo =
            format!("{}; git fetch -q; ash undo --yes 2>&1; git log -1 --format=%s origin/trunk", upstream("Last"));
        w.shell(&undo).has("Left as you have them").has("refs/remotes/origin/trunk\nLast\n");
        assert_eq!(subjects(&w), "Count the herons\n");
    }
}

#[test]
fn a_push_to_a_folder_is_reviewed_applied_and_undone() {
    for w in each_format() {
        w.shell("git clone -q --bare . ~/origin.git; git remote add origin ~/origin.git");
        let push = opening(&["~/origin.git"], &format!("{COMMIT}; git push -qu origin trunk"));
        assert_eq!(rehearse_all(&w, asking(&w, BOTH), [push]).status(), "pending");
        shown(&w).has("~/origin.git (outside the project)").lacks("Sensitive");
        let theirs = "git -C ~/origin.git fsck --no-dangling; git -C ~/origin.git log -1 --format=%s";
        assert_eq!(
            w.shell(&format!("ash changes apply --yes; {theirs}; git status -sb")),
            "Add more\n## trunk...origin/trunk\n"
        );
        assert_eq!(w.shell(&format!("ash undo --yes; {theirs}")), "Count the herons\n");
    }
}

#[test]
fn a_push_as_a_plain_command_moves_the_tracking_branch() {
    let w = world();
    w.shell("git clone -q --bare . origin.git; git remote add origin origin.git; git fetch -q; git commit -qm Mine --allow-empty");
    let done = rehearse_all(&w, asking(&w, "git,network"), [command(&words("git push origin trunk"))]);
    assert_eq!(done.status(), "applied", "{}", done.stderr);
    assert_eq!(w.shell("git log -1 --format=%s origin/trunk"), "Mine\n");
}

#[test]
fn the_next_turn_goes_on_from_pending_refs_and_objects() {
    for w in each_format() {
        w.shell("git branch old; git tag gone; git gc -q");
        rehearse(
            &w,
            "",
            &format!("{COMMIT}; git branch -m old old/new; git tag -d gone; echo x > .gitignore; git stash -q"),
        );
        w.shell("git tag mine; git gc -q");
        let again = shell("git commit -qm Again --allow-empty; git stash list; git for-each-ref --format='%(refname)'");
        let done = rehearse_all(&w, w.look(&["-c", "--grant", BOTH]), [again]);
        let refs = "refs/heads/old/new\nrefs/heads/trunk\nrefs/stash\nrefs/tags/mine\n";
        done.result.has("stash@{0}").has(refs);
        assert_eq!(subjects(&w), "Again\nAdd more\nCount the herons\n");
        assert_eq!(w.shell("git for-each-ref --format='%(refname)'"), refs);
        assert_eq!(w.shell("ash undo --yes; git tag; git branch; git stash list"), "gone\nmine\n  old\n* trunk\n");
    }
}

#[test]
fn thousands_of_refs_come_and_go_and_tags_still_lead_to_their_commits() {
    for w in each_format() {
        w.shell(
            "seq 6000 | sed \"s,.*,create refs/tags/old/& $(git rev-parse HEAD),\" | git update-ref --stdin; git gc -q",
        );
        let many = "seq 300 | sed \"s,.*,create refs/tags/new/& $(git rev-parse HEAD),\" | git update-ref --stdin";
        applied(&w, &format!("{COMMIT}; {many}; git tag -am Note v1; git tag -d old/7"));
        shown(&w).has("Add more").lacks("Count the herons");
        let counted = "git tag | wc -l; git show-ref -d v1 | wc -l; git tag --points-at HEAD -l new/299";
        assert_eq!(w.shell(counted), "6300\n2\nnew/299\n");
        assert_eq!(w.shell("git gc -q; ash undo --yes; git tag | wc -l"), "6000\n");
    }
}

#[test]
fn a_set_outlasts_a_change_of_the_format() {
    let w = newest_git_world("files");
    applied(&w, COMMIT);
    w.shell("git refs migrate --ref-format=reftable; ash undo --yes");
    assert_eq!(subjects(&w), "Count the herons\n");
    w.shell("git refs migrate --ref-format=files; ash changes apply --yes");
    assert_eq!(subjects(&w), "Add more\nCount the herons\n");
}

#[test]
fn a_new_repository_or_worktree_is_taken_back_after_housekeeping_but_not_after_a_commit() {
    for w in each_format() {
        for make in ["git init -q new; git -C new commit -qm First --allow-empty", "git worktree add -q new"] {
            applied(&w, make);
            w.shell(
                "git -C new status; git -C new gc -q; ash undo --yes; test ! -e new; git fsck; ash changes apply --yes",
            );
            w.shell("cd new; git fsck; git switch -q --detach; git commit -qm Mine --allow-empty; git switch -q -");
            w.ash(&words("undo --yes")).fails(4);
            w.shell("git -C new reflog | grep Mine; rm -rf new");
        }
    }
}
