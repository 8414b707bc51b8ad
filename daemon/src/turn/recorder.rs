//! Writes a turn's steps, its audit and its usage to the store, as they happen.

use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::BoxFuture;
use jiff::Timestamp;

use super::{Asker, Keeping, run::Run};
use crate::{
    domain::{Cost, Finish, Money, Step, Turn, Usage},
    failure::Failure,
    store::{Appended, Commit, Durability, Opening, ProviderCall, Record, StoreError, Unwritten},
};

type Write = BoxFuture<'static, Result<Appended, Unwritten<Appended>>>;

pub struct Recorder<'a> {
    run: &'a Run,
    /// So far, whether or not it is saved.
    turn: Turn,
    /// As providers reported it.
    usage: Usage,
    /// Its place among the user's own questions, if it is one.
    number: Option<u64>,
    unwritten: Vec<Record>,
    provisional: Vec<Step>,
    /// The question's write, which nothing waits for until the turn ends.
    opening: Option<Write>,
    failed: Vec<Unwritten<Appended>>,
}

impl<'a> Recorder<'a> {
    /// `steps` begin with the question. Their write is under way when this returns.
    pub fn open(run: &'a Run, opening: Opening, steps: Vec<Step>, tainted: bool) -> Self {
        let turn = Turn { id: Turn::OWN, started: Timestamp::now(), steps: Vec::new() };
        let counts = matches!(run.asker, Asker::User) && run.options.keeping == Keeping::Save;
        let number = counts.then(|| run.services.questions.fetch_add(1, Relaxed) + 1);
        let mut recorder = Self {
            run,
            turn,
            usage: Usage::default(),
            number,
            unwritten: Vec::new(),
            provisional: Vec::new(),
            opening: None,
            failed: Vec::new(),
        };
        recorder.unwritten.extend(recorder.saves().then_some(Record::Opening(opening)));
        steps.into_iter().for_each(|step| recorder.step(step));
        recorder.opening = recorder.write(tainted, Durability::Written);
        recorder
    }

    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    pub fn step(&mut self, step: Step) {
        self.unwritten.extend(self.saves().then(|| Record::Step(step.clone())));
        self.turn.steps.push(step);
    }

    /// It holds for this turn, and for later ones only if it is confirmed. So nothing is given up for good to make room
    /// for a request that fails all the same.
    pub fn provisional_step(&mut self, step: Step) {
        self.provisional.extend(self.saves().then(|| step.clone()));
        self.turn.steps.push(step);
    }

    pub fn confirm(&mut self) {
        self.unwritten.extend(self.provisional.drain(..).map(Record::Step));
    }

    pub fn outcome(&mut self, position: usize, detail: String) {
        self.unwritten.push(Record::Outcome { position: position as u32, detail });
    }

    pub fn decisions(&mut self, decisions: Vec<Record>) {
        self.unwritten.extend(decisions);
    }

    /// `estimate` stands in for a report that is missing or partial. `charge` is what the budgets are to count, and
    /// without an estimate it is the call's cost.
    pub fn spent(&mut self, reported: Usage, estimate: Option<Usage>, charge: Option<Money>) {
        let target = self.run.target();
        let cost = charge.filter(|_| estimate.is_none()).map_or(Cost::Unknown, Cost::Known);
        self.usage += Usage { cost, ..reported };
        self.unwritten.push(Record::Spent(ProviderCall {
            provider: target.name.clone(),
            model: target.model.clone(),
            job: self.run.asker.job().cloned(),
            usage: Usage { cost, ..estimate.unwrap_or(reported) },
            estimated: estimate.is_some(),
            charge: charge.unwrap_or_default(),
        }));
    }

    /// It has stored its own calls.
    pub fn spent_by_sub_agent(&mut self, usage: Usage) {
        self.usage += usage;
    }

    /// A failure does not stop the turn: the write is postponed, and the turn's end tells if it is still missing.
    pub async fn flush(&mut self, tainted: bool) {
        if let Some(write) = self.write(tainted, Durability::Written) {
            self.failed.extend(write.await.err());
        }
    }

    /// Only what calls have cost, for a budget that is checked before the next step. That brings no taint.
    pub async fn flush_spent(&mut self) {
        let spent = self.unwritten.extract_if(.., |record| matches!(record, Record::Spent(_))).collect();
        let write = self.run.services.store.append(self.commit(spent, false), Durability::Written);
        self.failed.extend(write.await.err());
    }

    /// Puts decisions on the disk, with the beginning of each call that is to run. What cannot be recorded does not run.
    pub async fn begin(
        &mut self,
        decisions: Vec<Record>,
        call_ids: Vec<String>,
        tainted: bool,
    ) -> Result<(), StoreError> {
        self.flush(tainted).await;
        let begun: Vec<_> = call_ids.into_iter().map(|call_id| Step::CallBegun { call_id }).collect();
        let steps = begun.iter().filter(|_| self.saves()).cloned().map(Record::Step);
        let commit = self.commit(decisions.into_iter().chain(steps).collect(), tainted);
        self.run.services.store.append_first(commit).await?;
        self.turn.steps.extend(begun);
        Ok(())
    }

    /// The write is under way when this returns. `Ok` means that the whole turn is on the disk.
    pub fn close(mut self, finish: Finish, tainted: bool) -> impl Future<Output = Result<(), Failure>> + use<> {
        // The user's last question is what `-c` goes on from, even if a job has run meanwhile.
        if self.number == Some(self.run.services.questions.load(Relaxed)) {
            self.unwritten.push(Record::Latest);
        }
        self.step(Step::End { finish, usage: self.usage });
        let (last, saves) = (self.write(tainted, Durability::Synced), self.saves());
        let (opening, mut failed) = (self.opening, self.failed);
        let not_saved = move |error| if saves { Failure::NotSaved(error) } else { Failure::Store(error) };
        async move {
            let appended = match last {
                Some(last) => last.await.map_err(|unwritten| not_saved(unwritten.error))?,
                None => Appended::All,
            };
            // It is done by now. Waiting for it first would wake this task twice.
            if let Some(opening) = opening {
                failed.extend(opening.await.err());
            }
            match failed.into_iter().find_map(|mut write| write.later.try_recv().err().map(|_| write.error)) {
                Some(error) => Err(not_saved(error)),
                None if appended == Appended::WithoutSteps => Err(Failure::Removed),
                None => Ok(()),
            }
        }
    }

    fn saves(&self) -> bool {
        self.run.options.keeping == Keeping::Save
    }

    fn write(&mut self, tainted: bool, durability: Durability) -> Option<Write> {
        let records = Some(std::mem::take(&mut self.unwritten)).filter(|records| !records.is_empty())?;
        Some(Box::pin(self.run.services.store.append(self.commit(records, tainted), durability)))
    }

    fn commit(&self, records: Vec<Record>, tainted: bool) -> Commit {
        Commit { run: self.run.id().into(), time: Timestamp::now(), tainted, records }
    }
}
