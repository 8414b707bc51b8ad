use super::*;

/// A Friday, at 07:00 in New York.
const NOW: &str = "2027-01-01T12:00:00Z";

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn new_york() -> TimeZone {
    find_zone("america/NEW_york").unwrap()
}

/// The next three slots, in UTC.
fn slots(timing: &Timing, after: &str) -> String {
    let next = |after: &Timestamp| timing.next_after(*after, &new_york());
    let slots = std::iter::successors(next(&time(after)), next).take(3);
    slots.map(|slot| slot.strftime("%m-%d %H:%M").to_string()).collect::<Vec<_>>().join(", ")
}

#[test]
fn cron_follows_debian() {
    for (text, after, expected) in [
        ("0 9 * * mon-FRI", NOW, "01-01 14:00, 01-04 14:00, 01-05 14:00"),
        ("\u{feff} 0\t9 * * 7\r\n", NOW, "01-03 14:00, 01-10 14:00, 01-17 14:00"),
        ("0 9 5 * 1", NOW, "01-04 14:00, 01-05 14:00, 01-11 14:00"),
        ("0 9 */2 * 1", NOW, "01-11 14:00, 01-25 14:00, 02-01 14:00"),
        ("0 9 * jul wed", NOW, "07-07 13:00, 07-14 13:00, 07-21 13:00"),
        ("@Hourly", "2027-01-01T12:00:00.5Z", "01-01 13:00, 01-01 14:00, 01-01 15:00"),
        ("0 0 29 2 *", NOW, "02-29 05:00, 02-29 05:00, 02-29 05:00"),
        ("15,30 2 * * *", "2027-03-13T12:00:00Z", "03-14 07:00, 03-15 06:15, 03-15 06:30"),
        ("30 1 * * *", "2027-11-06T12:00:00Z", "11-07 05:30, 11-08 06:30, 11-09 06:30"),
        ("30 1 * * *", "2027-11-07T06:10:00Z", "11-08 06:30, 11-09 06:30, 11-10 06:30"),
        ("30 * * * *", "2027-03-14T06:00:00Z", "03-14 06:30, 03-14 07:30, 03-14 08:30"),
        ("0 * * * *", "2027-11-07T04:30:00Z", "11-07 05:00, 11-07 06:00, 11-07 07:00"),
    ] {
        assert_eq!(slots(&Timing::cron(text).unwrap(), after), expected, "{text}");
    }
}

#[test]
fn bad_expressions_are_refused() {
    for text in ["", "* * * *", "* * * * * *", "60 * * * *", "*/0 * * * *", "0 0 L * *", "0 0 * * 1#2", "@reboot", "é"]
    {
        assert!(matches!(Timing::cron(text), Err(TimingError::Cron { .. })), "{text}");
    }
    assert!(matches!(Timing::cron("0 0 30 2 *"), Err(TimingError::Never(_))));
    assert_eq!(Timing::cron(&"1,".repeat(500)), Err(TimingError::TooLong));
}

#[test]
fn an_interval_keeps_to_its_anchor() {
    let timing = Timing::every("90M", time(NOW)).unwrap();
    assert_eq!(slots(&timing, "2026-01-01T00:00:00Z"), "01-01 13:30, 01-01 15:00, 01-01 16:30");
    assert_eq!(slots(&timing, "2027-01-02T00:10:00Z"), "01-02 01:30, 01-02 03:00, 01-02 04:30");
    assert_eq!(timing.describe(), "every 1 hour and 30 minutes");
    for text in ["0s", "500ms", "1500ms", "often", "99999years"] {
        assert_eq!(Timing::every(text, time(NOW)), Err(TimingError::Interval(text.into())));
    }
}

#[test]
fn every_form_of_a_moment_fires_once() {
    for (text, expected) in [
        ("2027-03-01T09:00:00+01:00", "03-01 08:00"),
        ("2027-03-01 09:00", "03-01 14:00"),
        ("2027-03-01T09:00", "03-01 14:00"),
        ("17:30", "01-01 22:30"),
        ("6:30", "01-02 11:30"),
        ("Tomorrow 9am", "01-02 14:00"),
        ("tomorrow at 12:15 AM", "01-02 05:15"),
        ("today 5pm", "01-01 22:00"),
        ("in 20 minutes", "01-01 12:20"),
        ("in 1 second", "01-01 12:00"),
    ] {
        assert_eq!(slots(&Timing::at(text, time(NOW), &new_york()).unwrap(), NOW), expected, "{text}");
    }
}

#[test]
fn bad_moments_and_zones_are_refused() {
    let at = |text| Timing::at(text, time(NOW), &new_york());
    for text in ["", "soon", "25:00", "13pm", "2027-02-30 09:00", "in 99999 years", "2027-03-01T09:00[Asia/Tokyo]"] {
        assert_eq!(at(text), Err(TimingError::Moment(text.into())));
    }
    assert_eq!(at("today 6am"), Err(TimingError::Past("today 6am".into())));
    assert_eq!(parse_moment("today 6am", time(NOW), &new_york()), Ok(time("2027-01-01T11:00:00Z")));
    assert_eq!(find_zone("Mars/Olympus"), Err(TimingError::Zone("Mars/Olympus".into())));
    assert_eq!(find_zone("IST-5:30").unwrap().to_offset(time(NOW)).seconds(), 19_800);
}

#[test]
fn cron_is_put_in_words_and_measured() {
    for (text, words, gap) in [
        ("0 9 * * 1-5", "at 09:00 on Monday to Friday", 1440),
        ("0 1,23 * * *", "at 01:00 and 23:00 every day", 120),
        ("* * * * *", "every minute", 1),
        ("*/15 9-17 * * 6,0", "every 15 minutes of hour 9 to 17 on Saturday and Sunday", 15),
        ("*/25 * * * *", "at minute 0, 25 and 50 of every hour", 10),
        ("0 9 1 jan 1", "at 09:00 on day 1 of the month and on Monday in January", 1440),
    ] {
        let timing = Timing::cron(text).unwrap();
        assert_eq!((timing.describe().as_str(), timing.shortest_gap()), (words, Some(Duration::from_mins(gap))));
    }
}

#[test]
fn the_stored_form_is_stable() {
    let stored = r#"[{"kind":"cron","source":"@daily"},{"kind":"every","source":"1m","seconds":60,"anchor":"2027-01-01T12:00:00Z"},{"kind":"at","source":"in 1h","time":"2027-01-01T13:00:00Z"}]"#;
    let timings = [Timing::cron("@daily"), Timing::every("1m", time(NOW)), Timing::at("in 1h", time(NOW), &new_york())]
        .map(Result::unwrap);
    assert_eq!(serde_json::to_string(&timings).unwrap(), stored);
    assert_eq!(serde_json::from_str::<Vec<Timing>>(stored).unwrap(), timings);
}
