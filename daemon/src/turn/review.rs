//! Settles what a turn has staged: a grant or the user applies it, the user discards it or answers in words, or it stays
//! pending.

use std::time::Duration;

use ash_shared::{screen, terminal_text::reveal_line};
use tokio::task::block_in_place;

use super::{About, Approval, Event, Keeping, Permission, event::Answer, recorder::Recorder, run::Run};
use crate::{
    changes::{
        Audit, ChangeError, Direction, Obstacles, Order, Proposal, Proposed, Selection, Set, Sets, Survey,
        clear_staged, propose,
        review::{self, Dropped},
    },
    domain::{ChangeStatus, Decision, Effect, Effects, Fate, Step},
    failure::Failure,
    files::progress::with_progress,
    policy::{Applier, SetFacts, change::Class},
    store::{AuditEntry, Record},
    view::{CopyStore, EndedFor, Snapshot},
};

/// No call of a reply has this one.
const AUDIT_POSITION: u32 = u32::MAX;
/// For a run that has been interrupted. Its client waits two seconds to hear what it has left.
const SURVEY_PATIENCE: Duration = Duration::from_millis(1200);
const SEAL_PATIENCE: Duration = Duration::from_millis(500);
const INTERRUPTED: &str = "the run was interrupted";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The model has answered, or a process must see the real files.
    Ask,
    /// A call that needs no question is about to get the whole network.
    GrantedCall,
    /// The user is about to be asked about a command that would act on what is staged, so no grant stands in for them.
    AskedCall,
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
    waiting_call: Option<&str>,
    recorder: &mut Recorder<'_>,
    tainted: bool,
) -> Result<Reviewed, Failure> {
    let (id, has_changes, snapshot) = {
        let mut view = run.view.lock().await;
        if !view.has_files() {
            return Ok(Reviewed::Settled(None));
        }
        let snapshot =
            block_in_place(|| view.secrets_appeared(&run.settings).and_then(|_| view.snapshot(EndedFor::Review)));
        (view.record().id.clone(), view.has_changes(), snapshot)
    };
    run.tell_view_news().await;
    let answer = if occasion == Occasion::Ask { recorder.turn().last_reply() } else { "" };
    let dropped =
        block_in_place(|| snapshot.as_ref().map(|snapshot| Dropped::of(snapshot, answer)).unwrap_or_default());
    let mut reviewer = Reviewer { run, waiting_call, recorder, tainted };
    let reviewed = match snapshot {
        Ok(snapshot) if has_changes => reviewer.settle(snapshot, occasion, dropped).await,
        Ok(_) => {
            say(run, dropped.remarks(false)).await;
            Ok(Settled::Nothing)
        }
        Err(source) => Err(ChangeError::Unsealed { id, source }.into()),
    };
    if let Ok(Settled::Words(words)) = reviewed {
        return Ok(Reviewed::Words(words));
    }
    let is_unsealed =
        matches!(reviewed, Ok(Settled::Unsealed(_)) | Err(Failure::Changes(ChangeError::Unsealed { .. })));
    let mut view = run.view.lock().await;
    let mut fresh = run.new_view();
    if matches!(occasion, Occasion::GrantedCall | Occasion::AskedCall) && !is_unsealed {
        // Without it the turn only loses its temporary files.
        let _ = block_in_place(|| fresh.take_over(&mut view));
    }
    let mut used = std::mem::replace(&mut *view, fresh);
    if is_unsealed {
        let fate =
            Fate { set: used.record().id.clone(), status: ChangeStatus::Pending, is_partial: false, is_divided: false };
        reviewer.recorder.step(Step::Changes(fate));
        // Then it is only reported twice.
        block_in_place(|| used.leave()).unwrap_or_else(|error| log!(warn, "changes.stage_not_left", %error));
    } else {
        let built_on = match &reviewed {
            Ok(Settled::Nothing) => None,
            Ok(Settled::Set(fate)) if fate.status == ChangeStatus::Applied => None,
            _ => Some(used.record().id.clone()),
        };
        let is_whole = !matches!(&reviewed, Ok(Settled::Set(fate)) if fate.is_partial);
        let has_next_turn = run.options.keeping != Keeping::Discard || run.conversation.created.is_some();
        if has_next_turn || waiting_call.is_some() {
            block_in_place(|| used.keep_warm(built_on.as_deref(), is_whole, run.settings.file.changes.max_bytes))
                .unwrap_or_else(|error| log!(warn, "view.not_kept_warm", %error));
        }
        block_in_place(|| used.keep_copies()).unwrap_or_else(|error| log!(warn, "view.copy_not_kept", %error));
        let store = run.view_kind.is_copy().then(|| CopyStore::of(run.services.home.root()));
        let max_stored = run.settings.file.sandbox.max_copy_bytes().saturating_mul(2);
        // What is left can take seconds to remove. If the daemon ends first, the next one does it.
        tokio::task::spawn_blocking(move || {
            clear_staged(used.folder()).unwrap_or_else(|error| log!(warn, "changes.stage_not_cleared", %error));
            store.inspect(|store| store.prune(max_stored));
        });
    }
    match reviewed? {
        Settled::Unsealed(id) => {
            pending(run, "Your changes", &id, INTERRUPTED).await;
            if occasion == Occasion::Unfinished { Ok(Reviewed::Settled(None)) } else { Err(Failure::Interrupted) }
        }
        Settled::Set(fate) => Ok(Reviewed::Settled(Some(fate))),
        Settled::Nothing | Settled::Words(_) => Ok(Reviewed::Settled(None)),
    }
}

