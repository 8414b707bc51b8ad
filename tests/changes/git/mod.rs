//! Git in the view, in its review, and after an undo.

mod logins;
mod objects;
mod property;
mod refs;
mod review;
mod secrets;
mod settings;

use super::*;

const COMMIT: &str = "echo more >> src/work.txt; git commit -qam 'Add more'";
const BOTH: &str = "write,git";

/// With git 2.56, git-lfs and jj first on `PATH`, as a user of conda has them. New repositories store refs in this format.
fn newest_git_world(format: &str) -> World {
    let mut w = World::new().with("GIT_DEFAULT_REF_FORMAT", format);
    w.set("MAMBA_ROOT_PREFIX", std::path::Path::new(newest_git()).parent().unwrap());
    w.set("PATH", format!("{}:{}", newest_git(), w.shell("printf %s \"$PATH\"")));
    w.write("project/src/work.txt", "precious\n");
    w.write("project/.gitignore", ".env\n");
    w.commit("src .gitignore");
    w.shell("git config --global maintenance.autoDetach false");
    w
}

/// The system's git, and the newest with refs in tables.
fn each_format() -> impl Iterator<Item = World> {
    [world as fn() -> World, || newest_git_world("reftable")].into_iter().map(|make| make())
}

/// One shell call, whose changes both grants must apply.
#[track_caller]
fn applied(w: &World, line: &str) -> Rehearsed {
    let done = rehearse(w, BOTH, &format!("set -e; {line}"));
    assert_eq!(done.status(), "applied", "{line}\n{}\n{}", done.result, done.stderr);
    done
}

/// For the newest set, which is sensitive.
#[track_caller]
fn apply_by_hand(w: &World) {
    let terminal = Terminal::start(w, "bash");
    terminal.type_line("ash changes apply");
    terminal.expect("[yes/N");
    terminal.type_line("yes");
    terminal.expect("Applied");
}

#[track_caller]
fn subjects(w: &World) -> String {
    w.shell("git fsck --strict --no-dangling; git log --format=%s")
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
