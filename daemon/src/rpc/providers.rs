//! `ash.v1.Providers`.

use ash_proto::v1::{self as proto, providers_server::Providers};
use tonic::{Request, Response};

use super::{Api, Reply, Rows, convert, rows};
use crate::{
    domain::Money,
    failure::Failure,
    provider::{self, ModelInfo, table},
    target::{Profile, discover},
};

#[tonic::async_trait]
impl Providers for Api {
    type UsageStream = Rows<proto::UsageRow>;

    async fn models(&self, request: Request<proto::ModelsRequest>) -> Reply<proto::ModelList> {
        let proto::ModelsRequest { caller, provider } = request.into_inner();
        let (settings, mut notices) = (self.settings(caller)?, Vec::new());
        let wanted = convert::given(provider).map(|name| name + "/");
        let mut chosen = self.services.targets.choose_provider(&settings, wanted.as_deref(), &mut notices).await?;
        if wanted.is_some_and(|wanted| wanted == chosen.target.model) {
            return Err(tonic::Status::not_found(
                "there is no such provider, or AI_ENDPOINT points elsewhere. See: ash setup",
            ));
        }
        self.services.targets.inspect(&mut chosen, &settings)?;
        let listed = match chosen.name_of_file().filter(|_| chosen.target.socket.is_none()) {
            Some(id) => Ok(vec![ModelInfo { id, ..ModelInfo::default() }]),
            None => provider::models(&self.services.http, &settings, &chosen.target).await,
        };
        let mut listed = listed.map_err(|error| Failure::provider(&error, &chosen.target, false))?;
        listed.sort_by(|a, b| a.id.cmp(&b.id));
        let is_in_table = listed.iter().any(|model| table::find(&chosen.target, &model.id).is_some());
        let models = listed.into_iter().map(|model| {
            let profile = Profile::of(&settings, &chosen.target, &model.id);
            let prices = profile.prices(model.prices, 0);
            proto::Model {
                context_window: profile.context_window(model.context_window),
                input_price: prices.input,
                output_price: prices.output,
                cached_price: prices.cached,
                remote: model.is_remote,
                id: model.id,
            }
        });
        let table_date = if is_in_table { table::date().into() } else { String::new() };
        Ok(Response::new(proto::ModelList { models: models.collect(), notices, table_date }))
    }

    async fn preconnect(&self, request: Request<proto::PreconnectRequest>) -> Reply<proto::PreconnectReply> {
        let proto::PreconnectRequest { caller, model } = request.into_inner();
        let (settings, http) = (self.settings(caller)?, self.services.http.clone());
        if let Some(endpoint) = discover::likely_endpoint(&settings, convert::given(model).as_deref())? {
            // It must outlive this call, which ends with its client.
            tokio::spawn(async move { http.preconnect(&endpoint, &settings).await });
        }
        Ok(Response::new(proto::PreconnectReply {}))
    }

    async fn usage(&self, request: Request<proto::UsageRequest>) -> Reply<Self::UsageStream> {
        let days = u16::try_from(request.get_ref().days).ok().filter(|&days| days > 0).unwrap_or(u16::MAX);
        rows(self.services.store.spending(days).await?.into_iter().map(|spent| proto::UsageRow {
            day: spent.day,
            provider: spent.provider,
            model: spent.model,
            job: convert::given(spent.job),
            calls: spent.calls,
            input_tokens: spent.usage.input,
            output_tokens: spent.usage.output,
            cached_tokens: spent.usage.cached,
            cache_written_tokens: spent.usage.cache_written,
            reasoning_tokens: spent.usage.reasoning,
            cost: spent.usage.cost.known().map(Money::dollars),
            unpriced_calls: spent.unpriced_calls,
        }))
    }
}
