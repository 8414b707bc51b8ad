//! How many estimated tokens a model takes: its context window, corrected by what its provider has counted and refused.

use super::Room;
use crate::{
    config::Target,
    provider::{DAY, Memory, ProviderError},
};

/// Unless the user sets the window. More would cost much with every round, and often at a higher price.
const USUAL_HISTORY: u64 = 150_000;
const MAX_REPLY_ROOM: u64 = 32_000;
/// Even where the tools alone seem to fill the window. The provider may count fewer.
const MIN_ROOM: u64 = 512;
/// No model in use has a smaller window, so a smaller request was refused for another reason.
const MIN_WINDOW: u64 = 4096;

static MEASURED: Memory<Measured> = Memory::new();

#[derive(Clone, Copy)]
struct Measured {
    /// The provider's tokens for each estimated one.
    density: f64,
    /// In estimated tokens, from an overflow.
    window: Option<u64>,
}

/// The size of a request, in estimated tokens.
#[derive(Clone, Copy)]
pub struct Size {
    /// The system prompt and the tools.
    pub fixed: u64,
    pub messages: u64,
    /// These are estimated only roughly, and may be refused for their bytes.
    pub has_files: bool,
}

impl Size {
    pub fn total(self) -> u64 {
        self.fixed + self.messages
    }

    /// Whether it is large enough for the window to be worth a question to the server.
    pub fn nears(self, listed_window: Option<u64>) -> bool {
        self.total() > listed_window.map_or(MIN_WINDOW / 4 * 3, |window| window / 4)
    }
}

/// For one turn.
#[derive(Default)]
pub struct Capacity {
    /// For the messages, until the reply that was refused has come.
    after_overflow: Option<u64>,
}

impl Capacity {
    /// `is_chosen` is whether the user set the window, and `max_tokens` is their limit for a reply.
    pub fn room(
        &self,
        target: &Target,
        size: Size,
        window: Option<u64>,
        is_chosen: bool,
        max_tokens: Option<u64>,
    ) -> Room {
        let measured = measured(target);
        let window =
            window.map(|window| (window as f64 / measured.density) as u64).into_iter().chain(measured.window).min();
        let in_all = window.map_or(u64::MAX, |window| {
            let reply = max_tokens.map_or((window / 6).min(MAX_REPLY_ROOM), |most| most.min(window / 2));
            (window - reply).saturating_sub(size.fixed).max(MIN_ROOM)
        });
        let in_all = in_all.min(self.after_overflow.unwrap_or(u64::MAX));
        Room { in_all, for_history: if is_chosen { u64::MAX } else { USUAL_HISTORY } }
    }

    /// `counted` is the provider's own count of the input.
    pub fn answered(&mut self, target: &Target, size: Size, counted: u64) {
        self.after_overflow = None;
        let (known, density) = (measured(target), (counted as f64 / size.total().max(1) as f64).clamp(1.0, 3.0));
        if !size.has_files && size.total() >= MIN_WINDOW / 2 && (density - known.density).abs() > 0.02 {
            MEASURED.keep(target, Measured { density, ..known }, DAY);
        }
    }

    pub fn overflowed(&mut self, target: &Target, size: Size, error: &ProviderError) {
        self.after_overflow = Some(size.messages / 4 * 3);
        let (known, sent) = (measured(target), size.total());
        let window = match error.window().map(|stated| (stated as f64 / known.density) as u64) {
            Some(stated) if sent < stated / 2 || size.has_files => stated,
            // The estimate was too low.
            Some(stated) => stated.min(sent),
            None if sent > MIN_WINDOW && !size.has_files => sent / 8 * 7,
            None => return,
        };
        MEASURED.keep(target, Measured { window: Some(window.min(known.window.unwrap_or(window))), ..known }, DAY);
    }
}

fn measured(target: &Target) -> Measured {
    MEASURED.get(target).unwrap_or(Measured { density: 1.0, window: None })
}
