//! When a job runs. Nothing here reads the clock: the caller says what time it is.

mod cron;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod input;
mod moment;
#[cfg(test)]
mod tests;
mod words;

use std::time::Duration;

use cron::Cron;
pub use input::TimingError;
use input::tidy;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
pub use moment::{find_zone, parse_moment};
use serde::{Deserialize, Serialize};

/// The JSON form is stored in the database, so its names must not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Timing {
    Cron { source: String },
    Every { source: String, seconds: u64, anchor: Timestamp },
    At { source: String, time: Timestamp },
}

impl Timing {
    pub fn cron(text: &str) -> Result<Self, TimingError> {
        let source = tidy(text)?;
        if Cron::parse(&source)?.next_after(Timestamp::UNIX_EPOCH, &TimeZone::UTC).is_none() {
            return Err(TimingError::Never(source));
        }
        Ok(Self::Cron { source })
    }

    pub fn every(text: &str, now: Timestamp) -> Result<Self, TimingError> {
        let source = tidy(text)?;
        let whole = |interval: &Duration| !interval.is_zero() && interval.subsec_nanos() == 0;
        match ash_shared::duration(&source).filter(whole).filter(|&interval| now.checked_add(interval).is_ok()) {
            Some(interval) => Ok(Self::Every { source, seconds: interval.as_secs(), anchor: now }),
            None => Err(TimingError::Interval(source)),
        }
    }

    pub fn at(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Self, TimingError> {
        let source = tidy(text)?;
        let time = parse_moment(&source, now, zone)?;
        if time > now { Ok(Self::At { source, time }) } else { Err(TimingError::Past(source)) }
    }

    /// The first slot strictly after `after`.
    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match self {
            Self::Cron { source } => Cron::parse(source).ok()?.next_after(after, zone),
            Self::Every { seconds, anchor, .. } => {
                let seconds = i64::try_from(*seconds).ok()?;
                let passed = after.duration_since(*anchor).as_secs().max(0).checked_div(seconds)?;
                anchor.checked_add(SignedDuration::from_secs(seconds.checked_mul(passed + 1)?)).ok()
            }
            Self::At { time, .. } => (*time > after).then_some(*time),
        }
    }

    /// In words. A single run is just "once": its time is shown as the next run, in the job's zone.
    pub fn describe(&self) -> String {
        match self {
            Self::Cron { source } => Cron::parse(source).map_or_else(|_| source.clone(), |cron| words::cron(&cron)),
            Self::Every { seconds, .. } => words::interval(*seconds),
            Self::At { .. } => "once".into(),
        }
    }

    pub fn source(&self) -> String {
        let (Self::Cron { source } | Self::Every { source, .. } | Self::At { source, .. }) = self;
        source.clone()
    }

    pub fn is_once(&self) -> bool {
        matches!(self, Self::At { .. })
    }

    /// The least time between two slots, clock changes aside. For cron it is a lower bound, of at most a day.
    pub fn shortest_gap(&self) -> Option<Duration> {
        match self {
            Self::Cron { source } => Cron::parse(source).ok()?.shortest_gap(),
            Self::Every { seconds, .. } => Some(Duration::from_secs(*seconds)),
            Self::At { .. } => None,
        }
    }
}
