//! A prompt file is code. One that is not the user's own needs their trust, which is tied to its content.

use std::path::Path;

use super::{PromptFile, load::Template};

impl PromptFile {
    fn templates(&self) -> Vec<&Template> {
        let (mut all, mut next) = (vec![&self.top], 0);
        while let Some(&template) = all.get(next) {
            all.extend(&template.includes);
            next += 1;
        }
        all
    }

    /// Canonical. `None` if it is built in.
    pub fn path(&self) -> Option<&Path> {
        self.top.path.as_deref()
    }

    pub fn is_own(&self) -> bool {
        self.templates().iter().all(|template| template.own)
    }

    pub fn needs_trust(&self) -> bool {
        self.templates().iter().any(|template| !template.own && !template.tree.powers.is_empty())
    }

    /// Of it and its includes.
    pub fn digest(&self) -> String {
        let parts: Vec<_> = self
            .templates()
            .iter()
            .map(|template| format!("{:?} {}", template.path, ash_shared::sha256(&template.source.text)))
            .collect();
        ash_shared::sha256(parts.join("\n"))
    }

    /// What it would do, a line for each thing.
    pub fn powers(&self) -> Vec<String> {
        let model =
            self.top.front.model.iter().map(|model| format!("{}: uses the model {model}", self.top.source.name));
        let each = self
            .templates()
            .into_iter()
            .flat_map(|template| template.tree.powers.iter().map(|power| format!("{}: {power}", template.source.name)));
        let system = self
            .top
            .front
            .system
            .iter()
            .map(|text| format!("{}: sets the system prompt: {text}", self.top.source.name));
        model.chain(system).chain(each).collect()
    }
}
