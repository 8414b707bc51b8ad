//! Settles what a turn has staged: a grant or the user applies it, the user discards it or answers in words, or it stays
//! pending.

use std::time::Duration;

use super::{Approval, Event, Permission, event::Answer, recorder::Recorder, run::Run};
use crate::{
    changes::{
        ChangeError, Direction, Set, Sets, Stage, Survey,
        review::{self, Commits, Review},
        with_progress,
    },
    domain::{Decision, Effect, Effects, Fate, Step},
    exec::Bounds,
    failure::Failure,
    policy::change::Class,
    store::{AuditEntry, Record},
    tool,
};

const GIT_BOUNDS: Bounds = Bounds { timeout: Duration::from_secs(20), output_max: 4 << 20 };
/// No call of a reply has this one.
const AUDIT_POSITION: usize = u32::MAX as usize;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The model has answered, or a process must see the real files.
    Ask,
    /// A command is about to run for real on what is staged, so no grant stands in for the user.
    Offer,
    /// The turn did not finish, so what it staged may be half done.
    Unfinished,
}

pub enum Reviewed {
    /// With no fate if nothing was changed.
    Settled(Option<Fate>),
    /// For the model, which goes on in the same view.
    Words(String),
}

pub async fn review(
    run: &Run,
    occasion: Occasion,
    recorder: &mut Recorder<'_>,
    tainted: bool,
) -> Result<Reviewed, Failure> {
    let Some(stage) = Some(run.stage.lock().await.clone()).filter(Stage::has_files) else {
        return Ok(Reviewed::Settled(None));
    };
    let reviewed = if stage.has_changes() {
        Reviewer { run, recorder, tainted }.settle(stage, occasion).await
    } else {
        Ok(Reviewed::Settled(None))
    };
    if !matches!(reviewed, Ok(Reviewed::Words(_))) {
        let mut stage = run.stage.lock().await;
        let mut fresh = Stage::new(&run.services.home, &run.conversation.id);
        if occasion == Occasion::Offer {
            // Without it the turn only loses its temporary files.
            let _ = tokio::task::block_in_place(|| fresh.take_over(&mut stage));
        }
        let used = std::mem::replace(&mut *stage, fresh);
        // Build output can take seconds to remove. If the daemon ends first, the next one does it.
        tokio::task::spawn_blocking(move || {
            used.clear().unwrap_or_else(|error| log!(warn, "changes.stage_not_cleared", %error))
        });
    }
    reviewed
}

struct Reviewer<'a, 'r> {
    run: &'a Run,
    recorder: &'a mut Recorder<'r>,
    tainted: bool,
}

impl Reviewer<'_, '_> {
    async fn settle(&mut self, stage: Stage, occasion: Occasion) -> Result<Reviewed, Failure> {
        let (run, max_bytes) = (self.run, self.run.settings.file.changes.max_bytes);
        let tell = |what| run.events.send(Event::Waiting(what));
        let mut survey =
            with_progress(move |progress| Survey::of(&stage, progress), tell).await.map_err(ChangeError::Unsealed)?;
        let remarks = review::remarks(&survey);
        if survey.is_empty() {
            say(run, remarks).await;
            return Ok(Reviewed::Settled(None));
        }
        let commits = read_commits(run, &survey).await;
        let (review, summary, survey) = with_progress(
            move |progress| {
                (review::write(&mut survey, &commits, max_bytes, progress), review::headline(&survey), survey)
            },
            tell,
        )
        .await;
        let effects = effects(&survey);
        let needs_reading = occasion == Occasion::Offer
            || survey.has(|class| !matches!(class, Class::Ordinary | Class::Git))
            || survey.may_lose_files(max_bytes);
        let (mut was_shown, mut why) = (false, "there was no answer from a terminal".to_owned());
        if !needs_reading {
            why += &format!(", and no --grant {}", Effect::names(&effects).join(","));
        }
        let (decision, words) = if occasion == Occasion::Unfinished {
            why = "the turn did not finish".into();
            (Decision::Unattended, None)
        } else if survey.is_stale_at_all() || (!needs_reading && effects.is_subset(&run.options.grants)) {
            // A stale one is bound to fail, with the names of its files.
            (if survey.is_stale_at_all() { Decision::Refused } else { Decision::Granted }, None)
        } else if run.events.can_review() || (!needs_reading && effects == [Effect::Write].into()) {
            let Answer { permission, words, .. } = ask(run, &survey, &summary, &effects, review.clone()).await;
            was_shown = !matches!(permission, Permission::Unattended);
            (decision(permission), words)
        } else {
            (Decision::Unattended, None)
        };
        let entry = self.audit_entry(&survey, &summary, &effects, decision);
        if let Some(words) = words.filter(|_| decision == Decision::Declined) {
            tokio::task::block_in_place(|| survey.withdraw());
            self.recorder.decisions(vec![Record::Decision { position: AUDIT_POSITION as u32, entry, runs: false }]);
            return Ok(Reviewed::Words(words));
        }
        let kept = Some(review).filter(|_| decision != Decision::Declined);
        let mut set = with_progress(move |progress| survey.seal(kept.as_ref(), progress), tell)
            .await
            .map_err(ChangeError::Unsealed)?;
        say(run, if was_shown { Vec::new() } else { remarks }).await;
        let carried_out = self.carry_out(&mut set, decision, entry).await;
        let id = &set.id;
        match decision {
            Decision::Unattended if run.events.is_abandoned() => {
                pending(run, &summary, id, "the run was interrupted").await
            }
            Decision::Unattended => pending(run, &summary, id, &why).await,
            Decision::Declined => run.events.notice("Discarded").await,
            _ => log!(info, "changes.settled", set = id, status = %set.status),
        }
        self.recorder.step(Step::Changes(set.fate()));
        if run.events.can_review()
            && let Ok(listing) = tokio::task::block_in_place(|| set.listing())
        {
            run.events.send(Event::Changes(Box::new(listing))).await;
        }
        let mut notices = carried_out?;
        if let Some(first) = notices.first_mut().filter(|_| !was_shown) {
            *first = format!("{summary}. {first}");
        }
        say(run, notices).await;
        Ok(Reviewed::Settled(Some(set.fate())))
    }

