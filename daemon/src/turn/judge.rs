//! Takes one tool call to a decision: repeat detection, the policy, and the user's word where that is needed.

use std::collections::HashMap;

use super::{Approval, Events, Permission};
use crate::{
    domain::{Effect, Effects, ToolCall},
    policy::{self, Authorized, Intent, Question, Rights, Scope, Verdict},
    tool,
};

pub struct Decision {
    /// Its word in the audit.
    pub name: &'static str,
    pub effects: Effects,
    pub result: Result<Authorized, Denial>,
}

pub struct Denial {
    pub for_model: String,
    pub for_user: String,
}

impl Decision {
    pub fn refused(for_model: String, for_user: String) -> Self {
        Self { name: "refused", effects: Effects::new(), result: Err(Denial { for_model, for_user }) }
    }

    fn run(name: &'static str, authorized: Authorized) -> Self {
        Self { name, effects: authorized.effects.clone(), result: Ok(authorized) }
    }
}

pub struct Judge {
    pub rights: Rights,
    /// How often each call has been made since files last changed.
    made: HashMap<String, usize>,
}

impl Judge {
    pub fn new(rights: Rights) -> Self {
        Self { rights, made: HashMap::new() }
    }

    pub async fn decide(
        &mut self,
        call: &ToolCall,
        intent: Intent,
        summary: &str,
        scope: &Scope<'_>,
        events: &Events,
    ) -> Decision {
        // The intent rather than the arguments, which the model may space or order differently each time.
        let identity = ash_shared::sha256(format!("{} {intent:?}", call.name));
        let (limit, changes_files) = (scope.settings.tools.repeat_limit, intent.changes_files(scope));
        let made = self.made.entry(identity.clone()).or_default();
        *made += 1;
        if *made > limit {
            let for_model = format!(
                "Not run: this repeats a call that you have made {limit} times. Use its result, or try something else."
            );
            return Decision {
                name: "repeated",
                ..Decision::refused(for_model, "repeated too often; see ASH_TOOL_REPEAT_LIMIT".into())
            };
        }
        let decision = match policy::decide(intent, scope, &self.rights) {
            Err(refusal) => Decision::refused(refusal.for_model(), refusal.for_user()),
            Ok(verdict)
                if changes_files
                    && let Err(refusal) = tool::check_damage(verdict.action(), scope.settings.tools.output_max) =>
            {
                Decision::refused(refusal.for_model(), refusal.to_string())
            }
            Ok(Verdict::Run(authorized)) => {
                Decision::run(if authorized.granted { "granted" } else { "allowed" }, authorized)
            }
            Ok(Verdict::Ask(question)) => self.ask(question, summary, events).await,
        };
        if changes_files && decision.result.is_ok() {
            self.made.retain(|other, _| *other == identity);
        }
        decision
    }

    async fn ask(&mut self, question: Question, summary: &str, events: &Events) -> Decision {
        let (effects, shown) = (question.effects(), tool::fingerprint(question.action()));
        let detail = match tool::preview(question.action()) {
            Ok(diff) => {
                question.outside.iter().map(|path| format!("outside the project: {path:?}\n")).collect::<String>()
                    + &diff
            }
            Err(doomed) => return Decision { effects, ..Decision::refused(format!("[{doomed}]"), doomed.to_string()) },
        };
        let meaning = effects.iter().map(|effect| effect.meaning()).collect::<Vec<_>>().join(" and ");
        let approval =
            Approval { call: summary.into(), effects: Effect::names(&effects), meaning: meaning.clone(), detail };
        let (name, why, for_user) = match events.ask(approval).await {
            Permission::Once | Permission::Always if tool::fingerprint(question.action()) != shown => {
                let cause = "the file changed while the user was being asked";
                return Decision {
                    effects,
                    ..Decision::refused(format!("Not done: {cause}. Read it again."), cause.into())
                };
            }
            Permission::Once => return Decision::run("approved", question.approve()),
            Permission::Always => {
                self.rights.consent.always.extend(question.open.iter().cloned());
                return Decision::run("approved-always", question.approve());
            }
            Permission::No => ("declined", "the user said no", "you said no".into()),
            Permission::Unattended => {
                ("unattended", "the user is not there to approve that", unattended_advice(&effects, &meaning))
            }
        };
        let for_model = format!(
            "Refused: this would {meaning}, and {why}. Do not try another way: tell the user what you wanted to do."
        );
        Decision { name, effects, ..Decision::refused(for_model, for_user) }
    }
}

fn unattended_advice(effects: &Effects, meaning: &str) -> String {
    let remedy = if effects.contains(&Effect::Unconfined) {
        "see sandbox.mode".into()
    } else {
        format!("to allow it: --grant {}", Effect::names(effects).join(","))
    };
    format!("it would {meaning}, and there is no terminal to ask on; {remedy}")
}
