//! The text of a schedule, and what can be wrong with it.

const MAX_CHARACTERS: usize = 400;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TimingError {
    #[error(
        "{text:?} is not a cron expression: {reason}. Give minute, hour, day, month and weekday, such as \"0 9 * * \
         1-5\", or @daily"
    )]
    Cron { text: String, reason: String },
    #[error("{0:?} never fires: none of its months has that day. Try one such as \"0 9 28 2 *\"")]
    Never(String),
    #[error("{0:?} is not an interval of whole seconds, from 1s up. Try one such as 90s, 15m or \"1h 30m\"")]
    Interval(String),
    #[error(
        "{0:?} is not a time. Try one such as \"17:30\", \"tomorrow 9am\", \"in 20 minutes\" or \"2027-03-01 09:00\""
    )]
    Moment(String),
    #[error("{0:?} is in the past. Try a later time, such as \"in 20 minutes\" or \"tomorrow 9am\"")]
    Past(String),
    #[error("{0:?} is not a known time zone. Try one such as Europe/Paris or UTC")]
    Zone(String),
    #[error("a schedule or zone may have at most {MAX_CHARACTERS} characters. Try one such as \"0 9 * * 1-5\"")]
    TooLong,
}

pub(super) fn tidy(text: &str) -> Result<String, TimingError> {
    if text.chars().nth(MAX_CHARACTERS).is_some() {
        return Err(TimingError::TooLong);
    }
    Ok(text.trim_start_matches('\u{feff}').split_whitespace().collect::<Vec<_>>().join(" "))
}
