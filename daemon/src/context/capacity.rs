//! How many estimated tokens a model takes: its context window, corrected by what its provider has counted and refused.

use std::time::Duration;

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
/// A limit that the provider did not name may have been one of the moment.
const GUESS_TIME: Duration = Duration::from_secs(3600);

/// The provider's tokens for each estimated one.
static DENSITY: Memory<f64> = Memory::new();
static REFUSED: Memory<Refused> = Memory::new();

#[derive(Clone, Copy)]
struct Refused {
    /// In estimated tokens.
    window: u64,
    /// The user's setting at the time. To change that overrules this.
    chosen: Option<u64>,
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

/// What is known of a model before any request.
#[derive(Clone, Copy)]
pub struct Limits {
    pub window: Option<u64>,
    /// The same, if the user set it.
    pub chosen: Option<u64>,
    /// The user's, for a reply.
    pub max_tokens: Option<u64>,
}

/// For one turn.
#[derive(Default)]
pub struct Capacity {
    /// For the messages, until the reply that was refused has come.
    after_overflow: Option<u64>,
    /// It is kept once a smaller request has shown that size was the cause.
    guess: Option<Refused>,
}

impl Capacity {
    pub fn room(&self, target: &Target, size: Size, limits: Limits) -> Room {
        let in_all =
            known(target, limits).into_iter().chain(refused(target, limits)).min().map_or(u64::MAX, |window| {
                let reply = limits.max_tokens.map_or((window / 6).min(MAX_REPLY_ROOM), |most| most.min(window / 2));
                (window - reply).saturating_sub(size.fixed).max(MIN_ROOM)
            });
        let in_all = in_all.min(self.after_overflow.unwrap_or(u64::MAX));
        Room { in_all, for_history: if limits.chosen.is_some() { u64::MAX } else { USUAL_HISTORY } }
    }

    /// Whether the room is set by a refusal, and not by the window.
    pub fn follows_a_refusal(&self, target: &Target, limits: Limits) -> bool {
        let is_less = |refused| known(target, limits).is_none_or(|known| refused < known);
        self.after_overflow.is_some() || refused(target, limits).is_some_and(is_less)
    }

    /// `counted` is the provider's own count of the input.
    pub fn answered(&mut self, target: &Target, size: Size, counted: u64) {
        self.after_overflow = None;
        if let Some(guess) = self.guess.take() {
            REFUSED.keep(target, guess, GUESS_TIME);
        }
        let found = (counted as f64 / size.total().max(1) as f64).clamp(1.0, 3.0);
        if !size.has_files && size.total() >= MIN_WINDOW / 2 && (found - density(target)).abs() > 0.02 {
            DENSITY.keep(target, found, DAY);
        }
    }

    pub fn overflowed(&mut self, target: &Target, size: Size, limits: Limits, error: &ProviderError) {
        self.after_overflow = Some(size.messages / 4 * 3);
        let sent = size.total();
        let below = |window: u64| Refused {
            window: window.min(refused(target, limits).unwrap_or(window)),
            chosen: limits.chosen,
        };
        match error.window().map(|stated| (stated as f64 / density(target)) as u64) {
            Some(stated) if sent < stated / 2 || size.has_files => REFUSED.keep(target, below(stated), DAY),
            // The estimate may have been too low.
            Some(stated) => REFUSED.keep(target, below(stated.min(sent)), DAY),
            None if sent > MIN_WINDOW && !size.has_files => self.guess = Some(below(sent / 8 * 7)),
            None => {}
        }
    }
}

fn density(target: &Target) -> f64 {
    DENSITY.get(target).unwrap_or(1.0)
}

fn known(target: &Target, limits: Limits) -> Option<u64> {
    limits.window.map(|window| (window as f64 / density(target)) as u64)
}

fn refused(target: &Target, limits: Limits) -> Option<u64> {
    REFUSED.get(target).filter(|refused| refused.chosen == limits.chosen).map(|refused| refused.window)
}
