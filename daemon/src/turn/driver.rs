//! Takes a turn from its request to its end, doing what the machine commands.

use std::{collections::VecDeque, sync::Arc, time::Instant};

use futures_util::future::BoxFuture;
use tokio::task::block_in_place;

use super::{
    About, Approval, Asker, Event, Events, Finished, Keeping, RunRequest, Said, Services,
    ask::Dialogue,
    calls::{Calls, stopped},
    check::Checker,
    machine::{AfterReview, Command, Input, Judgement, Machine, Rules},
    parts::Parts,
    prepare::{Offer, Prepared, prepare},
    recorder::Recorder,
    review::{Occasion, Reviewed, Reviewer},
    run::Run,
    sub_agent::SubAgents,
};
use crate::{
    domain::{Decision, Finish, Step, looks_typed, yes_or_no},
    failure::Failure,
    files,
    policy::Intent,
    store::StoreError,
    tool::{self, McpOffer, McpServers},
    untrusted::{Gate, Origin},
};

/// Its last event is `Finished`, or `Rejected` if nothing was sent to a model.
pub async fn answer(services: Arc<Services>, request: RunRequest, events: Events) {
    let events = Arc::new(events);
    let last = events.log.scope(take_turn(services, request, events.clone())).await;
    events.send(last.map_or_else(Event::Rejected, Event::Finished)).await;
}

fn boxed_answer(services: Arc<Services>, request: RunRequest, events: Events) -> BoxFuture<'static, ()> {
    Box::pin(answer(services, request, events))
}

async fn take_turn(services: Arc<Services>, request: RunRequest, events: Arc<Events>) -> Result<Finished, Failure> {
    let clock = Instant::now();
    // Boxed, so that a turn does not carry the room for this for as long as it lasts.
    let Prepared { run, gate, rights, offer, opening, steps, events, network_wait } =
        Box::pin(prepare(services, request, events)).await?;
    let (run, Offer { instructions, mut tools, earlier }) = (Arc::new(run), offer);
    let recorder = Recorder::open(&run, opening, steps, gate.is_tainted());
    for event in events {
        run.events.send(event).await;
    }
    let mut mcp = McpOffer::default();
    if run.options.tools {
        offer_mcp(&run, &mut tools, &mut mcp).await;
    }
    let dialogue = Dialogue::new(&run, &instructions, tools.specs(), earlier);
    if run.options.keeping == Keeping::DryRun {
        run.events.send(Event::Preview(dialogue.preview(recorder.turn()).await?)).await;
        return Ok(Finished { failure: None, usage: recorder.usage(), is_yes: None });
    }
    let rules = Rules {
        schema: instructions.schema.as_ref(),
        has_check: run.options.check.as_ref().is_some_and(|check| !check.is_rerun()),
        max_rounds: run.settings.tools.max_rounds,
        max_tries: run.settings.retry.attempts,
        repeat_limit: run.settings.tools.repeat_limit,
        network_wait,
    };
    let (machine, first) = Machine::start(rules, dialogue.everything());
    let sub_agents = SubAgents::new(boxed_answer);
    let calls = Calls::new(&run, tools, rights, sub_agents);
    let checker = run.options.check.clone().map(|check| Checker::new(check, &gate));
    let mut driver = Driver { run: &run, dialogue, calls, gate, recorder, checker, mcp, has_made_changes: false };
    let failure = match driver.rerun().await {
        Ok(()) => driver.drive(machine, first).await,
        Err(failure) => Some(failure),
    };
    Ok(driver.finish(failure, clock).await)
}

/// Tells the user nothing that the `earlier` offer did.
async fn offer_mcp(run: &Run, tools: &mut tool::Toolbox, earlier: &mut McpOffer) {
    let tell = |name: &str| run.events.offer(Event::Notice(format!("waiting for the MCP server {name} to start")));
    let which = match run.asker {
        _ if run.options.keeping == Keeping::DryRun => McpServers::Running,
        // Its parent has waited for them, or told the user.
        Asker::SubAgent { .. } => McpServers::Prompt,
        _ if run.events.can_answer() && run.events.is_watched() => McpServers::Prompt,
        _ => McpServers::All(&tell),
    };
    let offered = tokio::select! {
        biased;
        offered = tool::offer_mcp(tools, which, &run.services.mcp, &run.settings, &run.services.http) => offered,
        () = run.events.abandoned() => return,
    };
    let notices = offered.notices.iter().filter(|it| !earlier.notices.contains(it)).cloned().map(Event::Notice);
    let shortfalls =
        offered.unavailable.iter().filter(|it| !earlier.unavailable.contains(it)).cloned().map(Event::Shortfall);
    for event in notices.chain(shortfalls).collect::<Vec<_>>() {
        run.events.send(event).await;
    }
    *earlier = offered;
}

