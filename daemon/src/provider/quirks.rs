//! What a model has been found to refuse. Each is kept once a request without it has worked.

use std::{borrow::Cow, collections::BTreeSet};

use ash_shared::terminal_text::shorten;

use super::memory::{DAY, Memory};
use crate::{
    config::{Kind, Target},
    domain::{Controls, Effort, ToolSpec, counted},
};

/// The hosts that are known to refuse more.
const USUAL_MAX_TOOLS: usize = 128;
pub const MIN_THINKING_BUDGET: u64 = 1024;

static QUIRKS: Memory<Quirks> = Memory::new();

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Quirks {
    pub no_temperature: bool,
    /// Each with the effort that it was sent with.
    pub refused_temperatures: Vec<(Option<f64>, Option<Effort>)>,
    /// It is a Claude that thinks only within a budget of tokens.
    pub no_adaptive_thinking: bool,
    /// It is a Claude whose thinking is turned off by `between_tools`, and not by `disabled`.
    pub thinks_between_tools: bool,
    /// The last effort that was refused, and what is sent for it.
    pub effort: Option<(Effort, Fallback)>,
    /// It wants `max_tokens` where `max_completion_tokens` would be sent, or the reverse.
    pub other_limit_name: bool,
    pub max_output: Option<u64>,
    pub wants_reasoning_back: bool,
    pub needs_responses: bool,
    pub max_tools: Option<usize>,
    /// In characters.
    pub max_description: Option<usize>,
    pub refused_tools: BTreeSet<String>,
    pub no_images: bool,
    /// These four say nothing of the next request.
    pub no_schema: bool,
    pub no_signatures: bool,
    pub bad_image: bool,
    /// Claude wants back the thinking that led to its last call, and that has been given up.
    pub cannot_think_now: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fallback {
    /// One of three levels, or the older form of the format's setting.
    Plain,
    Nothing,
}

impl Quirks {
    pub fn of(target: &Target) -> Self {
        QUIRKS.get(target).unwrap_or_default()
    }

    pub fn remember(self, target: &Target) {
        QUIRKS.keep(
            target,
            Self { no_schema: false, no_signatures: false, bad_image: false, cannot_think_now: false, ..self },
            DAY,
        );
    }

    pub fn wants_plain(&self, effort: Effort) -> bool {
        self.effort == Some((effort, Fallback::Plain))
    }

    pub fn takes_images(&self) -> bool {
        !self.no_images && !self.bad_image
    }

    /// Those that can be sent. What the user must know of the rest is added to `notices`.
    pub fn controls(&self, wanted: Controls, model: &str, notices: &mut Vec<String>) -> Controls {
        let mut sent = wanted;
        match self.effort.filter(|(refused, _)| wanted.effort == Some(*refused)) {
            Some((effort, Fallback::Nothing)) => {
                sent.effort = None;
                notices.push(format!("{model} refuses the effort '{}', so none is sent", effort.name()));
            }
            Some((effort, Fallback::Plain)) if effort.name() != effort.coarse() => {
                notices.push(format!(
                    "{model} refuses the effort '{}', so '{}' is sent",
                    effort.name(),
                    effort.coarse()
                ));
            }
            _ => {}
        }
        let has_no_room =
            self.no_adaptive_thinking && wanted.max_tokens.is_some_and(|most| most <= MIN_THINKING_BUDGET);
        if (self.cannot_think_now || has_no_room) && sent.effort.take_if(|effort| *effort != Effort::None).is_some() {
            notices.push(format!("{model} cannot reason in this request, so no effort is sent"));
        }
        let is_refused = self.no_temperature || self.refused_temperatures.contains(&(sent.temperature, sent.effort));
        if is_refused && sent.temperature.take().is_some() {
            notices.push(format!("{model} refuses this temperature, so none is sent"));
        }
        if let Some(most) = self.max_output.filter(|&most| wanted.max_tokens > Some(most)) {
            sent.max_tokens = Some(most);
            notices.push(format!("{model} refuses so high a limit on tokens, so the reply may have at most {most}"));
        }
        sent
    }

    /// Cuts those that the model takes for too long. What the user must know is added to `notices`.
    pub fn fit_descriptions(&self, tools: &mut Cow<[ToolSpec]>, model: &str, notices: &mut Vec<String>) {
        let Some(most) = self.max_description else { return };
        for tool in tools.to_mut().iter_mut().filter(|tool| tool.description.chars().count() > most) {
            tool.description = tool.description.chars().take(most - 1).chain(['…']).collect();
            notices.push(format!("{model} takes only the first {most} characters of the description of {}", tool.name));
        }
    }

    /// `None` if all can be offered. Else those that can, and what the user must know. The built-in ones come first.
    pub fn tools(&self, target: &Target, all: &[ToolSpec]) -> Option<(Vec<ToolSpec>, String)> {
        let is_known =
            matches!((target.preset, target.kind), (Some("groq" | "openai"), Kind::OpenAi) | (_, Kind::Azure));
        let most = self.max_tools.or(is_known.then_some(USUAL_MAX_TOOLS)).unwrap_or(usize::MAX);
        let is_refused = |tool: &&ToolSpec| self.refused_tools.contains(&tool.name);
        let refused: Vec<_> = all.iter().filter(is_refused).map(|tool| tool.name.as_str()).collect();
        let excess = (all.len() - refused.len()).saturating_sub(most);
        let mut reasons =
            Vec::from_iter((!refused.is_empty()).then(|| format!("refuses {}", shorten(&refused.join(", "), 200))));
        reasons.extend((excess > 0).then(|| format!("takes at most {most} tools")));
        (!reasons.is_empty()).then(|| {
            let left_out = counted(refused.len() + excess, "tool");
            let notice = format!(
                "{} {}, so it answers without {left_out}. See: ash mcp list",
                target.name,
                reasons.join(" and ")
            );
            (all.iter().filter(|tool| !is_refused(tool)).take(most).cloned().collect(), notice)
        })
    }
}
