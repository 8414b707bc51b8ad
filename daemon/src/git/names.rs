//! What each file of a git folder is, going by its name.

use std::path::Path;

use super::todo;

/// Those of githooks(5).
pub const HOOKS: &str = "applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg \
    commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive \
    post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman \
    p4-changelist p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change";
/// The refs that lie outside `refs/`. `FETCH_HEAD` and `MERGE_HEAD` are lists, and always files.
const ROOT_REFS: [&str; 11] = [
    "HEAD",
    "ORIG_HEAD",
    "AUTO_MERGE",
    "REBASE_HEAD",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "MERGE_AUTOSTASH",
    "BISECT_HEAD",
    "BISECT_EXPECTED_REV",
    "NOTES_MERGE_PARTIAL",
    "NOTES_MERGE_REF",
];
const PACK_ENDINGS: [&str; 5] = ["pack", "idx", "keep", "mtimes", "promisor"];
const MAX_REF_BYTES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Refs and their logs, however they are stored.
    Refs,
    LooseObject,
    /// With the files beside it.
    Pack,
    /// An object of LFS.
    LargeFile,
    /// A folder for any of those three.
    ObjectFolder,
    /// It makes git faster, and git believes it over the objects.
    Shortcut,
    /// Git does as well without it.
    Scrap,
    /// What `git rerere` has recorded, and will write into files unasked.
    Rerere,
    Lock,
    Index,
    /// Of a rebase, a merge or the like that is under way.
    Operation,
    Other,
}

/// For a path within a git folder, as its names.
pub fn part(names: &[&str]) -> Part {
    match names {
        [.., last] if last.ends_with(".lock") => Part::Lock,
        _ if names.iter().any(|name| name.eq_ignore_ascii_case(".git")) => Part::Other,
        ["refs" | "logs" | "reftable", ..] | ["packed-refs"] => Part::Refs,
        [name] if ROOT_REFS.contains(name) => Part::Refs,
        ["index"] => Part::Index,
        ["rr-cache", ..] | ["MERGE_RR"] => Part::Rerere,
        ["objects", rest @ ..] => in_objects(rest),
        ["lfs", "tmp" | "cache" | "incomplete" | "logs", ..] => Part::Scrap,
        ["lfs", "objects", first, second, hash] if is_hash(hash) && hash.starts_with(&[*first, second].concat()) => {
            Part::LargeFile
        }
        ["lfs"] | ["lfs", "objects"] | ["lfs", "objects", _] | ["lfs", "objects", _, _] => Part::ObjectFolder,
        ["EDIT_DESCRIPTION" | "gc.log" | "gc.pid" | "packed-refs.new"] | ["info", "refs"] => Part::Scrap,
        [name] if name.ends_with("_EDITMSG") => Part::Scrap,
        [name] if name.starts_with("sharedindex") || name.starts_with("index.stash.") => Part::Scrap,
        ["rebase-merge" | "rebase-apply" | "sequencer", ..] | ["SQUASH_MSG"] => Part::Operation,
        [name] if name.starts_with("MERGE_") || name.starts_with("BISECT_") => Part::Operation,
        _ => Part::Other,
    }
}

pub fn part_of(name: &Path) -> Part {
    part(&Vec::from_iter(name.to_string_lossy().split('/')))
}

/// The objects that a file of refs, or of a paused operation, names for git to use later.
pub fn hashes_in(name: &Path, text: &str) -> Vec<String> {
    const OF_OPERATIONS: [&str; 6] = ["MERGE_HEAD", "head", "onto", "orig-head", "autostash", "update-refs"];
    if name.ends_with("git-rebase-todo") || name.ends_with("sequencer/todo") {
        return todo::steps(text).filter_map(todo::commits).flatten().map(String::from).collect();
    }
    let is_used = match part_of(name) {
        Part::Refs => !name.starts_with("logs") && !name.ends_with("ORIG_HEAD"),
        _ => OF_OPERATIONS.iter().any(|known| name.ends_with(known)),
    };
    let hashes = text.split_whitespace().filter(|word| is_used && is_hash(word));
    hashes.filter(|hash| !is_null(hash)).map(String::from).collect()
}

