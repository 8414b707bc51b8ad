//! Which of git's own files are only data. Whatever is not listed here may make git run a program, or read elsewhere.

use super::{
    config::{self, Setting},
    names::{Part, is_hash, is_ref_name, part},
    todo,
};

/// What `git init` writes, and who the user is.
const NEW_SETTINGS: &str = "core.repositoryformatversion core.filemode core.logallrefupdates core.bare core.ignorecase \
    core.precomposeunicode core.symlinks extensions.objectformat user.name user.email";
const BRANCH_KEYS: [&str; 4] = ["merge", "rebase", "description", "vscode-merge-base"];
/// What a paused rebase keeps that is only a message, a switch, a count or a commit.
const REBASE_FILES: &str = "allow_rerere_autoupdate amend author-script autostash cdate_is_adate current-fixups done \
    drop_redundant_commits dropped end git-rebase-todo.backup gpg_sign_opt head-name ignore_date interactive \
    keep_redundant_commits message message-fixup message-squash msgnum no-reschedule-failed-exec onto orig-head patch quiet \
    refs-to-delete reschedule-failed-exec rewritten-list rewritten-pending signoff squash-onto stopped-sha strategy_opts \
    update-refs verbose";
/// Git runs any other as the program `git-merge-NAME`.
const OWN_STRATEGIES: [&str; 6] = ["ort", "recursive", "resolve", "octopus", "ours", "subtree"];
/// In `refs/heads`, where tables hold the refs.
const TABLES_MARK: &str = "this repository uses the reftable format\n";

/// One file or folder of a git folder that is written or deleted.
pub struct Written<'a> {
    pub names: &'a [&'a str],
    pub ends_as_file: bool,
    pub is_in_new_repository: bool,
    pub is_in_worktree_folder: bool,
    /// Its text, which is empty if there was none.
    pub before: &'a dyn Fn() -> String,
    pub after: &'a dyn Fn() -> Option<String>,
}

impl Written<'_> {
    /// A folder counts as what it holds.
    pub fn is_inert(&self) -> bool {
        let holds = |test: &dyn Fn(&str) -> bool| !self.ends_as_file || (self.after)().is_some_and(|text| test(&text));
        match (part(self.names), self.names) {
            (Part::Refs, ["refs", "replace", ..]) => false,
            (Part::Refs, ["logs" | "reftable", ..]) => true,
            (Part::Refs, ["packed-refs"]) => holds(&|text| are_packed_refs_inert(&(self.before)(), text)),
            (Part::Refs, _) => holds(&|text| text == TABLES_MARK || is_plain_value(text.trim_end_matches('\n'))),
            (Part::Shortcut | Part::ObjectFolder, _) => !self.ends_as_file,
            (Part::Operation, _) => holds(&|text| is_operation_inert(self.names, text)),
            (Part::Rerere, _) => holds(&str::is_empty),
            (Part::Other, ["FETCH_HEAD" | "info" | "worktrees"]) => true,
            (Part::Other, ["config"]) => self.ends_as_file && holds(&|text| self.are_settings_inert(text)),
            (Part::Other, [] | ["gitdir" | "locked"]) if self.is_in_worktree_folder => true,
            (Part::Other, ["commondir"]) if self.is_in_worktree_folder => holds(&|text| text == "../..\n"),
            (Part::Other, [] | ["description" | "branches" | "hooks"] | ["info", "exclude"]) => {
                self.is_in_new_repository
            }
            (Part::Other, ["hooks", hook]) => hook.ends_with(".sample"),
            (Part::Other, _) => false,
            _ => true,
        }
    }

    /// Whether all that matters is as it was.
    fn are_settings_inert(&self, after: &str) -> bool {
        let before = (self.before)();
        // Git's own commands write no comment, and the review of a plain change shows only settings.
        let [old_comments, new_comments] = [&*before, after]
            .map(|text| Vec::from_iter(text.lines().filter(|line| line.trim_start().starts_with(['#', ';']))));
        let is_as_git_writes = old_comments == new_comments;
        let Some((before, after)) = config::parse(&before).zip(config::parse(after)) else { return false };
        let is_remote = |name: &str| {
            name == "." || before.iter().any(|it| it.name() == "remote.url" && it.subsection.as_deref() == Some(name))
        };
        let matters = |setting: &&Setting| match (setting.section.as_str(), setting.key.as_str()) {
            // Any other value is an address.
            ("branch", "remote" | "pushremote") => !is_remote(setting.text()),
            ("branch", key) => !BRANCH_KEYS.contains(&key),
            ("lfs", "repositoryformatversion") => false,
            _ if !self.is_in_new_repository => true,
            ("extensions", "refstorage") => !["files", "reftable"].contains(&setting.text()),
            _ => !NEW_SETTINGS.split_whitespace().any(|name| name == setting.full_name()),
        };
        is_as_git_writes && before.iter().filter(matters).eq(after.iter().filter(matters))
    }
}

