//! The context windows and list prices of well-known models, for servers that tell neither.

use jiff::{Timestamp, tz::TimeZone};
use serde::Deserialize;

use crate::{
    config::{Kind, Target},
    domain::Prices,
};

/// Written by `scripts/model_table.py`. After the heading, each line is `PROVIDER/MODEL`, a tab, and a [`Row`].
const TABLE: &str = include_str!("models.tsv");

#[derive(Deserialize)]
pub struct Row {
    pub context_window: u64,
    pub prices: Prices,
    /// For a request of more input tokens than this.
    long: Option<(u64, Prices)>,
    /// For the hours of the week, in UTC and from Monday, whose digit is 1.
    off_peak: Option<(String, Prices)>,
}

impl Row {
    pub fn prices_for(&self, input_tokens: u64, time: Timestamp) -> Prices {
        let time = time.to_zoned_datetime(TimeZone::UTC);
        let hour = time.weekday().to_monday_zero_offset() as usize * 24 + time.hour() as usize;
        match (&self.long, &self.off_peak) {
            (Some((above, prices)), _) if input_tokens > *above => *prices,
            (_, Some((hours, prices))) if hours.as_bytes().get(hour) == Some(&b'1') => *prices,
            _ => self.prices,
        }
    }
}

pub fn date() -> &'static str {
    TABLE.split([' ', ',']).nth(1).unwrap_or_default()
}

/// A host with no preset is taken for a gateway to the maker of its format.
pub fn find(target: &Target, model: &str) -> Option<Row> {
    let provider = match (target.preset, target.kind) {
        (Some(preset), _) => preset,
        (None, Kind::Responses) => "openai",
        (None, kind) => kind.name(),
    };
    row(provider, model.trim_start_matches("models/"))
}

fn row(provider: &str, model: &str) -> Option<Row> {
    let (_, rest) = TABLE.split_once(&format!("\n{provider}/{model}\t"))?;
    serde_json::from_str(rest.lines().next()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::PRESETS;

    #[test]
    fn every_row_can_be_read_and_no_default_model_is_retired() {
        assert!(date().parse::<jiff::civil::Date>().is_ok());
        for line in TABLE.lines().skip(1) {
            let (provider, model) = line.split_once('\t').unwrap().0.split_once('/').unwrap();
            assert!(row(provider, model).is_some(), "{line}");
        }
        // These two pass a request on to any of several hosts, at several prices.
        for preset in PRESETS.iter().filter(|preset| !["openrouter", "huggingface"].contains(&preset.name)) {
            assert!(preset.model.is_none_or(|model| row(preset.name, model).is_some()), "{}", preset.name);
        }
    }

    #[test]
    fn a_long_request_and_a_quiet_hour_have_prices_of_their_own() {
        let tuesday_at_one = "0".repeat(25) + "1";
        let text =
            format!(r#"[9, [1, 1, null, null], [100, [2, 2, null, null]], ["{tuesday_at_one}", [3, 3, null, null]]]"#);
        let row: Row = serde_json::from_str(&text).unwrap();
        let price = |tokens, time: &str| row.prices_for(tokens, time.parse().unwrap()).input.unwrap();
        assert_eq!(price(100, "2026-12-28T01:30Z"), 1.0);
        assert_eq!(price(101, "2026-12-28T01:30Z"), 2.0);
        assert_eq!(price(100, "2026-12-29T01:30Z"), 3.0);
    }
}