fn in_objects(names: &[&str]) -> Part {
    let is_temporary = |name: &&str| ["tmp_", ".tmp-", "incoming-"].iter().any(|start| name.starts_with(start));
    match names {
        _ if names.iter().any(is_temporary) => Part::Scrap,
        [] | ["pack" | "info"] => Part::ObjectFolder,
        ["info", "packs"] => Part::Scrap,
        ["info", "commit-graph" | "commit-graphs", ..] => Part::Shortcut,
        ["pack", name, ..] if name.starts_with("multi-pack-index") => Part::Shortcut,
        ["pack", name] => match name.rsplit_once('-').and_then(|(_, rest)| rest.split_once('.')) {
            Some((_, "bitmap")) => Part::Shortcut,
            Some((_, "rev")) => Part::Scrap,
            Some((hash, ending)) if is_hash(hash) && PACK_ENDINGS.contains(&ending) => Part::Pack,
            _ => Part::Other,
        },
        [first] if first.len() == 2 && is_hexadecimal(first) => Part::ObjectFolder,
        [first, rest] if first.len() == 2 && is_hash(&[*first, rest].concat()) => Part::LooseObject,
        _ => Part::Other,
    }
}

impl Part {
    /// Whether it is named by its content, or is a folder of such.
    pub fn is_object(self) -> bool {
        matches!(self, Self::LooseObject | Self::Pack | Self::LargeFile | Self::ObjectFolder)
    }
}

pub fn root_refs() -> impl Iterator<Item = &'static str> {
    ROOT_REFS.into_iter()
}

/// By the rules of git-check-ref-format(1). Such a name is also safe as a path.
pub fn is_ref_name(name: &str) -> bool {
    let is_step = |step: &str| !step.is_empty() && !step.starts_with('.') && !step.ends_with(".lock");
    let is_barred = |character: char| character.is_ascii_control() || " ~^:?*[\\\u{fffd}".contains(character);
    ROOT_REFS.contains(&name)
        || (name.starts_with("refs/")
            && name.len() <= MAX_REF_BYTES
            && name.split('/').all(is_step)
            && !name.ends_with('.')
            && !name.contains(is_barred)
            && !name.contains("..")
            && !name.contains("@{"))
}

pub fn is_hash(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && is_hexadecimal(text)
}

/// A hash that stands for no object.
pub fn is_null(hash: &str) -> bool {
    hash.bytes().all(|byte| byte == b'0')
}

fn is_hexadecimal(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_has_its_part() {
        for (expected, paths) in [
            (Part::Refs, "HEAD ORIG_HEAD packed-refs refs/heads/a/b logs/HEAD reftable/tables.list"),
            (Part::Lock, "index.lock refs/heads/a.lock objects/maintenance.lock"),
            (Part::LooseObject, "objects/ab/TAIL"),
            (Part::Pack, "objects/pack/pack-abTAIL.idx objects/pack/loose-abTAIL.pack"),
            (Part::LargeFile, "lfs/objects/ab/11/abTAIL"),
            (Part::ObjectFolder, "objects objects/ab objects/pack lfs/objects/ab/11"),
            (Part::Shortcut, "objects/info/commit-graphs/a objects/pack/multi-pack-index objects/pack/pack-1.bitmap"),
            (Part::Scrap, "COMMIT_EDITMSG objects/ab/tmp_obj_1 objects/pack/pack-1.rev lfs/tmp/1 sharedindex.1"),
            (Part::Operation, "MERGE_HEAD rebase-merge/onto BISECT_LOG"),
            (Part::Other, "config objects/info/alternates refs/.git/config Index objects/.env lfs/objects/1/2/abTAIL"),
        ] {
            for path in paths.replace("TAIL", &"1".repeat(38)).split(' ') {
                assert_eq!(part(&Vec::from_iter(path.split('/'))), expected, "{path}");
            }
        }
    }

    #[test]
    fn no_ref_name_leads_out_of_the_refs() {
        assert!(["HEAD", "refs/stash", "refs/heads/é/a.b"].into_iter().all(is_ref_name));
        for name in ["config", "refs/../config", "refs//a", "refs/heads/a.lock", "refs/a\nb", "refs/.git/a", "refs/"] {
            assert!(!is_ref_name(name), "{name}");
        }
    }
}
