//! Builds the lexicon's table.

use crate::route::lexicon::locate;

/// Cells for each key. With fewer, a table can hardly ever be solved.
const ROOM: f64 = 1.23;

pub fn build(entries: &[(u8, &str)]) -> Option<Vec<u8>> {
    (0..=u8::MAX).find_map(|seed| build_with(entries, seed))
}

fn build_with(entries: &[(u8, &str)], seed: u8) -> Option<Vec<u8>> {
    let size = (entries.len() as f64 * ROOM) as usize + 32;
    let located: Vec<_> = entries.iter().map(|(_, key)| locate(key, seed, size)).collect();
    let mut users = vec![Vec::new(); size];
    for (entry, (places, _)) in located.iter().enumerate() {
        places.iter().for_each(|place| users[*place].push(entry));
    }
    // An entry that has a cell to itself can be satisfied last, so it is set aside, which may free other cells.
    let (mut order, mut candidates) = (Vec::new(), Vec::from_iter(0..size));
    while let Some(own) = candidates.pop() {
        let [entry] = users[own][..] else { continue };
        order.push((entry, own));
        for place in located[entry].0 {
            users[place].retain(|user| *user != entry);
            candidates.push(place);
        }
    }
    let mut cells = vec![0; size];
    for &(entry, own) in order.iter().rev() {
        let (places, check) = located[entry];
        cells[own] = places.iter().fold(u16::from_le_bytes([check, entries[entry].0]), |sum, at| sum ^ cells[*at]);
    }
    let bytes = cells.into_iter().flat_map(u16::to_le_bytes);
    (order.len() == entries.len()).then(|| [seed].into_iter().chain(bytes).collect())
}
