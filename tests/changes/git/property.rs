//! Random git commands give through ash what they give in plain bash, with the user's own housekeeping in between.

use std::time::{SystemTime, UNIX_EPOCH};

use super::*;

/// `@F` is a file, `@B` a branch and `@N` a number that is new each time. Many fail in many states, which is as telling.
const COMMANDS: &[&str] = &[
    "echo @N >> @F; git add @F; git commit -qm @N",
    "echo @N > @F; git commit -qam @N",
    "echo @N >> @F; git add @F",
    "git commit -q --amend --allow-empty -m @N",
    "git rm -qf @F",
    "git mv @F moved@N",
    "git branch @B",
    "git branch -f @B HEAD~",
    "git branch -qD @B",
    "git branch -m @B",
    "git switch -q @B",
    "git switch -qC @B",
    "git switch -q -",
    "git switch -q --detach HEAD~",
    "git switch -qc from@N origin/trunk",
    "git tag -f @B",
    "git tag -am Note v@N",
    "git tag -d @B",
    "echo @N >> @F; git stash -qu",
    "git stash pop -q",
    "git stash drop -q 1",
    "git reset -q --hard HEAD~",
    "git reset -q --soft HEAD~",
    "git merge -q --no-edit refs/heads/@B",
    "git merge -q --no-edit origin/trunk",
    "git rebase -q origin/trunk",
    "git cherry-pick refs/heads/@B",
    "git revert --no-edit HEAD",
    "git add -A; git rebase --continue || git merge --continue || git cherry-pick --continue",
    "git rebase --abort || git merge --abort || git cherry-pick --abort",
    "git notes add -fm @N",
    "git worktree add -q --detach trees/@B",
    "git -C trees/a commit -q --allow-empty -m @N",
    "git worktree remove -f trees/a",
    "git gc -q",
    "git pack-refs --all",
    "git update-index --split-index",
];
const USERS_OWN: &[&str] = &[
    "true",
    "git status",
    "git gc -q",
    "git fetch -q",
    "git pack-refs --all",
    "git repack -qd; git multi-pack-index write; git commit-graph write --reachable",
];
/// Refs, logs, the stash, settings, and each work tree with its index and its files.
const STATE: &str = r#"git fsck --strict --no-dangling 2>&1; git for-each-ref; git stash list --format='%H %gs'; git config --local -l
    for branch in $(git for-each-ref --format='%(refname)' refs/heads); do git reflog --format='log %H %gs' $branch --; done
    for tree in . $(find trees -name .git -printf '%h\n' 2>/dev/null | sort); do (
        cd $tree; git status --long; git rev-parse HEAD; git ls-files -sv; git reflog --format='log %H %gs'
    ) done
    find . -name .git -prune -o -type f -exec cksum {} + | sort"#;

struct Trial {
    w: World,
    random: fastrand::Rng,
    numbers: u32,
    story: String,
}

impl Trial {
    fn line(&mut self) -> String {
        let commands: Vec<_> = (0..self.random.usize(1..6)).map(|_| self.command()).collect();
        format!("export GIT_EDITOR=true; {}; true", commands.join("; "))
    }

    fn command(&mut self) -> String {
        self.numbers += 1;
        let command = self.random.choice(COMMANDS).unwrap();
        let file = self.random.choice(["one", "two", "src/work.txt"]).unwrap();
        let branch = self.random.choice(["a", "b", "a/c", "trunk"]).unwrap();
        command.replace("@F", file).replace("@B", branch).replace("@N", &self.numbers.to_string())
    }

    /// In both copies. Returns what it was.
    fn let_the_user_work(&mut self) -> String {
        let line = self.random.choice(USERS_OWN).unwrap();
        self.story += &format!("user: {line}\n");
        self.w.shell(&format!("{line}; cd ~/plain; {line}"));
        format!("{line}; ")
    }

    fn ash(&mut self, line: &str) {
        self.story += &format!("ash {line}\n");
        let output = self.w.ash(&words(line)).run();
        assert_eq!(output.code, 0, "{}\n{}", self.story, output.stderr);
    }

    fn compare_but_for(&self, is_left_out: impl Fn(&str) -> bool) {
        let [through_ash, plain] = ["project", "plain"].map(|copy| self.w.shell(&format!("cd ~/{copy}; {STATE}")));
        let beyond = |one: &str, other: &str| -> Vec<String> {
            one.lines().filter(|line| !other.lines().any(|it| it == *line)).map(String::from).collect()
        };
        assert!(
            through_ash.lines().filter(|line| !is_left_out(line)).eq(plain.lines().filter(|line| !is_left_out(line))),
            "{}\nonly through ash: {:#?}\nonly in bash: {:#?}",
            self.story,
            beyond(&through_ash, &plain),
            beyond(&plain, &through_ash)
        );
        through_ash.lacks("missing").lacks("error");
    }

    fn compare(&self) {
        self.compare_but_for(|_| false);
    }

    fn round(&mut self) {
        let line = self.line();
        self.story += &format!("model: {line}\n");
        self.numbers += 1;
        self.w.shell(&format!("cd ~/origin; echo {} >> two; git commit -qam Theirs", self.numbers));
        self.w.shell("rm -rf ~/earlier; cp -a ~/plain ~/earlier");
        self.w.program("bash", &["-c", &format!("cd ~/plain; {line}")]).exits(0);
        if rehearse(&self.w, "", &line).status() == "none" {
            // Lines in a log are no change by themselves.
            self.compare_but_for(|line| line.starts_with("log "));
            self.w.shell("cd; rm -rf plain; mv earlier plain");
            return;
        }
        let mut users_work = self.let_the_user_work();
        self.ash("changes apply --yes");
        self.compare();
        if self.random.bool() {
            users_work += &self.let_the_user_work();
            self.ash("undo --yes");
            self.w.shell(&format!("cd; rm -rf plain; mv earlier plain; cd plain; {users_work} true"));
            self.compare();
        }
    }
}

fn agrees_with_bash(make: impl Fn() -> World, first_seed: u64) {
    let asked = std::env::var("PROPERTY_CASES").ok().map(|cases| cases.parse().unwrap());
    let seeds = asked.unwrap_or(if is_slow_run() { 8 } else { 1 });
    for seed in first_seed..first_seed + seeds {
        // The same commands then make the same commits, and none is old enough to expire.
        let now = format!("{} +0530", SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs());
        let w = make().with("GIT_AUTHOR_DATE", &now).with("GIT_COMMITTER_DATE", &now);
        w.shell(
            "rm -f .env; echo trees > .gitignore; touch one two; git add .; git commit -qm Start; git clone -q . ~/origin
            git remote add origin ~/origin; git fetch -q; git branch a; cp -a . ~/plain",
        );
        let mut trial =
            Trial { w, random: fastrand::Rng::with_seed(seed), numbers: 0, story: format!("seed {seed}\n") };
        (0..10).for_each(|_| trial.round());
    }
}

#[test]
fn with_the_systems_git() {
    agrees_with_bash(world, 100);
}

#[test]
fn with_the_newest_git_and_refs_in_files() {
    agrees_with_bash(|| newest_git_world("files"), 200);
}

#[test]
fn with_the_newest_git_and_refs_in_tables() {
    agrees_with_bash(|| newest_git_world("reftable"), 300);
}

#[test]
fn in_a_copy() {
    agrees_with_bash(|| world().on(System::NoNamespaces), 400);
}