struct Driver<'a> {
    run: &'a Run,
    dialogue: Dialogue<'a>,
    calls: Calls<'a>,
    gate: Gate,
    recorder: Recorder<'a>,
    checker: Option<Checker>,
    mcp: McpOffer,
    has_made_changes: bool,
}

impl<'a> Driver<'a> {
    /// For a command that has failed in the user's shell.
    async fn rerun(&mut self) -> Result<(), Failure> {
        let (mut turn, checker) = self.parts();
        if let Some(checker) = checker.filter(|checker| checker.is_rerun())
            && !Box::pin(checker.rerun(&mut turn)).await
        {
            self.checker = None;
        }
        if self.run.events.is_abandoned() { Err(Failure::Interrupted) } else { Ok(()) }
    }

    fn parts(&mut self) -> (Parts<'_, 'a>, Option<&mut Checker>) {
        (Parts { calls: &mut self.calls, gate: &mut self.gate, recorder: &mut self.recorder }, self.checker.as_mut())
    }

    /// `None` for a whole answer.
    async fn drive(&mut self, mut machine: Machine<'_>, first: Command) -> Option<Failure> {
        let mut commands = VecDeque::from([first]);
        loop {
            let command = commands.pop_front();
            // Nothing stays unwritten over a wait. So a plain answer and its end share one commit.
            if !matches!(command, Some(Command::Record(_) | Command::Release(_) | Command::End(_))) {
                self.recorder.flush(self.gate.is_tainted()).await;
            }
            let input = match command {
                Some(Command::End(failure)) => return failure,
                Some(command) => self.perform(command).await,
                None => Some(self.calls.next_ended(&mut self.gate, &mut self.recorder).await),
            };
            if let Some(input) = &input {
                self.listen(&mut machine, input).await;
            }
            match input {
                // Checking a reply takes as long as its schema makes it.
                Some(input @ Input::Replied { .. }) if self.dialogue.has_schema() => {
                    commands.extend(block_in_place(|| machine.next(input)));
                }
                Some(input) => commands.extend(machine.next(input)),
                None => {}
            }
        }
    }

    /// Gives the machine what the user has said, before it decides on this input.
    async fn listen(&mut self, machine: &mut Machine<'_>, input: &Input) {
        let events = &self.run.events;
        if matches!(input, Input::Replied { message, .. } if message.calls.is_empty())
            || matches!(input, Input::Reviewed(_))
        {
            events.let_user_finish().await;
        }
        for Said { id, words } in events.steering.take_words() {
            machine.hear(Said { id, words: self.admit_words(&words) });
            for notice in self.gate.take_notices() {
                events.notice(notice).await;
            }
        }
    }

    fn admit_words(&mut self, words: &str) -> String {
        if looks_typed(words) { self.gate.mask_own("your reply", words) } else { self.gate.admit(Origin::Words, words) }
    }

    async fn perform(&mut self, command: Command) -> Option<Input> {
        let events = &self.run.events;
        match command {
            Command::Ask { sending, tries } => {
                if self.mcp.is_stale() && self.dialogue.offers_tools() {
                    Box::pin(offer_mcp(self.run, &mut self.calls.tools, &mut self.mcp)).await;
                    self.dialogue.tools = self.calls.tools.specs();
                }
                return Some(self.dialogue.ask(sending, tries, &mut self.recorder, &mut self.gate).await);
            }
            Command::OfferMore(rounds) => return Some(self.offer_more(rounds).await),
            Command::EndParagraph => self.dialogue.relay.end_paragraph(events).await,
            Command::Wait(wait) => {
                log!(warn, "provider.retry", wait_ms = wait.as_millis() as u64);
                let _ = tokio::time::timeout(wait, events.abandoned()).await;
                return Some(Input::Waited);
            }
            Command::Parse(calls) => {
                self.dialogue.relay.end_paragraph(events).await;
                self.calls.project_notes.follow(self.dialogue.sent.take());
                return Some(self.calls.parse(calls, self.dialogue.offers_tools(), self.gate.is_tainted()));
            }
            Command::Judge(position) => return Some(self.judge(position).await),
            Command::Review => {
                self.dialogue.relay.flush(events).await;
                return Some(self.review_answer().await.map_or_else(stopped, Input::Reviewed));
            }
            Command::Acknowledge(id) => {
                events.steering.one_is_heard();
                // The model may now change what has passed.
                if let Some(checker) = self.checker.as_mut().filter(|checker| checker.failure().is_none()) {
                    checker.withdraw();
                }
                events.send(Event::Heard(id)).await;
            }
            Command::AskUser(position) => return Some(self.calls.ask_user(position).await),
            Command::Begin(group) => return self.calls.begin(group, &self.gate, &mut self.recorder).await,
            Command::Abandon(group) => self.calls.abandon(group, &self.gate, &mut self.recorder),
            Command::Report(position) => self.calls.report(position).await,
            Command::Record(step) => {
                if let Step::Consent(consent) = &step {
                    self.calls.allow(consent.clone());
                }
                self.recorder.step(step);
            }
            Command::Notice(text) => events.notice(text).await,
            Command::Release(json) => self.dialogue.relay.release(json),
            Command::End(_) => {}
        }
        None
    }

