//! What is known of one model. The user's settings beat what its server says, which beats the built-in table.

use jiff::Timestamp;

use crate::{
    config::{ModelSettings, Settings, Target},
    domain::Prices,
    provider::table,
};

pub struct Profile {
    pub settings: ModelSettings,
    row: Option<table::Row>,
}

impl Profile {
    pub fn of(settings: &Settings, target: &Target, model: &str) -> Self {
        Self { settings: settings.for_model(target, model), row: table::find(target, model) }
    }

    pub fn context_window(&self, from_server: Option<u64>) -> Option<u64> {
        self.settings.context_window.or(from_server).or(self.row.as_ref().map(|row| row.context_window))
    }

    /// For a request of this size, made now.
    pub fn prices(&self, from_server: Prices, input_tokens: u64) -> Prices {
        // These buy a request at another price than the list's.
        let is_usual = ["service_tier", "serviceTier", "speed", "inference_geo"]
            .iter()
            .all(|it| !self.settings.extra.contains_key(*it));
        let listed = self.row.as_ref().filter(|_| is_usual).map(|row| row.prices_for(input_tokens, Timestamp::now()));
        self.settings.prices.or(from_server).or(listed.unwrap_or_default())
    }
}
