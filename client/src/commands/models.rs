//! `ash models`.

use ash_proto::v1::{ModelsRequest, providers_client::ProvidersClient};

use crate::{caller, connect, error::Error, flags::Format, output, render::listing};

pub async fn execute(provider: Option<String>, format: Format) -> Result<(), Error> {
    let request = ModelsRequest { caller: Some(caller::describe()?), provider: provider.unwrap_or_default() };
    let list = ProvidersClient::new(connect::daemon().await?).models(request).await?.into_inner();
    list.notices.iter().for_each(|notice| output::notice(notice));
    let header = ["MODEL", "CONTEXT", "INPUT", "CACHED", "OUTPUT"];
    listing::print(&list.models, format, "the provider lists no models", header, |model| {
        let [input, cached, output] =
            [model.input_price, model.cached_price, model.output_price].map(|it| it.map(price).unwrap_or_default());
        let name = model.id.clone() + if model.remote { " (remote)" } else { "" };
        [name, model.context_window.map(|tokens| tokens.to_string()).unwrap_or_default(), input, cached, output]
    })?;
    if !format.json && list.models.iter().any(|model| model.input_price.is_some()) {
        let dated = Some(list.table_date).filter(|date| !date.is_empty());
        let dated = dated.map(|date| format!("; where the provider gives none, they are list prices of {date}"));
        output::notice(&format!("prices are for a million tokens{}", dated.unwrap_or_default()));
    }
    Ok(())
}

/// Never rounded.
fn price(dollars: f64) -> String {
    let usual = format!("{dollars:.2}");
    if usual.parse() == Ok(dollars) { format!("${usual}") } else { format!("${dollars}") }
}
