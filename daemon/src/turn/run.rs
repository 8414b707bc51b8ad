//! A run from start to finish: prepare, converse, store, report.

use std::{sync::Arc, time::Instant};

use ash_shared::terminal_text::{shorten, strip};
use jiff::Timestamp;

use super::{Event, Events, Finished, Request, Services, driver::Turn, judge::Judge, relay::Relay};
use crate::{
    config::Settings,
    context::{
        Composer, Instructions, Prompted,
        window::{self, Memory},
    },
    domain::{Message, looks_typed},
    failure::Failure,
    log::Payload,
    mask::Masker,
    policy::{self, Rights},
    provider,
    store::{self, Conversation, Spending},
    tool::{self, Scratch},
    untrusted::Gate,
};

const TITLE_CHARS: usize = 60;

pub async fn run(services: &Arc<Services>, request: Request, events: Events) {
    let last = events.log.scope(answer(services, request, &events)).await;
    events.send(last.map_or_else(Event::Rejected, Event::Finished)).await;
}

/// An error means that nothing was sent to a model.
async fn answer(services: &Arc<Services>, mut request: Request, events: &Events) -> Result<Finished, Failure> {
    let (started, clock) = (Timestamp::now(), Instant::now());
    let settings = Settings::load(&services.home, request.caller.clone())?;
    copy_log(&settings, events)?;
    let mut notices = policy::warnings(&settings);
    let mut prompted = None;
    if let Some(call) = request.input.prompt.take() {
        let prompted = prompted.insert(Prompted::open(call, &settings, &services.store).await?);
        request.model = request.model.take().or_else(|| prompted.model(&mut notices));
    }
    let chosen = services.targets.choose(&settings, request.model.as_deref(), &mut notices).await?;
    let target = &chosen.target;
    let Memory { mut conversation, turns } =
        window::recall(&services.store, &settings, &request.conversation, &mut notices).await?;
    let _in_use = (conversation.turn_count > 0).then(|| services.store.keep_from_pruning(&conversation.id));

    if let Some(inherited) = &request.lineage.inherited {
        conversation.tainted |= inherited.tainted;
        conversation.consent.paths.extend(inherited.paths.iter().cloned());
    }
    let masker = Masker::knowing(settings.known_keys().into_iter().chain(target.key.clone())).unless(!request.redact);
    let (scratch, mut gate) =
        (Scratch::of(&services.home, &conversation.id), Gate::new(&settings, conversation.tainted, masker));
    let Instructions { system, schema } =
        Instructions::gather(&settings, &request.input, prompted.as_ref(), &mut gate, &mut notices)?;
    let opening = match &prompted {
        Some(prompted) => Some(tokio::select! {
            rendered = prompted.render(&settings, &mut gate, &mut notices) => rendered?,
            () = events.abandoned() => return Err(Failure::Interrupted),
        }),
        None => None,
    };
    let mut composer = Composer {
        settings: &settings,
        input: &request.input,
        dry_run: request.dry_run,
        scratch: &scratch,
        max_input_bytes: chosen.limits.input_bytes(),
        notices: &mut notices,
    };
    let question = composer.compose(opening, &mut gate)?;
    if request.lineage.inherited.is_none() && looks_typed(&request.input.words) {
        conversation.consent.paths.extend(policy::typed_paths(&request.input.words, &settings.caller));
    }
    let rights = Rights { tainted: false, consent: conversation.consent.clone(), granted: request.grants.clone() };
    (request.input.stdin, request.input.files) = Default::default();
    log!(info, "run.started", conversation = conversation.id, question = %Payload(&question.text));
    if conversation.title.is_empty() {
        conversation.title = shorten(strip(&question.text).trim().lines().next().unwrap_or_default(), TITLE_CHARS);
    }
    let mut tools = tool::Toolbox::default();
    if request.tools {
        tools = tool::offered(&settings, request.lineage.job.is_some());
        services.scripts.offer(&mut tools, &settings, &mut notices).await;
    }
    let (run, model) = (events.log.id().into(), target.model.clone());
    let masked_words =
        Some(gate.masker.words(&request.input.words)).filter(|words| words.count > 0).map(|words| words.text);
    events.send(Event::Accepted { run, conversation: conversation.id.clone(), model, masked_words }).await;
    for notice in notices {
        events.notice(notice).await;
    }

    let mut messages = turns.concat();
    let earlier = messages.len();
    messages.push(Message::User(question));
    let mut turn = Turn {
        services,
        events,
        system,
        tools,
        conversation: conversation.id.clone(),
        judge: Judge::new(rights),
        running: Vec::new(),
        settings: &settings,
        chosen: &chosen,
        asked: &request,
        sub_agents: Default::default(),
        temperature: prompted.and_then(|prompted| prompted.temperature()),
        unrecorded: Spending {
            provider: target.name.clone(),
            model: target.model.clone(),
            job: request.lineage.job.clone().unwrap_or_default(),
            ..Spending::default()
        },
        unmetered: false,
        scratch: &scratch,
        gate,
        messages,
        earlier,
        answer: Relay::new(schema.is_some()),
        schema,
        usage: Default::default(),
    };
    if request.tools {
        let notices = tokio::select! {
            biased;
            notices = tool::offer_mcp(&mut turn.tools, &services.mcp, &settings, &services.http) => notices,
            () = events.abandoned() => Vec::new(),
        };
        for notice in notices {
            events.notice(notice).await;
        }
    }
    if request.dry_run {
        let preview =
            provider::preview(target, &turn.request()).map_err(|error| Failure::provider(&error, target, false))?;
        events.send(Event::Preview(format!("{preview:#}"))).await;
        return Ok(Finished { failure: None, usage: turn.usage });
    }

    chosen.remember_announcement(&settings);
    let mut failure = turn.converse().await.err();
    turn.usage += turn.sub_agents.usage();
    let stored = if request.save {
        save(&mut turn, conversation, started, failure.as_ref()).await
    } else {
        discard(&mut turn, &conversation).await
    };
    match (stored, &failure) {
        (Err(error), None) => failure = Some(error),
        (Err(error), Some(_)) => events.notice(error.to_string()).await,
        (Ok(()), _) => {}
    }
    turn.answer.flush(events).await;
    log!(
        info,
        "run.finished",
        finish = finish(failure.as_ref()),
        seconds = (clock.elapsed().as_secs_f64() * 1e4).round() / 1e4,
        input_tokens = turn.usage.input,
        output_tokens = turn.usage.output,
        cached_tokens = turn.usage.cached
    );
    Ok(Finished { failure, usage: turn.usage })
}