    /// Audits the decision, and applies the set if that is what it was. Returns what the user should know.
    async fn carry_out(
        &mut self,
        set: &mut Set,
        decision: Decision,
        entry: AuditEntry,
    ) -> Result<Vec<String>, Failure> {
        let record = Record::Decision { position: AUDIT_POSITION as u32, entry, runs: decision.runs() };
        if !decision.runs() {
            self.recorder.decisions(vec![record]);
            let stale = (decision == Decision::Refused).then(|| tokio::task::block_in_place(|| set.stale()));
            return stale.map_or(Ok(Vec::new()), |conflict| Err(conflict.into()));
        }
        self.recorder.begin(vec![record], Vec::new(), self.tainted).await?;
        let (sets, id, limits) = (Sets::of(&self.run.services.home), set.id.clone(), self.run.settings.file.changes);
        let apply = move |progress: &_| sets.carry_out(&id, Direction::Apply, limits, progress);
        let applied = with_progress(apply, |what| self.run.events.send(Event::Waiting(what))).await;
        self.recorder.outcome(AUDIT_POSITION, applied.as_ref().map_or_else(ChangeError::outcome, |_| "applied").into());
        let notices;
        (*set, notices) = applied?;
        Ok(notices)
    }

    fn audit_entry(&self, survey: &Survey, summary: &str, effects: &Effects, decision: Decision) -> AuditEntry {
        AuditEntry {
            run: self.run.id().into(),
            conversation: self.run.conversation.id.clone(),
            call_id: None,
            tool: "changes".into(),
            call: format!("apply {}: {summary}", survey.id()),
            effects: Effect::names(effects).join(","),
            decision: decision.to_string(),
            detail: String::new(),
        }
    }
}

async fn ask(run: &Run, survey: &Survey, summary: &str, effects: &Effects, review: Review) -> Answer {
    let events = &run.events;
    let approval = Approval {
        call: summary.into(),
        effects: Effect::names(effects),
        meaning: effects.iter().map(|effect| effect.meaning()).collect::<Vec<_>>().join(" and "),
        // An older client puts its own bar before each line.
        detail: if events.can_review() { String::new() } else { review.whole.replace("\n│ ", "\n") },
        review: events.can_review().then(|| (review, survey.has(|class| matches!(class, Class::Sensitive(_))))),
        ..Approval::default()
    };
    events.ask_unless_abandoned(approval).await
}

/// A shortfall, so that a job's user hears of it whatever its condition.
async fn pending(run: &Run, summary: &str, id: &str, why: &str) {
    run.events.send(Event::Shortfall(review::pending_notice(summary, id, why))).await;
}

async fn say(run: &Run, notices: Vec<String>) {
    for notice in notices {
        run.events.notice(notice).await;
    }
}

fn effects(survey: &Survey) -> Effects {
    let needs = [(Effect::Write, survey.has(|class| !class.is_git())), (Effect::Git, survey.has(Class::is_git))];
    needs.into_iter().filter_map(|(effect, is_needed)| is_needed.then_some(effect)).collect()
}

/// An `a` would give away later changes unseen, so it counts as a `y`.
fn decision(permission: Permission) -> Decision {
    match permission {
        Permission::Once | Permission::Always => Decision::Approved,
        Permission::No => Decision::Declined,
        Permission::Unattended => Decision::Unattended,
    }
}

async fn read_commits(run: &Run, survey: &Survey) -> Commits {
    let (mut commits, scratch) = (Commits::default(), run.scratch());
    for inquiry in tokio::task::block_in_place(|| review::inquiries(survey)) {
        let printed =
            tool::inspect_git(inquiry.arguments.clone(), survey.opened(), &run.site(&scratch), GIT_BOUNDS).await;
        commits.add(inquiry, printed);
    }
    commits
}
