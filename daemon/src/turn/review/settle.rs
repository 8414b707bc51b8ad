//! Takes what is staged through its survey and its check to a set, and does with that what is decided.

use std::{collections::BTreeSet, time::Duration};

use tokio::task::block_in_place;

use super::{
    decide::{Ruling, effects},
    occasion::Occasion,
    reviewer::{INTERRUPTED, Reviewed, Reviewer, Settled},
};
use crate::{
    changes::{
        Audit, ChangeError, Direction, Order, Proposal, Proposed, Selection, Set, Sets, propose,
        review::{self, Dropped},
    },
    domain::{ChangeStatus, Decision, Effect, Step},
    failure::Failure,
    files::progress::with_progress,
    store::{AuditEntry, Record},
    turn::{Event, check::AfterCheck, run::Run},
    view::{EndedFor, Snapshot},
};

/// No call of a reply has this one.
const AUDIT_POSITION: u32 = u32::MAX;
/// For a run that has been interrupted. Its client waits two seconds to hear what it has left.
const SURVEY_PATIENCE: Duration = Duration::from_millis(1200);
const SEAL_PATIENCE: Duration = Duration::from_millis(500);

impl Reviewer<'_, '_> {
    pub async fn review(mut self) -> Result<Reviewed, Failure> {
        let run = self.run;
        let (id, has_changes, snapshot) = {
            let mut view = run.view.lock().await;
            if !view.has_files() {
                return Ok(Reviewed::Settled(None));
            }
            let snapshot =
                block_in_place(|| view.secrets_appeared(&run.settings).and_then(|_| view.snapshot(EndedFor::Review)));
            (view.record().id.clone(), view.has_changes(), snapshot)
        };
        run.tell_news_of(&run.view).await;
        let answer = if self.occasion == Occasion::Ask { self.turn.recorder.turn().last_reply() } else { "" };
        let dropped =
            block_in_place(|| snapshot.as_ref().map(|snapshot| Dropped::of(snapshot, answer)).unwrap_or_default());
        let settled = match snapshot {
            Ok(snapshot) if has_changes => self.settle(snapshot, dropped).await,
            Ok(_) => {
                say(run, dropped.remarks(false)).await;
                Ok(Settled::Nothing)
            }
            Err(source) => Err(ChangeError::Unsealed { id, source }.into()),
        };
        if !matches!(settled, Ok(Settled::Not(_))) {
            self.wind_up(&settled).await;
        }
        match settled? {
            Settled::Unsealed(id) => {
                pending(run, "Your changes", &id, INTERRUPTED).await;
                if self.occasion == Occasion::Unfinished {
                    Ok(Reviewed::Settled(None))
                } else {
                    Err(Failure::Interrupted)
                }
            }
            Settled::Set(fate) => Ok(Reviewed::Settled(Some(fate))),
            Settled::Nothing => Ok(Reviewed::Settled(None)),
            Settled::Not(reviewed) => Ok(reviewed),
        }
    }

    async fn settle(&mut self, snapshot: Snapshot, dropped: Dropped) -> Result<Settled, Failure> {
        let run = self.run;
        let id = snapshot.record().id.clone();
        let unsealed = |source| ChangeError::Unsealed { id: id.clone(), source };
        let proposing = propose(snapshot, dropped, run.settings.file.changes.max_bytes, |what| waiting(run, what));
        // Boxed, as the function around it would double its size.
        let Some(proposed) = unless_interrupted(run, SURVEY_PATIENCE, Box::pin(proposing)).await else {
            return Ok(Settled::Unsealed(id));
        };
        let mut proposal = match proposed.map_err(unsealed)? {
            Proposed::Changes(proposal) => *proposal,
            Proposed::Nothing(remarks) => {
                say(run, remarks).await;
                return Ok(Settled::Nothing);
            }
        };
        if let Some(reviewed) = self.check(&mut proposal).await {
            block_in_place(|| proposal.survey.withdraw()).map_err(unsealed)?;
            return Ok(Settled::Not(reviewed));
        }
        let ruling = self.decide(&mut proposal).await;
        let was_shown = matches!(ruling.decision(), Decision::Approved | Decision::Declined);
        let entry = self.audit_entry(&proposal, ruling.decision());
        let Proposal { survey, report, headline, .. } = proposal;
        let mut notices = Vec::new();
        if !was_shown {
            notices.extend(survey.check.as_ref().map(ToString::to_string));
            notices.extend(review::remarks(&survey));
        }
        if !ruling.decision().runs() {
            let record = Record::Decision { position: AUDIT_POSITION, entry: entry.clone(), runs: false };
            self.turn.recorder.decisions(vec![record]);
        }
        if let Ruling::Words(words) = ruling {
            self.withdraw_verdict();
            block_in_place(|| survey.withdraw()).map_err(unsealed)?;
            return Ok(Settled::Not(Reviewed::Words(words)));
        }
        let status = if matches!(ruling, Ruling::Discard) { ChangeStatus::Discarded } else { ChangeStatus::Pending };
        let reason = ruling.reason().to_owned();
        let seal = move |progress: &_| survey.seal(&report, status, &reason, progress);
        let Some(sealed) = unless_interrupted(run, SEAL_PATIENCE, with_progress(seal, |what| waiting(run, what))).await
        else {
            return Ok(Settled::Unsealed(id));
        };
        let (mut set, of_sealing) = sealed.map_err(unsealed)?;
        notices.extend(of_sealing);
        say(run, notices).await;

        let outcome = self.carry_out(&mut set, ruling, entry, &headline).await;
        log!(info, "changes.settled", set = id, status = %set.status);
        self.turn.recorder.step(Step::Changes(set.fate()));
        if self.waiting_call.is_some()
            && (set.status == ChangeStatus::Applied || set.fate().is_divided)
            && let Some(checker) = &mut self.checker
        {
            checker.changes_are_real();
        }
        self.report(&set).await;
        say(run, outcome?).await;
        Ok(Settled::Set(set.fate()))
    }