fn copy_log(settings: &Settings, events: &Events) -> Result<(), Failure> {
    let log = &settings.log;
    if !log.verbose && log.file.is_none() {
        return Ok(());
    }
    let failed = |source| Failure::LogFile { path: log.file.clone().unwrap_or_default(), source };
    events.log.copy_to(log.file.clone(), log.max_bytes).map_err(failed)
}

async fn save(
    turn: &mut Turn<'_>,
    mut conversation: Conversation,
    started: Timestamp,
    failure: Option<&Failure>,
) -> Result<(), Failure> {
    // Any other conversation may have a second run, which is using the folder.
    if conversation.turn_count == 0 && conversation.name.is_none() {
        turn.scratch.remove_if_empty();
    }
    turn.scratch.touch();
    conversation.tainted = turn.gate.is_tainted();
    conversation.consent = turn.judge.rights.consent.clone();
    let record = store::Turn {
        started,
        model: turn.chosen.target.model.clone(),
        finish: finish(failure).into(),
        usage: turn.usage,
        messages: turn.messages.split_off(turn.earlier),
    };
    turn.services.store.save_turn(conversation, record, turn.take_spending()).await.map_err(Failure::NotSaved)
}

/// What was spent is recorded all the same.
async fn discard(turn: &mut Turn<'_>, conversation: &Conversation) -> Result<(), Failure> {
    if conversation.turn_count == 0 {
        let _ = turn.scratch.remove();
    }
    Ok(turn.services.store.spend(turn.take_spending()).await?)
}

fn finish(failure: Option<&Failure>) -> &'static str {
    failure.map_or("stop", Failure::finish)
}
