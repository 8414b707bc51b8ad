//! `ash usage`.

use ash_proto::v1::{UsageRequest, providers_client::ProvidersClient};

use crate::{connect, error::Error, flags::Format, render::listing};

pub async fn execute(days: u32, format: Format) -> Result<(), Error> {
    let rows =
        listing::collect(ProvidersClient::new(connect::daemon().await?).usage(UsageRequest { days }).await?).await?;
    let header = ["DAY", "PROVIDER", "MODEL", "JOB", "CALLS", "INPUT", "CACHED", "OUTPUT", "COST"];
    listing::print(&rows, format, "no tokens were used in that time", header, |row| {
        let [calls, input, cached, output] =
            [row.calls, row.input_tokens, row.cached_tokens, row.output_tokens].map(|count| count.to_string());
        let at_least = if row.unpriced_calls > 0 { "+" } else { "" };
        let cost = row.cost.map_or("unknown".into(), |cost| ash_shared::dollars(cost) + at_least);
        [row.day.clone(), row.provider.clone(), row.model.clone(), row.job().into(), calls, input, cached, output, cost]
    })
}
