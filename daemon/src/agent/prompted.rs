//! A prompt file's part in a run: trust, its front matter, and its text.

use super::{
    Failure, Request, Services,
    untrusted::{Gate, Origin},
};
use crate::{
    config::Settings,
    model::PromptCall,
    prompt::{PromptError, PromptFile},
};

/// A prompt file that may be rendered.
pub struct Prompted {
    file: PromptFile,
    call: PromptCall,
    /// Whether the user wrote it, or has trusted it.
    vouched: bool,
}

impl Services {
    /// Checks trust and parameters. Runs nothing.
    pub async fn open_prompt(&self, call: PromptCall, settings: &Settings) -> Result<Prompted, Failure> {
        let file = PromptFile::load(&call.name, settings)?;
        let path = file.path().map(std::path::Path::to_owned).unwrap_or_default();
        let vouched = file.is_own() || self.store.is_trusted(path.to_string_lossy().into(), file.digest()).await?;
        if file.needs_trust() && !vouched {
            return Err(PromptError::Untrusted(path).into());
        }
        file.check_parameters(&call.set)?;
        Ok(Prompted { file, call, vouched })
    }
}

impl Prompted {
    /// A stranger's file does not get to choose where the question goes.
    pub fn model(&self, notices: &mut Vec<String>) -> Option<String> {
        let model = self.file.front().model.clone()?;
        notices.extend(
            (!self.vouched)
                .then(|| format!("the model that {} names is ignored, as the file is not trusted", self.call.name)),
        );
        self.vouched.then_some(model)
    }

    /// Flags beat the file.
    pub fn fill_in(&self, request: &mut Request, notices: &mut Vec<String>) -> Result<(), Failure> {
        request.model = request.model.take().or_else(|| self.model(notices));
        let system = self.file.front().system.clone();
        if system.is_some() && !self.vouched {
            notices.push(format!("the system prompt in {} is ignored, as the file is not trusted", self.call.name));
        }
        request.system = request.system.take().or(system.filter(|_| self.vouched));
        request.schema = request.schema.take().map_or_else(|| self.file.schema(), |own| Ok(Some(own)))?;
        Ok(())
    }

    pub fn temperature(&self) -> Option<f64> {
        self.file.front().temperature
    }

    pub(super) async fn render(&self, settings: &Settings, gate: &mut Gate) -> Result<String, Failure> {
        let mut admit = |source: &str, text: &str| gate.admit(Origin::File(source), text);
        let text = self.file.render(&self.call.set, settings, &mut admit).await?;
        Ok(if self.vouched { gate.mask_typed(&text) } else { gate.admit(Origin::File(&self.call.name), &text) })
    }

    /// The text as a question would send it, and the notices that it would draw.
    pub async fn preview(&self, settings: &Settings) -> Result<(String, Vec<String>), Failure> {
        let mut gate = Gate::new(settings, false, Some(settings.known_keys()));
        Ok((self.render(settings, &mut gate).await?, gate.take_notices()))
    }
}
