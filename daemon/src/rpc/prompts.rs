//! `ash.v1.Prompts`.

use ash_proto::v1::{self as proto, prompts_server::Prompts};
use tokio::task::block_in_place;
use tonic::{Request, Response};

use super::{Api, Reply, convert};
use crate::{
    context::Prompted,
    failure::Failure,
    prompt,
    prompt::{Entry, PromptFile},
};

#[tonic::async_trait]
impl Prompts for Api {
    async fn list(&self, request: Request<proto::Caller>) -> Reply<proto::PromptList> {
        block_in_place(|| {
            let entry = |Entry { name, description, path }| proto::PromptEntry {
                name,
                description,
                path: path.map(|path| path.to_string_lossy().into()),
            };
            let prompts = prompt::entries(&self.settings(Some(request.into_inner()))?).into_iter().map(entry).collect();
            Ok(Response::new(proto::PromptList { prompts }))
        })
    }

    async fn show(&self, request: Request<proto::PromptRequest>) -> Reply<proto::PromptText> {
        block_in_place(|| {
            let proto::PromptRequest { caller, prompt } = request.into_inner();
            let text =
                prompt::source(&prompt.unwrap_or_default().name, &self.settings(caller)?).map_err(Failure::from)?;
            Ok(Response::new(proto::PromptText { text, notices: Vec::new() }))
        })
    }

    async fn render(&self, request: Request<proto::PromptRequest>) -> Reply<proto::PromptText> {
        let proto::PromptRequest { caller, prompt } = request.into_inner();
        let settings = self.settings(caller)?;
        let (text, notices) =
            Prompted::open(convert::prompt(prompt.unwrap_or_default()), &settings, &self.services.store)
                .await?
                .preview(&settings)
                .await?;
        Ok(Response::new(proto::PromptText { text, notices }))
    }

    async fn trust(&self, request: Request<proto::PromptRequest>) -> Reply<proto::TrustedPrompt> {
        let proto::PromptRequest { caller, prompt } = request.into_inner();
        let (name, settings) = (prompt.unwrap_or_default().name, self.settings_to_change(caller)?);
        let file = block_in_place(|| PromptFile::load(&name, &settings)).map_err(Failure::from)?;
        if let Some(path) = file.path() {
            self.services.store.trust(path.to_string_lossy().into(), file.digest()).await?;
        }
        Ok(Response::new(proto::TrustedPrompt { digest: file.digest(), actions: file.powers() }))
    }
}
