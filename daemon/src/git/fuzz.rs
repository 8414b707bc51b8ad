//! What must hold of any bytes as a file of git's. Nothing here touches the disk.

use super::{
    config,
    index::{Index, IndexEntry},
    inert::Written,
    logins::{Logins, PLACEHOLDER},
    names::is_ref_name,
    refs::{RefChanges, RefFiles, Refs, Table},
};

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    index(input);
    table(input);
    ["HEAD", "packed-refs", "logs/HEAD"].into_iter().for_each(|name| refs(name, input));
    inert(&text);
    let Some(settings) = config::parse(&text) else { return };
    if !text.contains(PLACEHOLDER) {
        let mut logins = Logins::default();
        let shown = logins.hide(input);
        assert_eq!(logins.restore(&shown).as_deref(), Some(input), "hiding the logins has changed the settings");
    }
    assert_eq!(config::parse(&config::write(&settings)), Some(settings), "a copy has other settings than were judged");
}

/// Marks that are set for the view and then cleared must not count as a change.
fn index(input: &[u8]) {
    let Some(mut index) = Index::parse(input, |_| Some(input.into())) else { return };
    let original = index.clone();
    let marked = original.names(IndexEntry::is_marked);
    let is_chosen = |entry: &IndexEntry| !marked.contains(&entry.name[..]);
    let has_changed = index.mark(true, is_chosen);
    assert_eq!(index.digest() != original.digest(), has_changed);
    assert_eq!(index.mark(false, is_chosen), has_changed);
    assert_eq!(index, original);
    // With no entries, nothing tells which hash it uses.
    assert_eq!(Index::parse(&index.to_bytes(), |_| None).map(|again| again.entries), Some(index.entries));
}

fn table(input: &[u8]) {
    let Some(table) = Table::parse(input) else { return };
    if let Some(again) = table.to_bytes().and_then(|bytes| Table::parse(&bytes)) {
        assert_eq!(again.to_refs(), table.to_refs());
    }
}

/// What is applied as plain values is written only to the files of refs.
fn refs(name: &str, input: &[u8]) {
    let Some(after) = RefFiles([(name.into(), input.into())].into()).refs() else { return };
    if RefChanges::between(&Refs::default(), &after).are_plain() {
        for edit in RefFiles::default().edits(&after).unwrap_or_default() {
            let name = edit.name.strip_prefix("logs/").unwrap_or(&edit.name);
            assert!(is_ref_name(name) && !(edit.name.starts_with("refs/replace/")), "{name:?}");
        }
    }
}

fn inert(text: &str) {
    let is_inert = |names: &[&str]| {
        let written = Written {
            names,
            ends_as_file: true,
            is_in_new_repository: true,
            is_in_worktree_folder: false,
            before: &String::new,
            after: &|| Some(text.into()),
        };
        written.is_inert()
    };
    let names: Vec<_> = text.split('/').collect();
    let runs = matches!(names[..], ["commondir"] | ["objects", "info", "alternates"])
        || matches!(names[..], ["hooks", hook] if !hook.contains('.'));
    assert!(!(runs && is_inert(&names)));
    if is_inert(&["config"]) {
        let mut keys = config::parse(text).into_iter().flatten().map(|setting| setting.key);
        assert!(!keys.any(|key| ["pager", "path", "hookspath", "fsmonitor", "worktree"].contains(&key.as_str())));
    }
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("git").iter().for_each(|seed| check(seed));
}
