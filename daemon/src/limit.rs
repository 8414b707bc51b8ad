//! A token bucket and a concurrency cap for each provider, shared by every caller.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::{sync::Notify, time::Instant};

use crate::{config::Limits, domain::locked};

const DEFAULT_CALLS_PER_MINUTE: u32 = 60;
const DEFAULT_CONCURRENT: u32 = 8;
const DEFAULT_MAX_WAIT: Duration = Duration::from_secs(30);

/// In the queue, typed questions go first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Typed,
    Background,
}

/// Zero is no limit.
#[derive(Clone, Copy)]
pub struct Rate {
    per_minute: u32,
    concurrent: u32,
    max_wait: Duration,
}

impl Rate {
    pub fn new(limits: &Limits, local: bool) -> Self {
        let or = |set: Option<u32>, default| set.unwrap_or(if local { 0 } else { default });
        Self {
            per_minute: or(limits.calls_per_minute, DEFAULT_CALLS_PER_MINUTE),
            concurrent: or(limits.max_concurrent, DEFAULT_CONCURRENT),
            max_wait: limits.max_wait.unwrap_or(DEFAULT_MAX_WAIT),
        }
    }
}

/// What a call is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hold {
    #[error("the provider has asked for a pause")]
    Paused,
    #[error("limits.calls_per_minute ({0}) is used up")]
    Rate(u32),
    #[error("limits.max_concurrent ({0}) calls are in progress")]
    Busy(u32),
    #[error("other calls are queued")]
    Queue,
}

type Place = (Priority, u64);

struct Lane {
    /// For each `calls_per_minute` that callers have, the calls taken from its bucket and not yet earned back. Every
    /// call draws on them all and each refills at its own rate, so no caller's settings change what another may do.
    spent: BTreeMap<u32, f64>,
    counted: Instant,
    paused_until: Instant,
    active: u32,
    queue: BTreeMap<Place, Arc<Notify>>,
    arrivals: u64,
}

impl Lane {
    /// From the bucket of this rate. A new one starts as empty as the emptiest.
    fn spent(&mut self, per_minute: u32, now: Instant) -> f64 {
        let minutes = now.saturating_duration_since(std::mem::replace(&mut self.counted, now)).as_secs_f64() / 60.0;
        for (&rate, spent) in &mut self.spent {
            *spent = (spent.min(rate.into()) - minutes * f64::from(rate)).max(0.0);
        }
        let most = self.spent.values().copied().fold(0.0, f64::max);
        *self.spent.entry(per_minute).or_insert(most.min(per_minute.into()))
    }

    /// What stands in the way now, and when that ends if time alone ends it.
    fn hold(&mut self, rate: Rate, now: Instant) -> Option<(Hold, Option<Instant>)> {
        let per_second = f64::from(rate.per_minute) / 60.0;
        let short = self.spent(rate.per_minute, now) + 1.0 - f64::from(rate.per_minute);
        if self.paused_until > now {
            Some((Hold::Paused, Some(self.paused_until)))
        } else if rate.per_minute > 0 && short > 0.0 {
            Some((Hold::Rate(rate.per_minute), Some(now + Duration::from_secs_f64(short / per_second))))
        } else {
            (rate.concurrent > 0 && self.active >= rate.concurrent).then_some((Hold::Busy(rate.concurrent), None))
        }
    }

    fn wake_first(&self) {
        if let Some((_, first)) = self.queue.first_key_value() {
            first.notify_one();
        }
    }
}

#[derive(Default)]
pub struct Limiter {
    /// By origin, since two names for one provider share its limits.
    lanes: Mutex<HashMap<String, Arc<Mutex<Lane>>>>,
}

/// A place in the queue, and then in the cap, until dropped.
pub struct Ticket {
    lane: Arc<Mutex<Lane>>,
    place: Place,
    wake: Arc<Notify>,
    rate: Rate,
    deadline: Instant,
    admitted: bool,
}

impl Limiter {
    pub fn join(&self, origin: String, rate: Rate, priority: Priority) -> Ticket {
        let (now, wake) = (Instant::now(), Arc::<Notify>::default());
        let empty = || Lane {
            spent: BTreeMap::new(),
            counted: now,
            paused_until: now,
            active: 0,
            queue: BTreeMap::new(),
            arrivals: 0,
        };
        let lane = locked(&self.lanes).entry(origin).or_insert_with(|| Arc::new(empty().into())).clone();
        let place = {
            let mut lane = locked(&lane);
            lane.arrivals += 1;
            let place = (priority, lane.arrivals);
            lane.queue.insert(place, wake.clone());
            place
        };
        Ticket { lane, place, wake, rate, deadline: now + rate.max_wait, admitted: false }
    }
}

impl Ticket {
    /// Waits for the call's turn. Gives up at once if that cannot come within `max_wait`. Safe to cancel and resume.
    pub async fn admit(&mut self) -> Result<(), Hold> {
        while let Some((hold, until)) = self.try_admit() {
            if until.unwrap_or_else(Instant::now) >= self.deadline {
                return Err(hold);
            }
            let _ = tokio::time::timeout_at(until.unwrap_or(self.deadline), self.wake.notified()).await;
        }
        Ok(())
    }

    pub fn hold(&self) -> Hold {
        locked(&self.lane).hold(self.rate, Instant::now()).map_or(Hold::Queue, |(hold, _)| hold)
    }

    /// Holds up every caller of this provider.
    pub fn pause(&self, time: Duration) {
        let mut lane = locked(&self.lane);
        lane.paused_until = lane.paused_until.max(Instant::now() + time);
    }

    fn try_admit(&mut self) -> Option<(Hold, Option<Instant>)> {
        let mut lane = locked(&self.lane);
        let now = Instant::now();
        let (hold, spent) = (lane.hold(self.rate, now), lane.spent(self.rate.per_minute, now));
        let limited = self.rate.per_minute > 0 || self.rate.concurrent > 0;
        // Those ahead need only the moment in which they are next polled, unless there is too little room for all.
        let ahead = if limited { lane.queue.range(..self.place).count() as u32 } else { 0 };
        let fits = |limit: u32, used: f64| limit == 0 || used + f64::from(ahead) + 1.0 <= f64::from(limit);
        if hold.is_some() || !fits(self.rate.per_minute, spent) || !fits(self.rate.concurrent, lane.active.into()) {
            return hold.or(Some((Hold::Queue, None)));
        }
        lane.spent.values_mut().for_each(|spent| *spent += 1.0);
        (lane.active, self.admitted) = (lane.active + 1, true);
        lane.queue.remove(&self.place);
        lane.wake_first();
        None
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut lane = locked(&self.lane);
        lane.active -= u32::from(self.admitted);
        lane.queue.remove(&self.place);
        lane.wake_first();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_typed_question_overtakes_background_work() {
        let (limiter, rate) = (Limiter::default(), Rate { per_minute: 0, concurrent: 1, max_wait: DEFAULT_MAX_WAIT });
        let join = |priority| limiter.join("provider".into(), rate, priority);
        let mut first = join(Priority::Background);
        first.admit().await.unwrap();
        let (mut job, mut typed) = (join(Priority::Background), join(Priority::Typed));
        drop(first);
        assert_eq!(job.admit().now_or_never(), None);
        assert_eq!(typed.admit().now_or_never(), Some(Ok(())));
        drop(typed);
        assert_eq!(job.admit().now_or_never(), Some(Ok(())));
    }
}