enum Settled {
    Nothing,
    Set(Fate),
    /// The run was interrupted before this set could be made, so its changes stay as they were staged.
    Unsealed(String),
    Words(String),
}

/// What is to become of a set.
enum Verdict {
    /// By a grant, or by the user.
    Apply(Decision),
    Discard,
    /// It stays pending, for this reason.
    Wait {
        why: String,
    },
    /// It stays pending, and the turn fails.
    Conflict(Obstacles),
    Words(String),
}

impl Verdict {
    fn decision(&self) -> Decision {
        match self {
            Self::Apply(decision) => *decision,
            Self::Discard | Self::Words(_) => Decision::Declined,
            Self::Wait { .. } => Decision::Unattended,
            Self::Conflict(_) => Decision::Refused,
        }
    }
}

struct Reviewer<'a, 'r> {
    run: &'a Run,
    waiting_call: Option<&'a str>,
    recorder: &'a mut Recorder<'r>,
    tainted: bool,
}

impl Reviewer<'_, '_> {
    async fn settle(&mut self, snapshot: Snapshot, occasion: Occasion, dropped: Dropped) -> Result<Settled, Failure> {
        let run = self.run;
        let id = snapshot.record().id.clone();
        let unsealed = |source| ChangeError::Unsealed { id: id.clone(), source };
        let proposing = propose(snapshot, dropped, run.settings.file.changes.max_bytes, |what| waiting(run, what));
        let Some(proposed) = unless_interrupted(run, SURVEY_PATIENCE, proposing).await else {
            return Ok(Settled::Unsealed(id));
        };
        let mut proposal = match proposed.map_err(unsealed)? {
            Proposed::Changes(proposal) => *proposal,
            Proposed::Nothing(remarks) => {
                say(run, remarks).await;
                return Ok(Settled::Nothing);
            }
        };
        let obstacles = proposal.obstacles.take();
        if let Some(call) = self.waiting_call {
            let start = screen::clip(&screen::without_padding(&reveal_line(call)), 36);
            proposal.review.brief += &format!("Decide first, as the model wants to run: {start}\n");
        }
        let verdict = decide(run, &proposal, obstacles, occasion).await;
        let was_shown = matches!(verdict.decision(), Decision::Approved | Decision::Declined);
        let entry = self.audit_entry(&proposal, verdict.decision());
        let Proposal { survey, report, headline, .. } = proposal;
        let mut notices = if was_shown { Vec::new() } else { review::remarks(&survey) };
        if !verdict.decision().runs() {
            let record = Record::Decision { position: AUDIT_POSITION, entry: entry.clone(), runs: false };
            self.recorder.decisions(vec![record]);
        }
        if let Verdict::Words(words) = verdict {
            block_in_place(|| survey.withdraw()).map_err(unsealed)?;
            return Ok(Settled::Words(words));
        }
        let status = if matches!(verdict, Verdict::Discard) { ChangeStatus::Discarded } else { ChangeStatus::Pending };
        let sealed = with_progress(move |progress| survey.seal(&report, status, progress), |what| waiting(run, what));
        let Some(sealed) = unless_interrupted(run, SEAL_PATIENCE, sealed).await else {
            return Ok(Settled::Unsealed(id));
        };
        let (mut set, of_sealing) = sealed.map_err(unsealed)?;
        notices.extend(of_sealing);
        say(run, notices).await;

        let outcome = self.carry_out(&mut set, verdict, entry, &headline).await;
        log!(info, "changes.settled", set = id, status = %set.status);
        self.recorder.step(Step::Changes(set.fate()));
        if run.events.can_answer()
            && let Ok(listing) = block_in_place(|| set.listing())
        {
            run.events.send(Event::Changes(Box::new(listing))).await;
        }
        say(run, outcome?).await;
        Ok(Settled::Set(set.fate()))
    }

