//! `ash models`.

use ash_proto::v1::{ModelsRequest, providers_client::ProvidersClient};

use crate::{caller, connect, error::Error, flags::Format, output, render::listing};

pub async fn execute(provider: Option<String>, format: Format) -> Result<(), Error> {
    let request = ModelsRequest { caller: Some(caller::describe()?), provider: provider.unwrap_or_default() };
    let list = ProvidersClient::new(connect::daemon().await?).models(request).await?.into_inner();
    list.notices.iter().for_each(|notice| output::notice(notice));
    listing::print(&list.models, format, "the provider lists no models", ["MODEL", "CONTEXT"], |model| {
        [model.id.clone(), model.context_window.map(|tokens| tokens.to_string()).unwrap_or_default()]
    })
}
