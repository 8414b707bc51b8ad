//! Cron expressions as Debian reads them. `croner` finds wall-clock matches; clock changes are settled here.

use std::time::Duration;

use croner::parser::CronParser;
use jiff::{
    Timestamp,
    civil::DateTime,
    tz::{AmbiguousOffset, TimeZone},
};

use super::TimingError;

const MINUTES_A_DAY: u32 = 24 * 60;

pub struct Cron {
    matcher: croner::Cron,
    /// Neither minute nor hour starts with a star.
    fixed_time: bool,
    /// Neither day field starts with a star, so a match of one is enough.
    pub either_day: bool,
}

impl Cron {
    pub fn parse(text: &str) -> Result<Self, TimingError> {
        let invalid = |reason: &str| TimingError::Cron { text: text.into(), reason: reason.into() };
        if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" */,-@".contains(&byte)) {
            return Err(invalid("it may hold only numbers, names and * / , -"));
        }
        let expanded = expand(text).ok_or_else(|| invalid("no schedule has that name"))?;
        let [minute, hour, day, _, weekday] = expanded.split(' ').collect::<Vec<_>>()[..] else {
            return Err(invalid("it must have five fields"));
        };
        let either_day = !day.starts_with('*') && !weekday.starts_with('*');
        let parser = CronParser::builder().dom_and_dow(!either_day).build();
        let matcher = parser.parse(expanded).map_err(|error| invalid(error.to_string().trim_end_matches('.')))?;
        // Names have become numbers by now, so a letter is an extension that Debian lacks.
        if matcher.as_str().contains(char::is_alphabetic) {
            return Err(invalid("L and W are not supported"));
        }
        Ok(Self { matcher, fixed_time: !minute.starts_with('*') && !hour.starts_with('*'), either_day })
    }

    pub fn next_after(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let after = Timestamp::from_second(after.as_second()).ok()?;
        if self.fixed_time { self.next_on_the_wall(after, zone) } else { self.next_in_real_time(after, zone) }
    }

    /// A skipped time runs as the gap ends, and a repeated one only the first time.
    fn next_on_the_wall(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let mut wall = zone.to_datetime(after);
        loop {
            wall = self.next_match(wall, false)?;
            let readings = zone.to_ambiguous_timestamp(wall);
            let mut time = readings.earlier().ok()?;
            if matches!(readings.offset(), AmbiguousOffset::Gap { .. }) {
                time = zone.following(time).next()?.timestamp();
            }
            if time > after {
                return Some(time);
            }
        }
    }

    /// Runs whenever the clock shows a match, searching one stretch of constant offset at a time.
    fn next_in_real_time(&self, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let mut from = after;
        loop {
            let offset = zone.to_offset(from);
            let time = offset.to_timestamp(self.next_match(offset.to_datetime(from), from > after)?).ok()?;
            match zone.following(from).next().map(|change| change.timestamp()) {
                Some(change) if change <= time => from = change,
                _ => return Some(time),
            }
        }
    }

    fn next_match(&self, from: DateTime, inclusive: bool) -> Option<DateTime> {
        self.matcher.find_next_occurrence(&from, inclusive).ok()
    }

    pub fn shortest_gap(&self) -> Option<Duration> {
        let mut times = self.times_of_day();
        times.push(times.first()? + MINUTES_A_DAY);
        times.windows(2).map(|pair| Duration::from_mins((pair[1] - pair[0]).into())).min()
    }

    /// In minutes since midnight.
    pub fn times_of_day(&self) -> Vec<u32> {
        let minutes = self.minutes();
        self.hours().iter().flat_map(|hour| minutes.iter().map(move |minute| hour * 60 + minute)).collect()
    }

    pub fn minutes(&self) -> Vec<u32> {
        members(&self.matcher.pattern.minutes, 0, 59)
    }

    pub fn hours(&self) -> Vec<u32> {
        members(&self.matcher.pattern.hours, 0, 23)
    }

    pub fn days(&self) -> Vec<u32> {
        members(&self.matcher.pattern.days, 1, 31)
    }

    pub fn months(&self) -> Vec<u32> {
        members(&self.matcher.pattern.months, 1, 12)
    }

    /// From 1 for Monday to 7 for Sunday.
    pub fn weekdays(&self) -> Vec<u32> {
        let from_sunday = members(&self.matcher.pattern.days_of_week, 0, 6);
        (1..=7).filter(|day| from_sunday.contains(&(day % 7))).collect()
    }
}

fn members(field: &croner::CronComponent, first: u16, last: u16) -> Vec<u32> {
    /// The bit with which `croner` marks a plain match.
    const MATCHES: u8 = 1;
    (first..=last).filter(|&value| field.is_bit_set(value, MATCHES).unwrap_or(false)).map(u32::from).collect()
}

fn expand(text: &str) -> Option<&str> {
    match text.to_ascii_lowercase().as_str() {
        "@hourly" => Some("0 * * * *"),
        "@daily" | "@midnight" => Some("0 0 * * *"),
        "@weekly" => Some("0 0 * * 0"),
        "@monthly" => Some("0 0 1 * *"),
        "@yearly" | "@annually" => Some("0 0 1 1 *"),
        other => (!other.starts_with('@')).then_some(text),
    }
}