    /// Returns what the user should know.
    async fn carry_out(
        &mut self,
        set: &mut Set,
        verdict: Verdict,
        entry: AuditEntry,
        headline: &str,
    ) -> Result<Vec<String>, ChangeError> {
        let (run, id) = (self.run, set.id.clone());
        let (sets, limits) = (Sets::of(&run.services.home), run.settings.file.changes);
        let was_shown = match verdict {
            Verdict::Apply(_) if run.events.is_abandoned() => {
                let entry = AuditEntry { decision: Decision::Unattended.to_string(), ..entry };
                self.recorder.decisions(vec![Record::Decision { position: AUDIT_POSITION, entry, runs: false }]);
                pending(run, headline, &id, INTERRUPTED).await;
                return Ok(Vec::new());
            }
            Verdict::Apply(decision) => decision == Decision::Approved,
            Verdict::Conflict(obstacles) => return Err(block_in_place(|| set.conflict(obstacles))),
            Verdict::Wait { why } => {
                pending(run, headline, &id, if run.events.is_abandoned() { INTERRUPTED } else { &why }).await;
                return Ok(Vec::new());
            }
            Verdict::Discard | Verdict::Words(_) => return Ok(block_in_place(|| sets.after_discard(&id, limits))),
        };
        self.recorder.flush(self.tainted).await;
        let order =
            Order { id, direction: Direction::Apply, selection: Selection::default(), is_reviewed: was_shown, limits };
        let audit = Audit { entry, position: AUDIT_POSITION, tainted: self.tainted };
        let mut done = order.carry_out(sets, &run.services.store, audit, |what| waiting(run, what)).await?;
        if let Some(first) = done.notices.first_mut().filter(|_| !was_shown) {
            *first = format!("{headline}. {first}");
        }
        *set = done.set;
        Ok(done.notices)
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

async fn decide(run: &Run, proposal: &Proposal, obstacles: Option<Obstacles>, occasion: Occasion) -> Verdict {
    let (survey, effects) = (&proposal.survey, effects(&proposal.survey));
    if occasion == Occasion::Unfinished {
        return Verdict::Wait { why: "the turn did not finish".into() };
    }
    if run.events.is_abandoned() {
        return Verdict::Wait { why: INTERRUPTED.into() };
    }
    if let Some(obstacles) = obstacles {
        return Verdict::Conflict(obstacles);
    }
    let set = SetFacts {
        may_lose_files: survey.may_lose_files(run.settings.file.changes.max_bytes),
        is_damaged: survey.is_damaged(),
        precedes_a_question: occasion == Occasion::AskedCall,
        classes: survey.classes(),
    };
    let applier = set.applier(&run.options.grants);
    if applier == Applier::Grant {
        return Verdict::Apply(Decision::Granted);
    }
    let mut why = "there was no answer from a terminal".to_owned();
    if applier == Applier::UserForLackOfGrant {
        why += &format!(", and no --grant {}", Effect::names(&effects).join(","));
    } else if effects.is_subset(&run.options.grants) {
        why += ", and no grant covers what its review points out";
    }
    let Answer { permission, words, .. } = ask(run, proposal, &effects).await;
    match permission {
        // An `a` would give away later changes unseen, so it counts as a `y`.
        Permission::Once | Permission::Always => Verdict::Apply(Decision::Approved),
        Permission::No => words.map_or(Verdict::Discard, Verdict::Words),
        Permission::Unattended => Verdict::Wait { why },
    }
}

async fn ask(run: &Run, Proposal { survey, review, headline, .. }: &Proposal, effects: &Effects) -> Answer {
    let events = &run.events;
    let approval = Approval {
        call: headline.clone(),
        effects: Effect::names(effects),
        meaning: effects.iter().map(|effect| effect.meaning()).collect::<Vec<_>>().join(" and "),
        about: About::Changes {
            review: review.clone(),
            is_sensitive: survey.has(|class| matches!(class, Class::Sensitive(_))),
        },
        ..Approval::default()
    };
    events.ask_unless_abandoned(approval).await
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

fn effects(survey: &Survey) -> Effects {
    SetFacts { classes: survey.classes(), ..SetFacts::default() }.effects()
}
