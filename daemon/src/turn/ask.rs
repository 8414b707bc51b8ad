//! Gets the next reply from the model, having first made room for it in the context window.

use std::sync::Arc;

use tokio::task::block_in_place;

use super::{
    Event, Keeping,
    exchange::{Exchange, Heard, NoReply, Told, setback},
    machine::{Input, Sending},
    recorder::Recorder,
    relay::Relay,
    run::Run,
    summarise::summarise,
};
use crate::{
    context::{Capacity, Instructions, Limits, Remedy, Room, Size, Source, Window, keep_input, tokens},
    domain::{Controls, Message, Step, ToolSpec, Turn},
    failure::Failure,
    provider::{self, Class, Quirks, Request},
    target::{Profile, substitute},
    untrusted::Gate,
};

/// Before one reply. A long conversation that moves to a small model takes many summaries.
const MAX_REMEDIES: u32 = 100;

/// A turn's exchanges with its model.
pub struct Dialogue<'a> {
    run: &'a Run,
    instructions: &'a Instructions,
    pub tools: Arc<Vec<ToolSpec>>,
    earlier: Vec<Turn>,
    profile: Profile,
    capacity: Capacity,
    /// Since the last reply.
    remedies: u32,
    /// What was sent last, and the room that there was for it.
    pub sent: Option<(Window, Room)>,
    pub relay: Relay,
    told: Told,
}

impl<'a> Dialogue<'a> {
    pub fn new(run: &'a Run, instructions: &'a Instructions, tools: Arc<Vec<ToolSpec>>, earlier: Vec<Turn>) -> Self {
        let (relay, (capacity, remedies, sent, told)) = (Relay::new(instructions.schema.is_some()), Default::default());
        Self { run, instructions, tools, earlier, profile: run.profile(), capacity, remedies, sent, relay, told }
    }

    pub fn everything(&self) -> Sending {
        Sending { tools: self.offers_tools(), may_call: true }
    }

    pub fn offers_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub fn describes_tools(&self) -> bool {
        self.offers_tools() && !self.instructions.has_own_form && provider::lacks_tools(self.run.target())
    }

    pub fn has_schema(&self) -> bool {
        self.instructions.schema.is_some()
    }

    pub async fn preview(&self, turn: &Turn) -> Result<String, Failure> {
        let (target, mut window) = (self.run.target(), Window::of(&self.earlier, turn));
        if window.remedy(self.room(self.size(&window))).is_some() {
            self.run.events.notice("this is too large for the context window, so a real run would send less").await;
        }
        self.instructions.introduce(&mut window.messages);
        let quirks = Quirks::of(target);
        let request = request(self.run, self.instructions, &self.profile, &window.messages, &self.tools, &quirks);
        let preview = provider::preview(target, &request);
        preview.map(|preview| format!("{preview:#}")).map_err(|error| Failure::provider(&error, target, false))
    }

    pub async fn ask(&mut self, sending: Sending, tries: u32, recorder: &mut Recorder<'_>, gate: &mut Gate) -> Input {
        if !sending.tools {
            self.tools = Arc::default();
        }
        let (run, mut window) = (self.run, Window::of(&self.earlier, recorder.turn()));
        let size = self.size(&window);
        if self.profile.settings.context_window.is_none() && size.nears(self.profile.context_window(None)) {
            tokio::select! {
                _ = Box::pin(provider::facts(&run.services.http, &run.settings, run.target())) => {}
                () = run.events.abandoned() => {}
            }
        }
        let room = self.room(size);
        if window.fit_notes(room) {
            let notice = "to fit the context window, only the start and end of the project's notes are sent";
            self.told.once(run, Event::Notice, notice.into()).await;
        }
        let size = Size { messages: window.tokens(), ..size };
        let done = match window.remedy(room).filter(|_| self.remedies < MAX_REMEDIES && !run.events.is_abandoned()) {
            // Boxed, so that a turn that fits does not carry the room for this.
            Some(remedy) => {
                Box::pin(self.make_room(remedy, size, room, recorder, gate)).await.map(|()| Input::MadeRoom)
            }
            None => {
                self.instructions.introduce(&mut window.messages);
                self.reply(&window, size, sending, recorder).await
            }
        };
        let input = match done {
            Ok(input) => input,
            Err(NoReply::Stopped(failure, partial)) => Input::Stopped { failure, partial },
            Err(NoReply::Provider(error, ticket, partial)) => {
                let mut setback = setback(run, &error, ticket, tries, !partial.is_empty());
                if setback.class != Class::BadCall {
                    self.relay.forget(&partial);
                }
                let is_mended = match setback.class {
                    Class::Overflow => {
                        self.capacity.overflowed(run.target(), size, self.limits(), &error);
                        window.fit_notes(self.room(size)) || window.remedy(self.room(size)).is_some()
                    }
                    Class::NoModel => Box::pin(self.substitute(recorder)).await,
                    Class::NoTools => self.offers_tools() && provider::describe_tools_to(run.target()),
                    _ => true,
                };
                setback.class = if is_mended { setback.class } else { Class::Fatal };
                Input::ProviderFailed { setback, partial }
            }
        };
        self.sent = Some((window, room));
        input
    }

