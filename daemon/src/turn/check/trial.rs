//! One run of the check, in a view of its own. It is judged, audited and confined as a shell call of the model's is.

use std::{io, sync::Arc};

use tokio::{sync::Mutex, task::block_in_place};

use crate::{
    changes::Survey,
    domain::{Consent, Decision, ToolCall, run_id},
    files::{self, progress::Progress},
    paths,
    policy::{Authorized, Intent, Rights, Scope, ShellCall, Time},
    tool::{Outcome, Parsed, Toolbox},
    turn::{
        Check, Event, Permission, hosts,
        judge::Case,
        machine::{Input, Judgement},
        parts::Parts,
        perform::{Ran, Work, perform},
    },
    view::{Scratch, View},
};

/// In the audit. No call of a reply has this one.
const POSITION: usize = u32::MAX as usize - 1;
pub const NAME: &str = "check";
const INTERRUPTED: &str = "interrupted";

/// The user's check, ready to be run any number of times.
pub struct Trials {
    pub check: Check,
    /// The command, with any secret masked.
    pub shown: String,
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    RealFiles,
    Changes(&'a Survey),
}

impl Trials {
    /// `label` goes before the command, where the user is told what is awaited.
    pub async fn run(&self, turn: &mut Parts<'_, '_>, subject: Subject<'_>, label: &str) -> Outcome {
        let run = turn.calls.run;
        if run.events.is_abandoned() {
            return Outcome::failed(INTERRUPTED);
        }
        if let Some(cause) = run.no_view.get() {
            return Outcome::failed(cause);
        }
        run.events.steering.begin_round();
        // The model's own scratch folder is no part of what would be applied.
        let scratch = Scratch::of(&run.services.home, &format!("{NAME}-{}", run_id()));
        let scope = block_in_place(|| run.scope(&scratch));
        let rights = block_in_place(|| self.rights(turn));
        let authorized = match self.authorize(turn, &scope, &rights).await {
            Ok(authorized) => authorized,
            Err(refused) => return refused,
        };
        let doing = format!("{label} {}", self.shown);
        run.events.begin_activity().await;
        run.events.send(Event::Waiting(doing.clone())).await;

        let mut own = run.view.lock().await;
        let mut trial = own.new_trial(&run.services.home);
        let ready = block_in_place(|| {
            own.make_way(&run.scope(&run.scratch()))?;
            stage(&mut trial, &own, subject, &scope)
        });
        drop(own);
        let trial = Arc::new(Mutex::new(trial));
        let call = hosts::Call {
            call_id: NAME.into(),
            command: doing,
            project: scope.consent_folder().into(),
            rights,
            declined: turn.calls.declined.clone(),
            opens_once: false,
            is_check: true,
        };
        let work = Work { authorized, call, view: trial.clone(), scratch: scratch.clone() };
        let Ran { outcome, traffic, learnt, .. } = match ready {
            // Boxed, or each future around it would have its size, and overflow the stack.
            Ok(()) => Box::pin(perform(run, work, &turn.calls.sub_agents)).await,
            Err(error) => {
                Ran { outcome: Some(Outcome::failed(format!("it could not be set up: {error}"))), ..Ran::default() }
            }
        };
        let mut trial = trial.lock().await;
        block_in_place(|| {
            trial.end_trial();
            let _ = scratch.remove();
        });

        if let Some(learnt) = learnt {
            turn.gate.learn(learnt);
        }
        let outcome = match run.no_view.get() {
            // A project that has turned out too large to copy was only read, without the changes.
            Some(cause) => Outcome::failed(cause),
            None => outcome.unwrap_or_else(|| Outcome::failed(INTERRUPTED)),
        };
        let outcome = naming_stand_ins(traffic.annotate(outcome), &trial, &scope);
        turn.calls.remember(traffic, turn.recorder);
        turn.recorder.outcome(POSITION, turn.gate.masker.stored(&outcome.detail).text);
        outcome
    }

    /// Those of the model's calls, and the paths that the user has typed in the command.
    fn rights(&self, turn: &Parts) -> Rights {
        let mut rights = Rights { tainted: turn.gate.is_tainted(), ..turn.calls.rights.clone() };
        let words = self.check.command.replace("${HOME}", "~").replace("$HOME", "~");
        let words = words.replace([';', '|', '&', '<', '>', '='], " ");
        rights
            .consents
            .extend(paths::typed_paths(&words, &turn.calls.run.settings.caller).into_iter().map(Consent::typed));
        // The user has not asked for what it does to a server to be done again.
        if self.check.is_rerun() {
            rights.consents.retain(|consent| !consent.is_for_the_network());
            rights.asks_about_listed_hosts = true;
        }
        rights
    }

    async fn authorize(
        &self,
        turn: &mut Parts<'_, '_>,
        scope: &Scope<'_>,
        rights: &Rights,
    ) -> Result<Authorized, Outcome> {
        let run = turn.calls.run;
        let command = self.check.command.clone();
        let call = ToolCall { id: NAME.into(), name: NAME.into(), arguments: command.clone() };
        let intent = Intent::Shell(ShellCall { command, paths: Vec::new(), time: Time::OfACheck });
        let mut case = Case::new(call, Ok(Parsed { intent, summary: self.shown.clone() }), &Toolbox::default());
        case.is_check = true;
        let decision = match case.judge(run, scope, rights).await {
            Judgement::Decided(decision) => decision,
            Judgement::Open { .. } => tokio::select! {
                () = run.events.abandoned() => Decision::Unattended,
                answer = case.ask_user(run) => match answer {
                    Input::Answered(Permission::Once | Permission::Always) => Decision::Approved,
                    Input::Answered(Permission::Unattended) => Decision::Unattended,
                    _ => Decision::Declined,
                },
            },
        };
        let settled = case.settle(decision, run);
        let record = case.record(POSITION, decision, &settled, run, turn.gate);
        let audited = turn.recorder.begin(vec![record], Vec::new(), turn.gate.is_tainted()).await;
        audited.map_err(|error| Outcome::failed(format!("it could not be audited: {error}")))?;
        settled.map_err(|denial| Outcome::failed(denial.for_user))
    }
}

fn stage(trial: &mut View, own: &View, subject: Subject, scope: &Scope) -> io::Result<()> {
    let with_builds = match subject {
        Subject::RealFiles => !own.has_changes(),
        Subject::Changes(survey) => {
            trial.continue_set(scope, survey.carry(&Progress::default())?)?;
            survey.outdates_builds()
        }
    };
    trial.copy_caches_of(own, scope, with_builds)
}

/// With the real values, the check might have gone otherwise.
fn naming_stand_ins(mut outcome: Outcome, trial: &View, scope: &Scope) -> Outcome {
    let read = trial.record().findings.stand_ins_read.iter();
    let read: Vec<_> = read.map(|path| path.strip_prefix(&scope.project).unwrap_or(path).into()).collect();
    if !read.is_empty() {
        outcome.detail += &format!("; it read stand-ins, and not your values, in {}", files::names(&read));
    }
    outcome
}