    /// Gives the survey its verdict. Returns how the model goes on, if it is to.
    async fn check(&mut self, Proposal { survey, obstacles, .. }: &mut Proposal) -> Option<Reviewed> {
        if self.occasion == Occasion::Unfinished {
            return None;
        }
        let events = &self.run.events;
        // They may be against these very changes, so no grant applies those first.
        let is_interjected = || events.steering.has_unheard_words() && !events.is_abandoned();
        if let Some(checker) = self.checker.as_mut().filter(|_| !is_interjected()) {
            let checked = match obstacles {
                Some(_) => checker.give_up(self.run, "the changes conflict with your files").await,
                None => checker.check_changes(&mut self.turn, survey).await,
            };
            match checked {
                AfterCheck::TryAgain(failure) => return Some(Reviewed::TryAgain(failure)),
                AfterCheck::Verdict(verdict) => survey.check = Some(verdict),
            }
        }
        events.let_user_finish().await;
        if is_interjected() {
            self.withdraw_verdict();
            return Some(Reviewed::Interjected);
        }
        None
    }

    fn withdraw_verdict(&mut self) {
        if let Some(checker) = &mut self.checker {
            checker.withdraw();
        }
    }

    /// Returns what the user should know. If they have picked a part, `set` becomes the rest.
    async fn carry_out(
        &mut self,
        set: &mut Set,
        ruling: Ruling,
        mut entry: AuditEntry,
        headline: &str,
    ) -> Result<Vec<String>, ChangeError> {
        let (run, id) = (self.run, set.id.clone());
        let (sets, limits) = (Sets::of(&run.services.home), run.settings.file.changes);
        let (was_shown, picked) = match ruling {
            Ruling::Grant | Ruling::Apply(_) if run.events.is_abandoned() => {
                let entry = AuditEntry { decision: Decision::Unattended.to_string(), ..entry };
                self.turn.recorder.decisions(vec![Record::Decision { position: AUDIT_POSITION, entry, runs: false }]);
                pending(run, headline, &id, INTERRUPTED).await;
                return Ok(Vec::new());
            }
            Ruling::Grant => (false, BTreeSet::new()),
            Ruling::Apply(picked) => (true, picked),
            Ruling::Conflict(obstacles) => return Err(block_in_place(|| set.conflict(obstacles))),
            Ruling::Wait { why } => {
                pending(run, headline, &id, &why).await;
                return Ok(Vec::new());
            }
            Ruling::Discard | Ruling::Words(_) => return Ok(block_in_place(|| sets.after_discard(&id, limits))),
        };
        if !picked.is_empty() {
            entry.call += "; only what was picked";
        }
        let tainted = self.turn.gate.is_tainted();
        self.turn.recorder.flush(tainted).await;
        let selection = Selection { picked, ..Selection::default() };
        let order = Order { id, direction: Direction::Apply, selection, is_reviewed: was_shown, limits };
        let audit = Audit { entry, position: AUDIT_POSITION, tainted };
        let mut done = order.carry_out(sets, &run.services.store, audit, |what| waiting(run, what)).await?;
        if let Some(first) = done.notices.first_mut().filter(|_| !was_shown) {
            *first = format!("{headline}. {first}");
        }
        *set = match done.rest {
            Some(rest) => {
                self.report(&done.set).await;
                rest
            }
            None => done.set,
        };
        Ok(done.notices)
    }

    async fn report(&mut self, set: &Set) {
        if self.run.events.can_answer()
            && let Ok(listing) = block_in_place(|| set.listing())
        {
            self.run.events.send(Event::Changes(Box::new(listing))).await;
        }
    }

    fn audit_entry(&self, Proposal { survey, headline, .. }: &Proposal, decision: Decision) -> AuditEntry {
        AuditEntry {
            run: self.run.id().into(),
            conversation: self.run.conversation.id.clone(),
            call_id: None,
            tool: "changes".into(),
            call: format!("apply {}: {headline}", survey.id()),
            effects: Effect::names(&effects(survey)).join(","),
            decision: decision.to_string(),
            detail: String::new(),
        }
    }
}

/// Work that is soon done is seen through, so that a run that is interrupted can still say what it has left.
async fn unless_interrupted<T>(run: &Run, patience: Duration, work: impl Future<Output = T>) -> Option<T> {
    let patience_ends = async {
        run.events.abandoned().await;
        tokio::time::sleep(patience).await;
    };
    tokio::select! {
        biased;
        done = work => Some(done),
        () = patience_ends => None,
    }
}

async fn waiting(run: &Run, what: String) {
    run.events.send(Event::Waiting(what)).await;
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
