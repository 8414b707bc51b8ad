//! What must hold of any schedule. A second line names its zone.

use jiff::{Timestamp, tz::TimeZone};

use super::{Timing, find_zone};

/// Ten minutes before Europe's clocks go forward in 2027.
const NOW: Timestamp = Timestamp::constant(1_806_195_000, 0);

pub fn check(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (text, zone) = input.split_once('\n').unwrap_or((&input, ""));
    let zone = find_zone(zone).unwrap_or(TimeZone::UTC);
    for timing in [Timing::cron(text), Timing::every(text, NOW), Timing::at(text, NOW, &zone)].into_iter().flatten() {
        assert!(timing.next_after(NOW, &zone).is_some_and(|next| next > NOW), "it was accepted, and never fires");
        let first = timing.next_after(NOW, &TimeZone::UTC).unwrap_or(NOW);
        if let Some(second) = timing.next_after(first, &TimeZone::UTC) {
            let gap = second.duration_since(first).unsigned_abs();
            assert!(second > first && timing.shortest_gap().is_some_and(|least| least <= gap), "it fires too soon");
        }
        let words = timing.describe();
        assert!(!words.is_empty() && words.split(' ').all(|word| !word.is_empty()), "a part is missing: {words:?}");
        assert_eq!(serde_json::to_value(&timing).and_then(serde_json::from_value).ok(), Some(timing));
    }
}

#[test]
fn each_seed_holds() {
    crate::seeds::of("timing").iter().for_each(|seed| check(seed));
}
