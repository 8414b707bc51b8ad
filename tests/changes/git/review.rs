//! What a review says of git's data.

use super::*;

const TWO_SIDES: &str =
    "git switch -qc side; echo a > src/work.txt; git commit -qam Ours; git commit -qm Later --allow-empty
    git switch -q trunk; echo b > src/work.txt; git commit -qam Theirs; git switch -q side";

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
fn dropped_stashes_and_overlooked_files_are_named() {
    let w = world();
    w.shell("for n in 1 2; do echo $n > src/work.txt; git stash -q; done");
    rehearse(&w, "", &format!("git stash drop 1; git update-index --skip-worktree .gitignore; {COMMIT}"));
    shown(&w).has("dropped: WIP on trunk").has("overlook changes");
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
fn a_paused_rebase_is_a_few_ordinary_rows_and_the_user_can_finish_it() {
    for w in each_format() {
        w.shell(TWO_SIDES);
        applied(&w, "git rebase trunk || true");
        let review = shown(&w);
        review.has("rebase   is under way on side, with 1 step to go").has("1 file in conflict").lacks("rebase-merge");
        w.shell("echo c > src/work.txt; git add .; GIT_EDITOR=true git rebase --continue");
        assert_eq!(subjects(&w), "Later\nOurs\nTheirs\nCount the herons\n");
    }
    let w = world();
    w.shell(&format!("{TWO_SIDES}; git rebase --exec true trunk || true"));
    applied(&w, "git rebase --abort");
    shown(&w).has("rebase   is over");
}

#[test]
fn a_commit_that_only_a_stash_or_a_paused_operation_names_is_shown() {
    let planted =
        "echo planted > src/work.txt; git commit -qam Planted; h=$(git rev-parse HEAD); git reset -q --hard HEAD~";
    for plant in [
        "sed -i \"1{h;s/ [0-9a-f]* / $h /;G}\" .git/logs/refs/stash",
        "echo $h > .git/MERGE_HEAD",
        "mkdir .git/rebase-merge; echo pick $h > .git/rebase-merge/git-rebase-todo",
        "mkdir .git/rebase-merge; echo pick $(git rev-parse --short $h) > .git/rebase-merge/git-rebase-todo",
    ] {
        let w = world();
        w.shell("echo mine >> src/work.txt; git stash -q");
        rehearse(&w, "", &format!("{planted}; {plant}"));
        shown(&w).has("+planted");
    }
}

#[test]
fn a_worktree_takes_one_row_beside_its_files() {
    for w in each_format() {
        applied(&w, "git worktree add -q side");
        shown(&w).has("worktree side is added, on side").lacks("DIRC").lacks("index").lacks("commondir");
        applied(&w, "git worktree remove side");
        shown(&w).has("worktree side is removed");
        assert_eq!(w.shell("ash undo --yes; git -C side status -sb"), "## side\n");
    }
}

#[test]
fn work_that_comes_to_nothing_leaves_nothing_to_review() {
    for w in each_format() {
        w.shell("echo mine >> src/work.txt; git branch side");
        for line in [
            "git commit -am ''",
            "git -c user.useConfigOnly=true switch -q side; git switch -q -",
            "git pack-refs --all",
            "git fetch ./nowhere || true",
        ] {
            assert_eq!(rehearse(&w, "", line).status(), "none", "{line}");
        }
        rehearse(&w, "", "git stash create").stderr.has("Not kept, as no ref or index names them");
    }
}

#[test]
fn commits_that_leave_their_branch_are_counted() {
    let w = world();
    w.shell(TWO_SIDES);
    rehearse(&w, "", COMMIT);
    shown(&w).lacks("no branch");
    rehearse(&w, "", "git reset -q --hard HEAD~2");
    shown(&w).has("2 commits left on no branch or tag");
    rehearse(&w, "", "git config user.email other@example.com");
    shown(&w).lacks("git's logs");
}

#[test]
fn tracking_a_branch_is_ordinary_and_is_shown_as_settings() {
    let w = world();
    w.shell("git branch stable; git clone -q --bare . ~/origin.git; git branch -qD stable; git remote add origin ~/origin.git; git fetch -q");
    applied(&w, "git switch -q stable");
    shown(&w).has("setting  branch.stable.remote = origin");
    applied(&w, "git switch -q -; git branch -qD stable");
    shown(&w).has("branch.stable.remote is unset");
}
