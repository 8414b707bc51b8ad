//! How much of the context window the project's notes may take.

use super::{Room, Window, tokens};
use crate::domain::{Message, marker::without_middle};

const MIN_BYTES: u64 = 1 << 10;
const MAX_BYTES: u64 = 128 << 10;

impl Room {
    /// About an eighth. In powers of two, so that the same text is not cut otherwise, and sent again, in each turn.
    pub fn bytes_for_notes(self) -> usize {
        1 << (self.in_all.min(self.for_history) / 2).clamp(MIN_BYTES, MAX_BYTES).ilog2()
    }
}

impl Window {
    /// No remedy shortens notes, so this cuts those that were sized for a far larger window. Returns whether any were.
    pub fn fit_notes(&mut self, room: Room) -> bool {
        let most = room.bytes_for_notes();
        let mut any_cut = false;
        for (message, size) in self.messages.iter_mut().zip(&mut self.sizes) {
            if let Message::Tool(result) = message
                && let Some(notes) = result.project_notes.as_mut().filter(|notes| notes.len() > most * 3)
            {
                *notes = without_middle(notes, most, "");
                *size = tokens::of_message(message);
                any_cut = true;
            }
        }
        any_cut
    }
}
