//! What must hold of any bytes as a stored set or a path. Nothing here touches the disk.

use std::{collections::BTreeSet, ffi::OsStr, os::unix::ffi::OsStrExt, path::Path};

use serde::{Serialize, de::DeserializeOwned};

use super::{Set, apply::Journal, contents::Contents, listing, merge};
use crate::{domain::stored_path, view::parse_mount_table};

pub fn check(input: &[u8]) {
    path(input);
    merged(input);
    stored::<Set>(input);
    stored::<Journal>(input);
    if let Some(Contents { entries, .. }) = stored(input) {
        let listed = listing::listed(&entries);
        let is_file = |entry: &&super::entry::Entry| entry.after.as_ref().is_some_and(|after| !after.is_folder());
        for moved in entries.iter().filter(is_file).filter(|entry| entry.from.is_some()) {
            assert!(listed.iter().any(|file| std::ptr::eq(file.entry, moved)), "a move is not listed");
        }
    }
}

/// A merge has every line that either side added, and none that neither has.
fn merged(input: &[u8]) {
    let [base, ours, theirs] = Vec::from_iter(input.splitn(3, |&byte| byte == 0))[..] else { return };
    assert_eq!(merge::three_ways(base, ours, base).as_deref(), Some(ours));
    assert_eq!(merge::three_ways(base, ours, ours).as_deref(), Some(ours));
    let lines =
        |text| BTreeSet::from_iter(<[u8]>::split(text, |byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty()));
    if let Some(merged) = merge::three_ways(base, ours, theirs) {
        let (ours, theirs, base) = (lines(ours), lines(theirs), lines(base));
        let merged = BTreeSet::from_iter(merged.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_empty()));
        assert!(merged.iter().all(|line| ours.contains(line) || theirs.contains(line)));
        assert!(ours.union(&theirs).all(|line| base.contains(line) || merged.contains(line)));
    }
}

/// It comes back from JSON, and from the kernel's table of mounts.
fn path(input: &[u8]) {
    let path = Path::new(OsStr::from_bytes(input));
    let back = stored_path::serialize(path, serde_json::value::Serializer).and_then(stored_path::deserialize);
    assert!(back.is_ok_and(|back| back.as_os_str() == path.as_os_str()));

    let escape =
        |&byte: &u8| if b" \t\n\\".contains(&byte) { format!("\\{byte:03o}").into_bytes() } else { vec![byte] };
    let line = [b"36 35 98:0 / ".to_vec(), input.iter().flat_map(escape).collect(), b" rw - ext4 /dev/a rw\n".to_vec()];
    assert!(matches!(&parse_mount_table(&line.concat())[..], [mount] if mount.as_os_str() == path.as_os_str()));
    assert!(parse_mount_table(input).len() <= input.split(|&byte| byte == b'\n').count());
}

/// Whatever can be read can be written, and reads the same again.
fn stored<T: Serialize + DeserializeOwned>(input: &[u8]) -> Option<T> {
    let value: T = serde_json::from_slice(input).ok()?;
    let written = serde_json::to_string(&value).unwrap_or_default();
    let again = serde_json::from_str::<T>(&written).and_then(|value| serde_json::to_string(&value));
    assert_eq!(again.ok(), Some(written));
    Some(value)
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("changes").iter().for_each(|seed| check(seed));
}

#[test]
fn merges_of_random_texts_hold() {
    const PIECES: [&[u8]; 7] = [b"a\n", b"b\n", b"c\n", b"d\r\n", b"e\r", b"\n", b"f"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let base: Vec<_> = (0..random.usize(..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        let mut edited = || {
            let mut pieces = base.clone();
            let at = random.usize(..=pieces.len());
            let end = (at + random.usize(..2)).min(pieces.len());
            pieces.splice(at..end, random.choice(PIECES).filter(|_| random.bool()));
            pieces.concat()
        };
        merged(&[base.concat(), edited(), edited()].join(&0));
    }
}
