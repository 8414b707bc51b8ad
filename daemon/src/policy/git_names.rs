//! Which of git's own files are only data. Whatever is not listed here may make git run a program, or read elsewhere.

/// At the top of a git folder.
const FILES: &[&str] = &[
    "HEAD",
    "ORIG_HEAD",
    "FETCH_HEAD",
    "MERGE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "AUTO_MERGE",
    "COMMIT_EDITMSG",
    "TAG_EDITMSG",
    "MERGE_MSG",
    "SQUASH_MSG",
    "MERGE_MODE",
    "MERGE_RR",
    "index",
    "packed-refs",
];
const PACK_ENDINGS: &[&str] = &["pack", "idx", "rev", "keep", "mtimes"];
/// What `git init` writes.
const NEW_SETTINGS: &[&str] = &[
    "core.repositoryformatversion",
    "core.filemode",
    "core.logallrefupdates",
    "core.bare",
    "core.ignorecase",
    "core.precomposeunicode",
    "core.symlinks",
    "extensions.objectformat",
    "user.name",
    "user.email",
];

/// For a path within a git folder, as its names. Folders count as what they hold.
pub fn is_inert(names: &[&str]) -> bool {
    match names {
        ["refs", "replace", ..] => false,
        ["refs" | "logs" | "rr-cache", ..] => !names.iter().any(|name| name.eq_ignore_ascii_case(".git")),
        ["objects"] | ["objects", "info"] | ["objects", "info", "packs"] | ["info"] | ["info", "refs"] => true,
        [name] => FILES.contains(name) || name.strip_prefix("sharedindex.").is_some_and(is_hexadecimal),
        _ => is_object(names),
    }
}

/// Named by its content, or a folder of such.
pub fn is_object(names: &[&str]) -> bool {
    match names {
        ["objects", "pack"] => true,
        ["objects", "pack", name] => name
            .strip_prefix("pack-")
            .and_then(|name| name.split_once('.'))
            .is_some_and(|(hash, ending)| is_hexadecimal(hash) && PACK_ENDINGS.contains(&ending)),
        ["objects", first, rest @ ..] => {
            first.len() == 2 && rest.len() < 2 && names[1..].iter().all(|name| is_hexadecimal(name))
        }
        _ => false,
    }
}

/// For the new text of a file that is inert by its name. Git also follows refs that are oddly written, which a review
/// would misread, and `packed-refs` can replace any object.
pub fn are_refs_inert(names: &[&str], before: &str, after: &str) -> bool {
    let is_name =
        |text: &str| text.starts_with("refs/") && !text.contains(|c: char| c.is_ascii_whitespace() || c.is_control());
    match names {
        ["HEAD"] | ["refs", ..] => {
            let value = after.strip_suffix('\n').unwrap_or(after);
            is_hash(value) || value.strip_prefix("ref: ").is_some_and(is_name)
        }
        ["packed-refs"] => after.split_terminator('\n').all(|line| match line.split_once(' ') {
            Some(("#", _)) => true,
            Some((hash, name)) if name.starts_with("refs/replace/") => {
                is_hash(hash) && before.lines().any(|old| old == line)
            }
            Some((hash, name)) => is_hash(hash) && is_name(name),
            None => line.strip_prefix('^').is_some_and(is_hash),
        }),
        _ => true,
    }
}

/// What else a new repository has, but for its settings.
pub fn is_inert_when_new(names: &[&str]) -> bool {
    match names {
        [] | ["description" | "branches" | "hooks"] | ["info", "exclude"] => true,
        ["hooks", hook] => hook.ends_with(".sample"),
        _ => is_inert(names),
    }
}

/// It takes only the plainest syntax, since git has ways to continue a line or to set a key after a section's name.
pub fn are_settings_inert(config: &str) -> bool {
    let mut section = "";
    config.split('\n').map(|line| line.trim_matches([' ', '\t'])).filter(|line| !line.is_empty()).all(|line| {
        if let Some(name) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            section = name;
            return name.chars().all(|c| c.is_ascii_alphabetic());
        }
        line.split_once('=').is_some_and(|(name, value)| {
            NEW_SETTINGS.contains(&format!("{section}.{}", name.trim_end()).to_lowercase().as_str())
                && !value.contains(|c: char| c == '\\' || c.is_control())
        })
    })
}

pub fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && is_hexadecimal(text)
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_data_is_inert() {
        let inert = |path: &str| is_inert(&path.split('/').collect::<Vec<_>>());
        "HEAD index refs/heads/a/b logs/HEAD objects/ab/cdef objects/pack/pack-1f.idx"
            .split(' ')
            .for_each(|path| assert!(inert(path), "{path}"));
        let others = "config hooks/x commondir objects/info/alternates rebase-merge/git-rebase-todo refs/replace/ab \
                      info/attributes shallow config.worktree objects/pack/pack-1f.promisor refs/.git/config Index";
        others.split(' ').for_each(|path| assert!(!inert(path), "{path}"));
    }

    #[test]
    fn settings_are_inert_only_as_git_init_writes_them() {
        assert!(are_settings_inert("[core]\n\tbare = false\n\tfileMode = true\n[user]\n\tname = A B\n"));
        for config in [
            "[core]\npager = x",
            "[core] pager = [x]",
            "[user]\nname = a\\\n",
            "[include]\npath = x",
            "[core]\nbare = 1\rpager = x",
        ] {
            assert!(!are_settings_inert(config), "{config}");
        }
    }
}
