//! Schedules in words, made from what will match rather than from what was typed.

use super::cron::Cron;

const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const MAX_LISTED_TIMES: usize = 6;

pub fn interval(seconds: u64) -> String {
    let units = [
        (seconds / 86_400, "day"),
        (seconds / 3600 % 24, "hour"),
        (seconds / 60 % 60, "minute"),
        (seconds % 60, "second"),
    ];
    let parts: Vec<_> = units.into_iter().filter(|&(count, _)| count > 0).collect();
    if let [(1, unit)] = parts[..] {
        return format!("every {unit}");
    }
    let counted = |&(count, unit): &(u64, &str)| format!("{count} {unit}{}", if count == 1 { "" } else { "s" });
    format!("every {}", list(parts.iter().map(counted).collect()))
}

pub fn cron(cron: &Cron) -> String {
    let (days, weekdays, months) = (cron.days(), cron.weekdays(), cron.months());
    let on_days = format!("on day {} of the month", ranges(&days, |day| day.to_string()));
    let weekday_names = ranges(&weekdays, |day| WEEKDAYS[day as usize - 1].into());
    let mut words = times(cron);
    match (days.len() < 31, weekdays.len() < 7, cron.either_day) {
        (true, true, true) => words += &format!(" {on_days} and on {weekday_names}"),
        (true, true, false) => words += &format!(" {on_days} if it is {weekday_names}"),
        (true, false, false) => words += &format!(" {on_days}"),
        (false, true, false) => words += &format!(" on {weekday_names}"),
        _ if cron.hours().len() < 24 => words += " every day",
        _ => {}
    }
    if months.len() < 12 {
        words += &format!(" in {}", ranges(&months, |month| MONTHS[month as usize - 1].into()));
    }
    words
}

fn times(cron: &Cron) -> String {
    let (times, minutes, hours) = (cron.times_of_day(), cron.minutes(), cron.hours());
    if times.len() <= MAX_LISTED_TIMES {
        return format!("at {}", list(times.iter().map(|time| format!("{:02}:{:02}", time / 60, time % 60)).collect()));
    }
    let step = (1..=30).find(|&step| 60 % step == 0 && minutes.iter().copied().eq((0..60).step_by(step)));
    let each_hour = match step {
        Some(step) => interval(step as u64 * 60),
        None => format!("at minute {}", ranges(&minutes, |minute| minute.to_string())),
    };
    match (hours.len(), step) {
        (24, Some(_)) => each_hour,
        (24, None) => format!("{each_hour} of every hour"),
        _ => format!("{each_hour} of hour {}", ranges(&hours, |hour| hour.to_string())),
    }
}

/// Three or more in a row become "first to last".
fn ranges(values: &[u32], name: impl Fn(u32) -> String) -> String {
    let parts = values.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match *run {
        [first, _, .., last] => vec![format!("{} to {}", name(first), name(last))],
        _ => run.iter().copied().map(&name).collect(),
    });
    list(parts.collect())
}

fn list(mut parts: Vec<String>) -> String {
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}