/// Git also follows refs that are oddly written, which a review would misread.
pub fn is_plain_value(value: &str) -> bool {
    let is_target = |name: &str| (name.starts_with("refs/") && is_ref_name(name)) || name == "refs/heads/.invalid";
    is_hash(value) || value.strip_prefix("ref: ").is_some_and(is_target)
}

/// A ref under `refs/replace` makes git take one object for another.
pub fn is_plain_ref(name: &str, value: Option<&str>) -> bool {
    is_ref_name(name) && !name.starts_with("refs/replace/") && value.is_none_or(is_plain_value)
}

fn are_packed_refs_inert(before: &str, after: &str) -> bool {
    after.split_terminator('\n').all(|line| match line.split_once(' ') {
        Some(("#", _)) => true,
        Some((hash, name)) => is_hash(hash) && (is_plain_ref(name, None) || before.lines().any(|old| old == line)),
        None => line.strip_prefix('^').is_some_and(is_hash),
    })
}

fn is_operation_inert(names: &[&str], text: &str) -> bool {
    let is_own_strategy = |name: &str| OWN_STRATEGIES.contains(&name.trim_end_matches('\n'));
    match names {
        ["rebase-merge", "git-rebase-todo"] | ["sequencer", "todo"] => {
            todo::steps(text).all(|step| todo::commits(step).is_some())
        }
        ["rebase-merge", "strategy"] => is_own_strategy(text),
        ["rebase-merge", "head-name" | "update-refs"] => !text.contains("refs/replace/"),
        ["rebase-merge", name] => REBASE_FILES.split_whitespace().any(|known| known == *name),
        ["sequencer", "head" | "abort-safety"] => true,
        ["sequencer", "opts"] => config::parse(text).is_some_and(|options| {
            options.iter().all(|it| it.section == "options" && (it.key != "strategy" || is_own_strategy(it.text())))
        }),
        // `git am` keeps patches that no review shows, and options that write to any file.
        ["rebase-apply" | "sequencer" | "rebase-merge", ..] => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REMOTE: &str = "[remote \"origin\"]\nurl = https://host/a\n";

    fn is_inert(path: &str, text: &str, is_in_new_repository: bool) -> bool {
        let before = if is_in_new_repository { "" } else { REMOTE };
        let written = Written {
            names: &Vec::from_iter(path.split('/')),
            ends_as_file: true,
            is_in_new_repository,
            is_in_worktree_folder: false,
            before: &|| before.into(),
            after: &|| Some(text.replace("OLD", before).replace("HASH", &"a".repeat(40))),
        };
        written.is_inert()
    }

    #[test]
    fn only_data_is_inert() {
        for (path, text, expected) in [
            ("HEAD", "ref: refs/heads/a\n", true),
            ("HEAD", "ref: ../../a\n", false),
            ("refs/heads/a", "HASH x\n", false),
            ("refs/replace/a", "HASH\n", false),
            ("packed-refs", "# x\nHASH refs/tags/a\n^HASH\n", true),
            ("packed-refs", "HASH refs/replace/HASH\n", false),
            ("rebase-merge/git-rebase-todo", "pick HASH # exec\n\n# exec x\nf HASH\n", true),
            ("rebase-merge/git-rebase-todo", "pick HASH\n  x make\n", false),
            ("rebase-merge/strategy", "ort\n", true),
            ("rebase-merge/strategy", "planted\n", false),
            ("rebase-merge/unknown", "", false),
            ("sequencer/opts", "[options]\nsignoff = true\n", true),
            ("sequencer/opts", "[options]\nstrategy = planted\n", false),
            ("rebase-apply/0001", "", false),
            ("config", "OLD[branch \"a\"]\nremote = origin\nmerge = refs/heads/a\n", true),
            ("config", "OLD[branch \"a\"]\nremote = https://other/a\n", false),
            ("config", "OLD[branch \"a\"]\nmergeOptions = -s planted\n", false),
            ("config", "OLD[branch \"a\"] [core] pager = x\n", false),
            ("config", "OLD[user]\nname = a\n", false),
            ("config", "OLD# a\n", false),
            ("config", "", false),
            ("commondir", "../..\n", false),
        ] {
            assert_eq!(is_inert(path, text, false), expected, "{path}: {text}");
        }
        let others =
            "hooks/x objects/info/alternates objects/info/commit-graph info/attributes shallow config.worktree";
        others.split(' ').for_each(|path| assert!(!is_inert(path, "", true), "{path}"));
    }

    #[test]
    fn a_new_repositorys_settings_are_inert_only_as_git_init_writes_them() {
        let usual =
            "[core]\n\tbare = false\n\tfileMode = true\n[user]\n\tname = A B\n[extensions]\nrefStorage = reftable\n";
        assert!(is_inert("config", usual, true));
        for text in ["[core] pager = [x]", "[include]\npath = x", "[extensions]\nrefStorage = files:///a", "[core"] {
            assert!(!is_inert("config", text, true), "{text}");
        }
    }
}
