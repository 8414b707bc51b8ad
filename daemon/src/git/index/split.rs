//! A split index, which lists only how it differs from a shared one.

use std::collections::HashSet;

use super::IndexEntry;
use crate::git::bytes::Reader;

/// The whole list. `link` is the extension that names the shared index, whose entries `read` gives.
pub fn join(
    own: Vec<IndexEntry>,
    link: &[u8],
    hash_bytes: usize,
    read: impl Fn(&str) -> Option<Vec<IndexEntry>>,
) -> Option<Vec<IndexEntry>> {
    let mut link = Reader(link);
    let shared = link.take(hash_bytes)?;
    if shared.iter().all(|&byte| byte == 0) {
        return Some(own);
    }
    let mut entries = read(&format!("sharedindex.{}", ash_shared::hex(shared)))?;
    let mut own = own.into_iter();
    let mut deleted = HashSet::new();
    if !link.0.is_empty() {
        deleted.extend(set_bits(&mut link, entries.len())?);
        for at in set_bits(&mut link, entries.len())? {
            let name = std::mem::take(&mut entries[at].name);
            entries[at] = own.next()?;
            entries[at].name = name;
        }
    }
    let kept = entries.into_iter().enumerate().filter(|(at, _)| !deleted.contains(at)).map(|(_, entry)| entry);
    // The sort is stable, so an entry of its own wins over a shared one of the same name.
    let mut joined: Vec<_> = own.chain(kept).collect();
    joined.sort_by(|one, other| one.key().cmp(&other.key()));
    joined.dedup_by(|later, earlier| later.key() == earlier.key());
    Some(joined)
}

/// Of a bitmap in the EWAH format. `None` if one is not below `limit`.
fn set_bits(reader: &mut Reader, limit: usize) -> Option<Vec<usize>> {
    const WORD: usize = 64;
    let _bit_count = reader.take(4)?;
    let word_count = reader.size(4)?;
    let mut words = Reader(reader.take(word_count.checked_mul(8)?)?);
    let _last_marker = reader.take(4)?;
    let mut bits = Vec::new();
    let mut at = 0_usize;
    // A marker gives a bit, how many words are filled with that, and how many words follow as they are.
    while let Some(marker) = words.number(8) {
        let end = at.checked_add(usize::try_from((marker >> 1) as u32).ok()?.checked_mul(WORD)?)?;
        if marker & 1 == 1 {
            bits.extend(at..end.min(limit + 1));
        }
        at = end;
        for _ in 0..marker >> 33 {
            let word = words.number(8)?;
            bits.extend((0..WORD).filter(|bit| word >> bit & 1 == 1).map(|bit| at.saturating_add(bit)));
            at = at.checked_add(WORD)?;
        }
    }
    bits.iter().all(|&bit| bit < limit).then_some(bits)
}
