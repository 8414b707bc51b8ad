//! Waiting for a provider that cannot be reached. After boot or resume, a job is often due before the network is up.

use std::time::Duration;

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// The pauses of one turn. The default allows none.
#[derive(Default)]
pub struct NetworkWait {
    limit: Duration,
    spent: Duration,
}

impl NetworkWait {
    pub fn up_to(limit: Duration) -> Self {
        Self { limit, spent: Duration::ZERO }
    }

    /// Before the next try, if there is to be one. Each is as long as all before it, within bounds.
    pub fn next_pause(&mut self) -> Option<Duration> {
        let pause = self.spent.clamp(SHORTEST_PAUSE, LONGEST_PAUSE).min(self.limit - self.spent);
        if pause.is_zero() {
            return None;
        }
        self.spent += pause;
        Some(pause)
    }

    /// What to say after a pause has been granted. Only the first is worth a line.
    pub fn notice(&self) -> Option<String> {
        if self.spent > SHORTEST_PAUSE {
            return None;
        }
        Some(format!("the provider cannot be reached; waiting up to {} for it", humantime::format_duration(self.limit)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_and_add_up_to_the_limit() {
        for (limit, expected) in [
            (0, &[][..]),
            (100, &[100]),
            (3_000, &[500, 500, 1_000, 1_000]),
            (40_000, &[500, 500, 1_000, 2_000, 4_000, 8_000, 10_000, 10_000, 4_000]),
        ] {
            let mut wait = NetworkWait::up_to(Duration::from_millis(limit));
            let pauses: Vec<_> = std::iter::from_fn(|| wait.next_pause()).map(|pause| pause.as_millis()).collect();
            assert_eq!(pauses, expected);
        }
    }
}