    async fn reply(
        &mut self,
        window: &Window,
        size: Size,
        sending: Sending,
        recorder: &mut Recorder<'_>,
    ) -> Result<Input, NoReply> {
        let Self { run, instructions, profile, relay, told, tools, .. } = self;
        let (target, quirks) = (run.target(), Quirks::of(run.target()));
        let request = request(run, instructions, profile, &window.messages, tools, &quirks);
        let request = Request { may_call: sending.may_call, ..request };
        let mut exchange =
            Exchange { run, profile, relay, recorder, told, max_chars: run.chosen.limits.answer_chars() };
        let Heard { message, stop, input_tokens } = exchange.send(&request, target.model.clone()).await?;
        recorder.confirm();
        self.remedies = 0;
        self.capacity.answered(target, size, input_tokens);
        run.substitute.get().inspect(|substitute| substitute::remember(&run.chosen.target, substitute));
        Ok(Input::Replied { message, stop })
    }

    async fn make_room(
        &mut self,
        remedy: Remedy,
        size: Size,
        room: Room,
        recorder: &mut Recorder<'_>,
        gate: &mut Gate,
    ) -> Result<(), NoReply> {
        let (run, model) = (self.run, &self.run.target().model);
        let (step, done) = match remedy {
            Remedy::ShortenOld(step) => {
                (step, "old tool results and calls are sent shortened, and old images are left out".into())
            }
            Remedy::ShortenLatest(step) => {
                (step, "only the start and end of the newest tool results and calls are sent".into())
            }
            Remedy::DropLatest(step) => (step, "the newest images and reasoning are left out".into()),
            Remedy::CutQuestion { keep } => {
                let question = recorder.turn().messages().into_iter().next();
                let whole = block_in_place(|| keep_input(&run.scratch(), question.as_ref().map_or("", Message::text)));
                let remark = whole.map_err(|failure| NoReply::Stopped(failure, String::new()))?;
                let place = if run.options.keeping == Keeping::Save { &*remark } else { "" };
                let done = format!("only the start and end of the question are sent, {keep} bytes in all{place}");
                (Step::QuestionCut { keep, remark }, done)
            }
            Remedy::Summarise { before, tokens } => {
                let source = Source::of(&self.earlier, recorder.turn(), before, tokens);
                let Self { instructions, profile, told, .. } = self;
                let quirks = Quirks::of(run.target());
                let plain = request(run, instructions, profile, &[], &[], &quirks);
                // It has no tools to leave room for.
                let room = room.in_all.saturating_add(size.fixed).min(room.for_history) / 4 * 3;
                let max_chars = tokens as usize * 8;
                let exchange = Exchange { run, profile, relay: &mut Relay::new(true), recorder, told, max_chars };
                let (text, done) = match summarise(exchange, plain, &source, room).await? {
                    Some(text) => (text, "the older part of the conversation is sent as a summary"),
                    None => (source.excerpts(), "only excerpts of the older part are sent, as it wrote no summary"),
                };
                (Step::Summary(source.into_summary(&text, |text| gate.admit_summary(text))), done.into())
            }
        };
        recorder.provisional_step(step);
        self.remedies += 1;
        let why = match self.capacity.follows_a_refusal(run.target(), self.limits()) {
            true => format!("to stay under a size that {model} has refused"),
            false => format!("to fit the context window of {model}"),
        };
        for notice in [format!("{why}, {done}")].into_iter().chain(gate.take_notices()) {
            self.told.once(run, Event::Notice, notice).await;
        }
        Ok(())
    }

    /// Whether another model has taken the place of a default that the provider refuses.
    async fn substitute(&mut self, recorder: &mut Recorder<'_>) -> bool {
        let (run, refused) = (self.run, self.run.target());
        let found = tokio::select! {
            found = substitute::find(&run.services.http, &run.settings, refused), if refused.has_default_model => found,
            () = run.events.abandoned(), if refused.has_default_model => None,
            else => None,
        };
        let Some(found) = found else { return false };
        let target = run.substitute.get_or_init(|| found);
        self.profile = run.profile();
        recorder.step(Step::Substitute { model: target.model.clone() });
        run.events.notice(substitute::notice(refused, target)).await;
        run.events.send(Event::Substitute(target.model.clone())).await;
        true
    }

    fn size(&self, window: &Window) -> Size {
        let of_tools =
            if self.describes_tools() { provider::DESCRIPTION_TOKENS } else { tokens::of_tools(&self.tools) };
        let fixed = self.instructions.tokens() + of_tools;
        Size { fixed, messages: window.tokens(), has_files: window.has_files() }
    }

    fn room(&self, size: Size) -> Room {
        self.capacity.room(self.run.target(), size, self.limits())
    }

    fn limits(&self) -> Limits {
        Limits {
            window: self.profile.context_window(provider::cached_facts(self.run.target()).context_window),
            chosen: self.profile.settings.context_window,
            max_tokens: controls(self.run, self.instructions, &self.profile).max_tokens,
        }
    }
}

/// A flag beats the prompt file, which beats `config.toml`.
fn controls(run: &Run, instructions: &Instructions, profile: &Profile) -> Controls {
    let of_file = Controls { temperature: instructions.temperature, ..Controls::default() };
    run.options.controls.or(of_file).or(profile.settings.controls)
}

fn request<'a>(
    run: &Run,
    instructions: &'a Instructions,
    profile: &'a Profile,
    messages: &'a [Message],
    tools: &'a [ToolSpec],
    quirks: &'a Quirks,
) -> Request<'a> {
    Request {
        system: &instructions.system,
        messages,
        tools,
        may_call: true,
        may_describe: !instructions.has_own_form,
        schema: instructions.schema.as_ref().map(|schema| &schema.value),
        controls: controls(run, instructions, profile),
        window: profile.settings.context_window,
        extra: &profile.settings.extra,
        quirks,
        stream: run.settings.stream,
        cache: run.settings.cache,
        continuation: None,
    }
}