    async fn offer_more(&mut self, rounds: usize) -> Input {
        let events = &self.run.events;
        self.dialogue.relay.end_paragraph(events).await;
        let approval =
            Approval { about: About::Rounds { count: rounds, usage: self.recorder.usage() }, ..Approval::default() };
        let answer = events.ask_unless_abandoned(approval).await;
        if events.is_abandoned() { stopped(Failure::Interrupted) } else { Input::Extended(answer.permission) }
    }

    /// What is staged is settled before anything that no review can take back: a process where there is no view, an
    /// offered command, or a process with the whole network.
    async fn judge(&mut self, position: usize) -> Input {
        if self.run.events.steering.stop().is_cancelled() {
            let why = "[Not run, as the user stopped this round of calls]";
            self.calls.case(position).skip(why.into(), "you stopped the round");
            return Input::Judged(Judgement::Decided(Decision::Declined));
        }
        self.calls.continue_before(position).await;
        if self.run.usable_view().is_none()
            && self.calls.case(position).intent().is_some_and(Intent::starts_processes)
            && let Some(instead) = self.settle_before(position, Occasion::Ask).await
        {
            return instead;
        }
        let judged = self.calls.judge(position).await;
        let Some(occasion) = self.calls.case(position).review_first() else { return judged };
        self.settle_before(position, occasion).await.unwrap_or(judged)
    }

    /// Returns an input if the call is not to go on.
    async fn settle_before(&mut self, position: usize, occasion: Occasion) -> Option<Input> {
        let by_products = {
            let view = self.run.view.lock().await;
            block_in_place(|| view.by_products())
        };
        let call = self.calls.case(position).summary.clone();
        match self.review(occasion, Some(&call)).await {
            Ok(Reviewed::Settled(fate)) => {
                if !by_products.is_empty() {
                    let note =
                        format!("[What was built in these is not in the real files: {}]", files::names(&by_products));
                    self.calls.case(position).notes.push(note);
                }
                fate.inspect(|fate| self.calls.case(position).follows(fate));
                None
            }
            Ok(Reviewed::Words(words)) => {
                self.calls.case(position).decline(&words);
                Some(Input::Judged(Judgement::Decided(Decision::Declined)))
            }
            Ok(Reviewed::TryAgain(failure)) => {
                self.calls.case(position).skip(format!("Not run.\n{failure}"), "the check failed first");
                Some(Input::Judged(Judgement::Decided(Decision::Refused)))
            }
            Ok(Reviewed::Interjected) => {
                self.calls.case(position).skip("[Not run, as the user has said more]".into(), "you said more first");
                Some(Input::Judged(Judgement::Decided(Decision::Declined)))
            }
            Err(failure) => Some(stopped(failure)),
        }
    }

    async fn review_answer(&mut self) -> Result<AfterReview, Failure> {
        if self.checker.as_ref().is_some_and(|checker| !checker.is_rerun()) {
            self.calls.continue_pending_set().await;
        }
        match self.review(Occasion::Ask, None).await? {
            Reviewed::Words(words) => return Ok(AfterReview::Words(words)),
            Reviewed::TryAgain(failure) => return Ok(AfterReview::TryAgain(failure)),
            Reviewed::Interjected => return Ok(AfterReview::End(None)),
            Reviewed::Settled(_) => {}
        }
        let (mut turn, Some(checker)) = self.parts() else { return Ok(AfterReview::End(None)) };
        if let Some(failure) = Box::pin(checker.check_real_files(&mut turn)).await {
            return Ok(AfterReview::TryAgain(failure));
        }
        if turn.calls.run.events.is_abandoned() {
            return Err(Failure::Interrupted);
        }
        Ok(AfterReview::End(checker.failure()))
    }

