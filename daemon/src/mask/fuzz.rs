//! What must hold of any text that is masked.

use ash_shared::terminal_text::is_hazard;

use super::Masker;
use crate::domain::{Secret, marker::MASK, readable};

/// Made up. One is known to the masker, and the other only by its form.
const KEY: &str = "plum-otter-heron";
const TOKEN: &str = "ghp_a1B2c3D4e5F6a1B2c3D4e5F6a1B2c3D4e5F6";

pub fn check(input: &[u8]) {
    let (text, masker) = (String::from_utf8_lossy(input), Masker::knowing([Secret::new(KEY)]));
    let masked = masker.all(text.to_string());
    assert_eq!(masked.text.matches('\n').count(), text.matches('\n').count(), "a line was lost");
    assert!(masked.count > 0 || masked.text == text, "it changed unnoticed");
    let mut rest = &*text;
    for kept in masked.text.split(MASK) {
        let after = rest.split_once(kept).map(|(_, after)| after);
        assert!(after.is_some(), "{kept:?} was not in the text");
        rest = after.unwrap_or_default();
    }
    assert!(!readable(&text).contains(is_hazard));

    let (before, after) = text.split_at(text.floor_char_boundary(text.len() / 2));
    let shown = masker.all(format!("{before} {TOKEN} {KEY}{after}")).text;
    assert!(!shown.contains(KEY) && (!shown.contains(TOKEN) || text.contains(TOKEN)), "the text around hid a secret");
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("mask").iter().for_each(|seed| check(seed));
}
