//! Times and zones as people type them.

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    tz::TimeZone,
};

use super::{TimingError, tidy};

/// An IANA name in any case, or anything that `TZ` may hold for one: a POSIX rule, `:Name` or a zoneinfo path.
pub fn find_zone(name: &str) -> Result<TimeZone, TimingError> {
    let given = tidy(name)?;
    let name = given.trim_start_matches(':');
    let name = name.rsplit_once("zoneinfo/").map_or(name, |(_, name)| name);
    let zone = TimeZone::get(name).or_else(|_| TimeZone::posix(name));
    zone.ok().filter(|zone| !zone.is_unknown()).ok_or(TimingError::Zone(given))
}

/// A time of day alone means its next occurrence.
pub fn parse_moment(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Timestamp, TimingError> {
    let text = tidy(text)?;
    let moment = text.to_uppercase().parse().ok().or_else(|| in_words(&text.to_lowercase(), now, zone));
    moment.ok_or(TimingError::Moment(text))
}

fn in_words(text: &str, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let on = |date: Date, time| zone.to_timestamp(date.to_datetime(time)).ok();
    let today = zone.to_datetime(now).date();
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    match first {
        "now" if rest.is_empty() => Some(now),
        "in" => now.checked_add(ash_shared::duration(rest)?).ok(),
        "today" => on(today, time_of_day(rest)?),
        "tomorrow" => on(today.tomorrow().ok()?, time_of_day(rest)?),
        _ => match (first.parse::<DateTime>(), time_of_day(text)) {
            // The parser would drop a bracketed zone in silence.
            _ if text.contains('[') => None,
            (_, Some(time)) => on(today, time).filter(|&time| time > now).or_else(|| on(today.tomorrow().ok()?, time)),
            (Ok(wall), _) if rest.is_empty() => zone.to_timestamp(wall).ok(),
            (Ok(wall), _) if !first.contains('t') => on(wall.date(), time_of_day(rest)?),
            _ => None,
        },
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    let text = text.strip_prefix("at ").unwrap_or(text).replace(' ', "");
    match text.as_str() {
        "noon" => Some(Time::constant(12, 0, 0, 0)),
        "midnight" => Some(Time::midnight()),
        _ => ["%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p"].iter().find_map(|format| Time::strptime(format, &text).ok()),
    }
}
