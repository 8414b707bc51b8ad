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
    view::{Loan, Scratch, View},
};

/// In the audit. No call of a reply has this one.
const POSITION: usize = u32::MAX as usize - 1;
const INTERRUPTED: &str = "interrupted";

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    RealFiles,
    Changes(&'a Survey),
}

/// `shown` is the command with any secret masked. `label` goes before the command, where the user is told what is awaited.
pub async fn run(turn: &mut Parts<'_, '_>, check: &Check, shown: &str, subject: Subject<'_>, label: &str) -> Outcome {
    let run = turn.calls.run;
    if run.events.is_abandoned() {
        return Outcome::failed(INTERRUPTED);
    }
    if let Some(cause) = run.no_view.get() {
        return Outcome::failed(cause);
    }
    run.events.steering.begin_round();
    // The model's own scratch folder is no part of what would be applied.
    let scratch_name = format!("check-{}", run_id());
    let scratch = || Scratch::of(&run.services.home, &scratch_name);
    let scope = block_in_place(|| run.scope(&scratch()));
    let rights = block_in_place(|| rights(turn, check));
    let authorized = match authorize(turn, check, shown, &scope, &rights).await {
        Ok(authorized) => authorized,
        Err(refused) => return refused,
    };
    run.events.begin_activity().await;
    run.events.send(Event::Waiting(format!("{label} {shown}"))).await;

    let mut own = run.view.lock().await;
    let mut trial = own.new_trial(&run.services.home);
    let loan = block_in_place(|| set_up(&mut own, &mut trial, subject, &scope, &run.scope(&run.scratch())));
    let trial = Arc::new(Mutex::new(trial));
    let ran = match &loan {
        Ok(_) => {
            let call = hosts::Call {
                call_id: "check".into(),
                command: shown.into(),
                project: scope.consent_folder().into(),
                rights,
                declined: turn.calls.declined.clone(),
                opens_once: false,
            };
            let work = Work { authorized, call, view: trial.clone(), scratch: scratch() };
            // Boxed, or each future around it would have its size, and overflow the stack.
            Box::pin(perform(run, work, &turn.calls.sub_agents)).await
        }
        Err(error) => {
            Ran { outcome: Some(Outcome::failed(format!("it could not be set up: {error}"))), ..Ran::default() }
        }
    };
    let mut trial = trial.lock().await;
    block_in_place(|| {
        own.end_trial(&mut trial, loan.ok());
        let _ = scratch().remove();
    });

    let Ran { outcome, traffic, learnt, .. } = ran;
    learnt.into_iter().for_each(|learnt| turn.gate.learn(learnt));
    let mut outcome = traffic.annotate(outcome.unwrap_or_else(|| Outcome::failed(INTERRUPTED)));
    // A project that has turned out too large to copy is only read, without the changes.
    if let Some(cause) = run.no_view.get() {
        outcome = Outcome::failed(cause);
    }
    let stand_ins = trial.record().findings.stand_ins_read.iter();
    let stand_ins: Vec<_> = stand_ins.map(|path| path.strip_prefix(&scope.project).unwrap_or(path).into()).collect();
    if !stand_ins.is_empty() {
        outcome.detail += &format!("; it read stand-ins, and not your values, in {}", files::names(&stand_ins));
    }
    turn.calls.remember(traffic, turn.recorder);
    turn.recorder.outcome(POSITION, turn.gate.masker.stored(&outcome.detail).text);
    outcome
}

/// Those of the model's calls, and the paths that the user has typed in the command.
fn rights(turn: &Parts, check: &Check) -> Rights {
    let mut rights = Rights { tainted: turn.gate.is_tainted(), ..turn.calls.rights.clone() };
    let typed = paths::typed_paths(&check.command, &turn.calls.run.settings.caller);
    rights.consents.extend(typed.into_iter().map(Consent::typed));
    // The user has not asked for what it does to a server to be done again.
    if check.is_rerun {
        rights.consents.retain(|consent| !consent.is_for_the_network());
        rights.asks_about_listed_hosts = true;
    }
    rights
}

async fn authorize(
    turn: &mut Parts<'_, '_>,
    check: &Check,
    shown: &str,
    scope: &Scope<'_>,
    rights: &Rights,
) -> Result<Authorized, Outcome> {
    let run = turn.calls.run;
    let command = check.command.clone();
    let call = ToolCall { id: "check".into(), name: "check".into(), arguments: command.clone() };
    let intent = Intent::Shell(ShellCall { command, paths: Vec::new(), time: Time::OfACheck });
    let mut case = Case::new(call, Ok(Parsed { intent, summary: shown.into() }), &Toolbox::default());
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

fn set_up(own: &mut View, trial: &mut View, subject: Subject, scope: &Scope, own_scope: &Scope) -> io::Result<Loan> {
    let shares_builds = match subject {
        Subject::RealFiles => !own.has_changes(),
        Subject::Changes(survey) => {
            let carried = survey.carry(&Progress::default())?;
            let is_merged = carried.paths.iter().any(|path| path.merged.is_some());
            trial.continue_set(scope, carried)?;
            survey.is_all_of_its_view() && !is_merged
        }
    };
    own.lend_to(trial, own_scope, shares_builds)
}
