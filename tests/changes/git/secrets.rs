//! Secret files that git tracks.

use super::*;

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
fn an_edit_that_git_was_not_shown_is_named_to_the_model_and_the_user() {
    let w = world();
    w.shell("echo 'use node 18' > .envrc; git add .; git commit -qm Tools; git update-index --split-index");
    let done = applied(&w, COMMIT);
    [done.result, done.stderr].iter().for_each(|told| _ = told.lacks(".envrc"));
    w.shell("echo 'use node 22' > .envrc");
    for line in [COMMIT, "echo x > .gitignore; git stash -q"] {
        let done = applied(&w, line);
        done.result.has("uncommitted edits").has(".envrc").lacks("node 22");
        done.stderr.has("no commit or stash has them: .envrc");
        assert_eq!(w.shell("git status --short; cat .envrc"), " M .envrc\nuse node 22\n");
    }
}

#[test]
fn a_branch_moves_with_its_secret_or_not_at_all() {
    const SWITCH: &str = "git reset -q --hard; git switch -q side";
    let w = worlds().next().unwrap();
    w.shell("echo A=1 > .env.test; git add .; git commit -qm One; git switch -qc side; echo A=22 > .env.test; git commit -qam Two; git switch -q trunk");
    rehearse(&w, BOTH, "git switch side").result.has("will not replace them").has(".env.test");
    assert_eq!(rehearse(&w, BOTH, SWITCH).status(), "pending");
    shown(&w).has("Sensitive:\n  changed  .env.test");
    apply_by_hand(&w);
    assert_eq!(w.shell("git status -sb; cat .env.test; ash undo --yes; git status -sb"), "## side\nA=22\n## trunk\n");

    w.shell("echo A=mine > .env.test");
    w.provider.script([shell(SWITCH)]);
    asking(&w, BOTH).exits(4).stderr.has(".env.test");
    assert_eq!(w.shell("git branch --show-current; cat .env.test"), "trunk\nA=mine\n");
}
