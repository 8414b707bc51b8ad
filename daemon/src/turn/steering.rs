//! What the user says to a run without being asked: words for the model, and that its calls are to stop.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::domain::locked;

const MAX_WAITING: usize = 32;
const MAX_BYTES: usize = 64 << 10;
/// So that a client which never says that its user is done cannot hold a run for ever.
const LONGEST_TYPING: Duration = Duration::from_secs(120);

#[derive(Clone, Debug)]
pub struct Said {
    /// The client's.
    pub id: u32,
    pub words: String,
}

#[derive(Default)]
pub struct Steering {
    waiting: Mutex<Vec<Said>>,
    /// Those, and the ones that the turn has taken and not yet sent to the model.
    unheard: AtomicUsize,
    /// That of the current round of calls, or of the check.
    stop: Mutex<CancellationToken>,
    is_typing: watch::Sender<bool>,
}

impl Steering {
    /// What is past a limit is never reported as heard.
    pub fn say(&self, said: Said) {
        let mut waiting = locked(&self.waiting);
        if self.unheard.load(SeqCst) < MAX_WAITING && said.words.len() <= MAX_BYTES && !said.words.trim().is_empty() {
            self.unheard.fetch_add(1, SeqCst);
            waiting.push(said);
        }
    }

    pub fn set_typing(&self, is_typing: bool) {
        self.is_typing.send_replace(is_typing);
    }

    pub fn stop_calls(&self) {
        locked(&self.stop).cancel();
    }

    pub(super) fn take_words(&self) -> Vec<Said> {
        std::mem::take(&mut locked(&self.waiting))
    }

    pub(super) fn one_is_heard(&self) {
        self.unheard.fetch_sub(1, SeqCst);
    }

    pub(super) fn has_unheard_words(&self) -> bool {
        self.unheard.load(SeqCst) > 0
    }

    /// The rest of a sentence would otherwise go to a question, or to the user's shell.
    pub(super) async fn sentence_finished(&self) {
        if *self.is_typing.borrow() {
            let mut is_typing = self.is_typing.subscribe();
            let _ = tokio::time::timeout(LONGEST_TYPING, is_typing.wait_for(|is_typing| !is_typing)).await;
        }
    }

    /// An earlier stop does not hold for what begins now.
    pub(super) fn begin_round(&self) {
        *locked(&self.stop) = CancellationToken::new();
    }

    pub(super) fn stop(&self) -> CancellationToken {
        locked(&self.stop).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_past_a_limit_are_not_taken() {
        let steering = Steering::default();
        let texts = [" ".into(), "x".repeat(MAX_BYTES + 1)].into_iter().chain(std::iter::repeat_n("go".to_owned(), 99));
        texts.zip(0..).for_each(|(words, id)| steering.say(Said { id, words }));
        let taken: Vec<_> = steering.take_words().iter().map(|said| said.id).collect();
        assert_eq!(taken, Vec::from_iter(2..34));
    }
}
