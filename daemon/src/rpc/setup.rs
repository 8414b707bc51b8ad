//! `ash.v1.Setup`.

use std::sync::atomic::{AtomicU64, Ordering};

use ash_proto::v1::{self as proto, setup_server};
use tokio::{sync::mpsc, task::block_in_place};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status};

use super::{Api, Reply, Rows, convert, doctor};
use crate::{
    config::{PRESETS, Preset, ProviderEdit, Settings, SetupChoice, choose_provider},
    failure::Failure,
    local,
    local::Model,
    target::discover,
};

#[tonic::async_trait]
impl setup_server::Setup for Api {
    async fn list_options(&self, request: Request<proto::Caller>) -> Reply<proto::SetupOptions> {
        let settings = self.settings(Some(request.into_inner()))?;
        let mut options = Vec::new();
        for discover::Candidate { choice, reason } in discover::candidates(&self.services.http, &settings).await? {
            let target = choice.target;
            let endpoint = if Preset::named(&target.name).is_some() { String::new() } else { target.endpoint.into() };
            options.push(proto::SetupOption { provider: target.name, endpoint, model: target.model, found: reason });
        }
        let configured = settings.file.providers.keys().map(|name| (name.as_str(), None));
        for (name, model) in configured.chain(PRESETS.iter().map(|preset| (preset.name, preset.model))) {
            if name != LOCAL && options.iter().all(|option| option.provider != name) {
                let model = model.unwrap_or_default().into();
                options.push(proto::SetupOption { provider: name.into(), model, ..Default::default() });
            }
        }
        Ok(Response::new(proto::SetupOptions { options }))
    }

    async fn choose(&self, request: Request<proto::ChooseRequest>) -> Reply<proto::Notices> {
        let request = request.into_inner();
        let settings = self.settings_to_change(request.caller)?;
        let [provider, endpoint, model, key_env, kind] =
            [&request.provider, &request.endpoint, &request.model, &request.key_env, &request.kind]
                .map(|text| Some(text.trim()).filter(|text| !text.is_empty()));
        let edit = SetupChoice { provider, endpoint, model, key_env, kind }.to_edit(&settings);
        let edit = edit.map_err(|mistake| Status::invalid_argument(mistake.to_string()))?;
        Ok(Response::new(block_in_place(|| record(&settings, &edit))?))
    }

    async fn plan_local(&self, request: Request<proto::LocalRequest>) -> Reply<proto::LocalPlan> {
        let (_, model) = self.find_model(request.into_inner()).await?;
        Ok(Response::new(proto::LocalPlan {
            name: model.name(),
            path: model.path.to_string_lossy().into(),
            total_bytes: model.size,
            missing_bytes: model.download.map_or(0, |download| block_in_place(|| download.missing_bytes())),
        }))
    }

    type InstallLocalStream = Rows<proto::LocalProgress>;

    async fn install_local(&self, request: Request<proto::LocalRequest>) -> Reply<Self::InstallLocalStream> {
        let (settings, model) = self.find_model(request.into_inner()).await?;
        // Unbounded, but there is one message for each percent.
        let (updates, receiver) = mpsc::unbounded_channel();
        let services = self.services.clone();
        tokio::spawn(async move {
            let (total_bytes, shown) = (model.size, AtomicU64::new(u64::MAX));
            let progress = |done_bytes: u64| {
                let percent = done_bytes.saturating_mul(100) / total_bytes.max(1);
                if shown.swap(percent, Ordering::Relaxed) != percent {
                    let _ = updates.send(Ok(proto::LocalProgress { done_bytes, total_bytes, finished: None }));
                }
            };
            let fetched = tokio::select! {
                fetched = model.fetch(&services.http, &settings, progress) => fetched,
                () = updates.closed() => return,
            };
            let finished = fetched
                .map_err(|error| Failure::from(error).into())
                .and_then(|()| block_in_place(|| adopt(&settings, &model)));
            let last = |notices| proto::LocalProgress { done_bytes: total_bytes, total_bytes, finished: Some(notices) };
            let _ = updates.send(finished.map(last));
        });
        Ok(Response::new(Box::pin(UnboundedReceiverStream::new(receiver))))
    }

    async fn diagnose(&self, request: Request<proto::Caller>) -> Reply<proto::Diagnosis> {
        let caller = convert::caller(Some(request.into_inner()))?;
        Ok(Response::new(proto::Diagnosis { checks: doctor::examine(&self.services, caller).await }))
    }
}

/// The provider that `ash setup --local` writes.
const LOCAL: &str = "local";

impl Api {
    async fn find_model(&self, request: proto::LocalRequest) -> Result<(Settings, Model), Status> {
        let settings = self.settings_to_change(request.caller)?;
        let model = Model::find(&self.services.http, &settings, &request.source).await.map_err(Failure::from)?;
        Ok((settings, model))
    }
}

fn adopt(settings: &Settings, model: &Model) -> Result<proto::Notices, Status> {
    let mut keys = vec![("model_file", Some(model.path.to_string_lossy().into()))];
    keys.extend(["endpoint", "kind", "preset"].map(|key| (key, None)));
    let mut recorded = record(settings, &ProviderEdit { name: LOCAL.into(), model: model.name(), keys })?;
    recorded.notices.extend(local::find_server(settings).err().map(|error| error.to_string()));
    Ok(recorded)
}

/// Saves the choice, and says what would still keep the next question from using it.
fn record(before: &Settings, edit: &ProviderEdit) -> Result<proto::Notices, Status> {
    choose_provider(&before.home, edit)?;
    let choice = format!("{}/{}", edit.name, edit.model);
    let saved = format!("chose {} in {}", choice.trim_end_matches('/'), before.home.config().display());
    let mut notices = vec![saved + ". To check it: ash doctor"];
    let settings = Settings::load(&before.home, before.caller.clone())?;
    for name in ["AI_ENDPOINT", "AI_PROVIDER", "AI_MODEL"] {
        let overrides = |place| format!("{name} (in {place}) overrides this choice. Remove it");
        notices.extend(settings.variables.get(name).map(|setting| overrides(&setting.place)));
    }
    let obstacle = match settings.choose(Some(&choice)) {
        Ok(choice) => choice.and_then(|choice| {
            choice.missing_key.filter(|_| !crate::policy::is_local(&choice.target.endpoint, settings.tools.strict))
        }),
        Err(error) => Some(error),
    };
    notices.extend(obstacle.map(|error| error.to_string()));
    Ok(proto::Notices { notices })
}
