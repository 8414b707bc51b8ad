//! What becomes of the slots that have come due. Each is run once or recorded as skipped.

use jiff::{SignedDuration, Timestamp};

use crate::{
    domain::{
        Job,
        RunStatus::{Running, Skipped},
    },
    store::LogRow,
};

/// A slot that is older than this was missed, not merely late.
const GRACE: SignedDuration = SignedDuration::from_secs(60);
/// Counting stops here, so that a year's sleep does not hold up other jobs.
const MAX_COUNTED: u32 = 100_000;

/// Moves the job past `now`.
pub fn advance(job: &mut Job, now: Timestamp, is_running: bool) -> Vec<LogRow> {
    let (Some(first), zone) = (job.next_run, job.zone()) else { return Vec::new() };
    let slots = std::iter::successors(Some(first), |&slot| job.timing.next_after(slot, &zone));
    let Some((last, count)) = slots.take_while(|&slot| slot <= now).zip(1..=MAX_COUNTED).last() else {
        return Vec::new();
    };
    job.next_run = job.timing.next_after(now, &zone);
    let (last, more) = if count == MAX_COUNTED { (now, ", as were all later ones until now") } else { (last, "") };
    let missed = |count| {
        LogRow::new(first, count, Skipped, &format!("missed while the daemon or the machine was not running{more}"))
    };
    match count {
        _ if is_running => vec![LogRow::new(first, count, Skipped, "the previous run had not ended")],
        _ if job.skip_missed && now.duration_since(last) > GRACE => vec![missed(count)],
        1 => vec![LogRow::new(last, 1, Running, "")],
        _ => vec![missed(count - 1), LogRow::new(last, 1, Running, "")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::Timing;

    fn at(time: &str) -> Timestamp {
        format!("2027-03-01T{time}Z").parse().unwrap()
    }

    /// An hourly job that was due at nine.
    fn outcome(now: &str, skip_missed: bool, is_running: bool) -> (Vec<(Timestamp, u32, String)>, Timestamp) {
        let (id, tz, timing) = ("j".into(), "UTC".into(), Timing::cron("@hourly").unwrap());
        let mut job = Job {
            id,
            timing,
            tz,
            skip_missed,
            next_run: Some(at("09:00:00")),
            paused: None,
            failures: 0,
            work: Default::default(),
        };
        let rows = advance(&mut job, at(now), is_running);
        (rows.into_iter().map(|row| (row.due, row.slots, row.status.to_string())).collect(), job.next_run.unwrap())
    }

    #[test]
    fn every_slot_is_run_or_recorded_whatever_the_clock_does() {
        let row = |time, slots, status: &str| (at(time), slots, status.into());
        assert_eq!(outcome("09:00:01", true, false), (vec![row("09:00:00", 1, "running")], at("10:00:00")));
        assert_eq!(outcome("09:00:01", false, true), (vec![row("09:00:00", 1, "skipped")], at("10:00:00")));
        assert_eq!(
            outcome("12:30:00", false, false),
            (vec![row("09:00:00", 3, "skipped"), row("12:00:00", 1, "running")], at("13:00:00"))
        );
        assert_eq!(outcome("12:30:00", true, false), (vec![row("09:00:00", 4, "skipped")], at("13:00:00")));
        assert_eq!(outcome("07:00:00", false, false), (vec![], at("09:00:00")));
    }
}
