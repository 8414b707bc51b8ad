//! What is to become of a set, by the grants or by the user's word.

use std::collections::BTreeSet;

use ash_shared::{screen, terminal_text::reveal_line};
use tokio::task::block_in_place;

use super::{
    occasion::Occasion,
    reviewer::{INTERRUPTED, Reviewer},
};
use crate::{
    changes::{Comparison, Export, Obstacles, Proposal, Survey},
    domain::{Decision, Effect, Effects, UNFINISHED},
    policy::{Hold, SetFacts, change::Class},
    turn::{About, Answer, Approval, Permission, event::Compared},
};

pub enum Ruling {
    Grant,
    /// By the user, with the slots that they have picked. Empty means all.
    Apply(BTreeSet<usize>),
    Discard,
    /// It stays pending, for this reason.
    Wait {
        why: String,
    },
    /// It stays pending, and the turn fails.
    Conflict(Obstacles),
    Words(String),
}

impl Ruling {
    pub fn decision(&self) -> Decision {
        match self {
            Self::Grant => Decision::Granted,
            Self::Apply(_) => Decision::Approved,
            Self::Discard | Self::Words(_) => Decision::Declined,
            Self::Wait { .. } => Decision::Unattended,
            Self::Conflict(_) => Decision::Refused,
        }
    }

    /// Why the set is pending, if it should turn out so.
    pub fn reason(&self) -> &str {
        match self {
            Self::Wait { why } => why,
            Self::Conflict(_) => "it conflicted with your files",
            Self::Grant | Self::Apply(_) | Self::Discard | Self::Words(_) => "applying it was interrupted, or failed",
        }
    }
}

impl Reviewer<'_, '_> {
    pub(super) async fn decide(&mut self, proposal: &mut Proposal) -> Ruling {
        let run = self.run;
        let interrupted = || Ruling::Wait { why: INTERRUPTED.into() };
        if run.events.is_abandoned() {
            return interrupted();
        }
        if self.occasion == Occasion::Unfinished {
            return Ruling::Wait { why: UNFINISHED.into() };
        }
        if let Some(obstacles) = proposal.obstacles.take() {
            return Ruling::Conflict(obstacles);
        }
        let survey = &proposal.survey;
        let set = SetFacts {
            classes: survey.classes(),
            doubt: survey.doubt(run.settings.file.changes.max_bytes),
            is_unproven: survey.check.as_ref().is_some_and(|check| !check.has_passed()),
            precedes_a_question: self.occasion == Occasion::AskedCall,
        };
        let Some(hold) = set.hold(&run.options.grants) else { return Ruling::Grant };
        let Answer { permission, words, picked, .. } = self.ask(proposal).await;
        match permission {
            // An `a` would give away later changes unseen, so it counts as a `y`.
            Permission::Once | Permission::Always => Ruling::Apply(picked),
            Permission::No => words.map_or(Ruling::Discard, Ruling::Words),
            Permission::Unattended if run.events.is_abandoned() => interrupted(),
            Permission::Unattended => Ruling::Wait { why: self.why_pending(hold, &set.effects()) },
        }
    }

    fn why_pending(&mut self, hold: Hold, effects: &Effects) -> String {
        let no_grant = |kind: &str| format!("no grant applies a set that {kind}");
        let cause = match hold {
            Hold::Unproven => "its check has not passed".into(),
            Hold::Sensitive(danger) => no_grant(&format!("is sensitive ({danger})")),
            Hold::Outside => no_grant("changes something outside the project"),
            Hold::Doubt(doubt) => no_grant(&doubt.to_string()),
            Hold::PrecedesAQuestion => no_grant("a command is waiting for, which needs your approval"),
            Hold::LackOfGrant => format!("there was no --grant {}", Effect::names(effects).join(",")),
        };
        format!("nobody approved it, and {cause}")
    }

    /// The user may look at it in a diff tool first, as often as they like.
    async fn ask(&mut self, Proposal { survey, report, headline, .. }: &Proposal) -> Answer {
        let run = self.run;
        if !run.events.can_answer() {
            return Permission::Unattended.into();
        }
        let effects = effects(survey);
        let mut review = block_in_place(|| survey.review(report));
        if let Some(call) = self.waiting_call {
            let start = screen::clip(&screen::without_padding(&reveal_line(call)), 36);
            review.brief += &format!("Decide first, as the model wants to run: {start}\n");
        }
        let mut comparison: Option<std::io::Result<Comparison>> = None;
        loop {
            let approval = Approval {
                call: headline.clone(),
                effects: Effect::names(&effects),
                meaning: effects.iter().map(|effect| effect.meaning()).collect::<Vec<_>>().join(" and "),
                about: About::Changes {
                    review: review.clone(),
                    is_sensitive: survey.has(|class| matches!(class, Class::Sensitive(_))),
                    comparison: comparison.as_ref().map(compared),
                },
                ..Approval::default()
            };
            let answer = run.events.ask_unless_abandoned(approval).await;
            if !answer.wants_comparison {
                return answer;
            }
            comparison = Some(block_in_place(|| Export::of_survey(survey).compare(&run.services.home)));
        }
    }
}

fn compared(comparison: &std::io::Result<Comparison>) -> Compared {
    match comparison {
        Ok(comparison) => Compared { folders: comparison.folders.clone(), notices: comparison.notices.clone() },
        Err(error) => Compared { folders: None, notices: vec![format!("cannot copy the files: {error}")] },
    }
}

pub fn effects(survey: &Survey) -> Effects {
    SetFacts { classes: survey.classes(), ..SetFacts::default() }.effects()
}