    /// `call` is the one that waits for it.
    async fn review(&mut self, occasion: Occasion, call: Option<&str>) -> Result<Reviewed, Failure> {
        if matches!(self.run.asker, Asker::SubAgent { .. }) {
            return Ok(Reviewed::Settled(None));
        }
        let run = self.run;
        let (turn, checker) = self.parts();
        let reviewer = Reviewer { run, turn, checker, occasion, waiting_call: call };
        // Boxed, so that a turn that changes nothing does not carry the room for it.
        let reviewed = Box::pin(reviewer.review()).await;
        self.has_made_changes |= !matches!(reviewed, Ok(Reviewed::Settled(None)));
        Ok(match reviewed? {
            Reviewed::Words(words) => Reviewed::Words(self.admit_words(&words)),
            other => other,
        })
    }

    /// A model with no tool calling often says that it has changed what it has at most read.
    fn may_claim_work_not_done(&self) -> bool {
        let is_sub_agent = matches!(self.run.asker, Asker::SubAgent { .. });
        self.dialogue.describes_tools() && !self.has_made_changes && !is_sub_agent
    }

    async fn finish(mut self, mut failure: Option<Failure>, clock: Instant) -> Finished {
        if (self.calls.any_made() || self.run.options.check.is_some())
            && let Err(error) = self.review(Occasion::Unfinished, None).await
        {
            self.run.events.notice(error.to_string()).await;
        }
        if failure.is_none() && self.may_claim_work_not_done() {
            self.dialogue.relay.flush(&self.run.events).await;
            let facts = if self.calls.any_made() { "no file was changed" } else { "nothing was run or changed" };
            self.run.events.notice(facts).await;
        }
        if failure.is_some()
            && let Some(verdict) = self.checker.as_ref().and_then(Checker::unfinished)
        {
            self.run.events.send(Event::Check(verdict.into())).await;
        }
        let mut is_yes = None;
        if self.run.options.wants_yes_or_no && failure.is_none() {
            is_yes = yes_or_no(self.recorder.turn().last_reply());
            failure = is_yes.is_none().then_some(Failure::Undecided);
        }
        let (run, usage, finish) =
            (self.run, self.recorder.usage(), failure.as_ref().map_or(Finish::Stop, Failure::finish));
        let closing = self.recorder.close(finish, self.gate.is_tainted());
        log!(
            info,
            "run.finished",
            %finish,
            seconds = (clock.elapsed().as_secs_f64() * 1e4).round() / 1e4,
            input_tokens = usage.input,
            output_tokens = usage.output,
            cached_tokens = usage.cached
        );
        crate::log::hurry();
        let stored = closing.await;
        if run.options.keeping == Keeping::Discard && self.calls.any_made() {
            block_in_place(|| self.calls.kept.remove());
        }
        tidy_scratch(run, self.calls.any_made(), matches!(stored, Err(Failure::Removed)));
        if let Err(error) = stored {
            log!(warn, "run.not_saved", %error);
            // With no answer to save, a record that is only late spoils nothing.
            if failure.is_some() || matches!(error, Failure::Store(StoreError::Postponed(_))) {
                run.events.notice(error.to_string()).await;
            } else {
                failure = Some(error);
            }
        }
        self.dialogue.relay.flush(&run.events).await;
        Finished { is_yes: is_yes.filter(|_| failure.is_none()), failure, usage }
    }
}

fn tidy_scratch(run: &Run, made_calls: bool, was_removed: bool) {
    let (scratch, conversation) = (run.scratch(), &run.conversation);
    let (is_alone, is_new) = (!conversation.in_use.is_shared(), conversation.created.is_none());
    if is_alone && (was_removed || (is_new && run.options.keeping == Keeping::Discard)) {
        let _ = block_in_place(|| scratch.remove());
    } else if made_calls {
        block_in_place(|| {
            if is_alone && is_new {
                scratch.remove_if_empty();
            }
            scratch.touch();
        });
    }
}
