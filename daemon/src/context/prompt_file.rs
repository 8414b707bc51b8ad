//! A prompt file's part in a run: trust, its front matter, and its text.

use tokio::task::block_in_place;

use super::Schema;
use crate::{
    config::Settings,
    domain::PromptCall,
    failure::Failure,
    mask::Masker,
    prompt::{PromptError, PromptFile},
    store::Store,
    untrusted::{Gate, Origin},
};

/// A prompt file that may be rendered.
pub struct Prompted {
    file: PromptFile,
    call: PromptCall,
    /// Whether the user wrote it, or has trusted it.
    vouched: bool,
}

impl Prompted {
    /// Checks trust and parameters. Runs nothing.
    pub async fn open(call: PromptCall, settings: &Settings, store: &Store) -> Result<Self, Failure> {
        let file = block_in_place(|| PromptFile::load(&call.name, settings))?;
        let path = file.path().map(std::path::Path::to_owned).unwrap_or_default();
        let vouched =
            block_in_place(|| file.is_own()) || store.is_trusted(path.to_string_lossy().into(), file.digest()).await?;
        if file.needs_trust() && !vouched {
            return Err(PromptError::Untrusted(path).into());
        }
        file.check_parameters(&call.set)?;
        Ok(Self { file, call, vouched })
    }

    /// A stranger's file does not get to choose where the question goes.
    pub fn model(&self, notices: &mut Vec<String>) -> Option<String> {
        let model = self.file.front().model.clone()?;
        notices.extend(
            (!self.vouched)
                .then(|| format!("the model that {} names is ignored, as the file is not trusted", self.call.name)),
        );
        self.vouched.then_some(model)
    }

    pub fn system(&self, gate: &mut Gate, notices: &mut Vec<String>) -> Option<String> {
        let system = self.file.front().system.as_deref()?;
        if !self.vouched {
            notices.push(format!("the system prompt in {} is ignored, as the file is not trusted", self.call.name));
        }
        self.vouched.then(|| gate.mask_own(&self.call.name, system))
    }

    /// Trust covers the prompt file, and not a file that it names.
    pub fn schema(&self, gate: &mut Gate) -> Result<Option<Schema>, Failure> {
        let is_own = self.vouched && self.file.front().schema.as_ref().is_some_and(|schema| !schema.is_string());
        let parse = |bytes: Vec<u8>| if is_own { Schema::parse(&bytes) } else { Schema::admitted(&bytes, gate) };
        self.file.schema()?.map(parse).transpose()
    }

    pub fn temperature(&self) -> Option<f64> {
        self.file.front().temperature
    }

    pub async fn render(
        &self,
        settings: &Settings,
        gate: &mut Gate,
        notices: &mut Vec<String>,
    ) -> Result<String, Failure> {
        let mut admit = |source: &str, text: &str| block_in_place(|| gate.admit(Origin::File(source), text));
        let text = self.file.render(&self.call.set, settings, &mut admit, notices).await?;
        let name = &self.call.name;
        Ok(block_in_place(|| {
            if self.vouched { gate.mask_own("the question", &text) } else { gate.admit(Origin::File(name), &text) }
        }))
    }

    /// The text as a question would send it, and the notices that it would draw.
    pub async fn preview(&self, settings: &Settings) -> Result<(String, Vec<String>), Failure> {
        let (mut gate, mut notices) = (Gate::new(settings, false, Masker::knowing(settings.known_keys())), Vec::new());
        let text = self.render(settings, &mut gate, &mut notices).await?;
        Ok((text, [notices, gate.take_notices()].concat()))
    }
}
