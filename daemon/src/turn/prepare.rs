//! All that comes before a model is asked: settings, the target, the conversation, the question and the tools.

use std::sync::{Arc, OnceLock};

use ash_shared::terminal_text::{shorten, strip};
use tokio::task::block_in_place;

use super::{Asker, Event, Events, Keeping, RunRequest, Services, check, machine::NetworkWait, run::Run, secrets};
use crate::{
    changes::Sets,
    config::{Access, Caller, Settings},
    context::{Composer, Input, Instructions, Past, Prompted, Skills},
    domain::{Consent, Fate, Lifetime, Step, Turn, ViewKind, looks_typed},
    failure::Failure,
    log::Payload,
    paths::{self, RealDisk},
    policy::{self, Rights},
    provider,
    store::Opening,
    target::Chosen,
    tool::{self, Toolbox},
    untrusted::Gate,
    view::{Purpose, View},
};

const TITLE_CHARS: usize = 60;
const YES_OR_NO: &str = "A program reads your final answer. Begin it with \"Yes.\" or \"No.\", and then give the reason in a \
                         sentence. If you cannot tell, begin with neither.";

pub struct Prepared {
    pub run: Run,
    pub gate: Gate,
    pub rights: Rights,
    pub offer: Offer,
    pub opening: Opening,
    /// The question, and the consents that it brings.
    pub steps: Vec<Step>,
    /// `Accepted`, and notices.
    pub events: Vec<Event>,
    pub network_wait: NetworkWait,
}

/// What goes to the model beside the turn's own steps.
pub struct Offer {
    pub instructions: Instructions,
    pub tools: Toolbox,
    pub earlier: Vec<Turn>,
}

pub async fn prepare(services: Arc<Services>, request: RunRequest, events: Arc<Events>) -> Result<Prepared, Failure> {
    let RunRequest { caller, asker, mut input, conversation, mut options } = request;
    let (settings, mut notices) = block_in_place(|| load_settings(&services, caller, &asker, &events))?;
    let mut prompted = None;
    if let Some(call) = input.prompt.take() {
        let prompted = prompted.insert(Prompted::open(call, &settings, &services.store).await?);
        options.model = options.model.take().or_else(|| prompted.model(&mut notices));
    }
    let model = options.model.as_deref();
    // Someone who has typed a question would rather hear at once that it cannot be sent.
    let mut network_wait = match asker.job() {
        Some(_) => NetworkWait::up_to(settings.retry.job_wait),
        None => NetworkWait::default(),
    };
    let mut chosen = match options.keeping {
        Keeping::DryRun => services.targets.choose_to_preview(&settings, model, &mut notices).await?,
        Keeping::Save | Keeping::Discard => {
            choose(&services, &settings, model, &events, &mut network_wait, &mut notices).await?
        }
    };
    if options.keeping != Keeping::DryRun {
        services.targets.start(&mut chosen, &settings).await?;
    } else if let Err(obstacle) = services.targets.inspect(&mut chosen, &settings) {
        notices.push(format!("a real run would fail: {obstacle}"));
    }
    let (recalled, Past { tainted, consents, turns: earlier, sets }) =
        conversation.recall(&services.store, &settings, input.is_retry, &mut notices).await?;
    let usable = if options.tools { services.views.choose(&settings).await } else { Err("there are no tools".into()) };
    // The file tools stage their changes all the same, with marks that any system can make.
    let view_kind = usable.clone().unwrap_or(ViewKind::CopyElsewhere);
    let has_own_form = matches!(asker, Asker::User) && !input.task.is_empty() && options.check.is_none();
    let asks_for_check =
        options.check.as_ref().filter(|check| !check.is_rerun()).map(|check| check::task(&check.command));
    input.task.extend(asks_for_check.into_iter().chain(options.wants_yes_or_no.then(|| YES_OR_NO.into())));
    if let Some(check) = &options.check
        && let Err(cause) = block_in_place(|| check::can_run(&check.command, &settings, &usable))
    {
        if !check.is_rerun() {
            return Err(Failure::CannotCheck(cause));
        }
        notices.push(format!("the command is not run again, as {cause}"));
        options.check = None;
    }
    let view = match &asker {
        Asker::SubAgent { view, .. } => view.clone(),
        _ => Arc::new(View::new(&services.home, &recalled.id, view_kind).into()),
    };
    let mut run = Run {
        services,
        events,
        settings,
        chosen,
        substitute: Default::default(),
        asker,
        options,
        conversation: recalled,
        view,
        no_view: usable.err().map(OnceLock::from).unwrap_or_default(),
        view_kind,
        purpose: Purpose::default(),
        has_told_of_no_view: false.into(),
    };
    let Run { settings, events, asker, .. } = &run;

    let tainted = tainted || asker.inherited().is_some_and(|inherited| inherited.tainted);
    let mut gate = Gate::new(settings, tainted, secrets::masker(&run));
    if let Some(learnt) = secrets::for_question(&run, &input, prompted.is_some()).await {
        gate.learn(learnt);
    }
    let rendered = match &prompted {
        Some(prompted) => Some(tokio::select! {
            rendered = prompted.render(settings, &mut gate, &mut notices) => rendered?,
            () = events.abandoned() => return Err(Failure::Interrupted),
        }),
        None => None,
    };
    let (instructions, question, (rights, given), (mut tools, own_programs)) = block_in_place(|| {
        let skills = skills(&run, &mut gate, &mut notices);
        let mut instructions =
            Instructions::gather(settings, &input, prompted.as_ref(), skills, &mut gate, &mut notices)?;
        instructions.has_own_form = has_own_form;
        let stdin = std::mem::take(&mut input.stdin);
        let mut composer = Composer {
            settings,
            input: &input,
            dry_run: run.options.keeping == Keeping::DryRun,
            scratch: &run.scratch(),
            max_input_bytes: run.chosen.limits.input_bytes(),
            notices: &mut notices,
        };
        let question = composer.compose(rendered, stdin, &mut gate)?;
        if run.options.keeping != Keeping::DryRun {
            run.chosen.remember_announcement(settings);
            run.scratch().touch();
        }
        let tools = run.options.tools.then(|| {
            (
                tool::offered(settings, asker.job().is_some(), run.usable_view(), events.can_execute()),
                policy::allowed_own_programs(settings, &RealDisk),
            )
        });
        Ok::<_, Failure>((instructions, question, rights(&run, &input, consents), tools.unwrap_or_default()))
    })?;
    run.services.scripts.offer(own_programs, &mut tools, settings, &mut notices).await;
    log!(info, "run.started", conversation = run.conversation.id, question = %Payload(&question.text));

    let title = shorten(strip(&question.text).trim().lines().next().unwrap_or_default(), TITLE_CHARS);
    let opening = Opening {
        conversation: run.conversation.id.clone(),
        created: run.conversation.created,
        name: run.conversation.name.clone(),
        title: title.clone(),
        session: conversation.session(settings),
    };
    let question = Step::Question { model: run.chosen.target.model.clone(), message: question };
    let news = if sets.is_empty() { Vec::new() } else { block_in_place(|| news(&run, sets)) };
    let steps = [question]
        .into_iter()
        .chain(input.is_retry.then_some(Step::Retry {}))
        .chain(news.into_iter().map(Step::Changes))
        .chain(given.into_iter().map(Step::Consent))
        .collect();
    let events = [accepted(&run, &input, &gate)].into_iter().chain(notices.into_iter().map(Event::Notice)).collect();
    if !matches!(run.asker, Asker::SubAgent { .. }) {
        let check = run.options.check.as_ref().filter(|check| !check.is_rerun());
        run.purpose = Purpose {
            question: if run.options.keeping == Keeping::Save { title } else { String::new() },
            check: check.map(|check| block_in_place(|| gate.masker.stored(&check.command).text)),
        };
        run.view.lock().await.set_purpose(run.purpose.clone());
    }
    Ok(Prepared {
        run,
        gate,
        rights,
        offer: Offer { instructions, tools, earlier },
        opening,
        steps,
        events,
        network_wait,
    })
}

/// Choosing may take a look at the provider's models, which then is the first to find that it cannot be reached.
async fn choose(
    services: &Services,
    settings: &Settings,
    model: Option<&str>,
    events: &Events,
    network_wait: &mut NetworkWait,
    notices: &mut Vec<String>,
) -> Result<Chosen, Failure> {
    loop {
        let mut of_this_try = Vec::new();
        match services.targets.choose(settings, model, &mut of_this_try).await {
            Err(Failure::Unreachable(_)) if let Some(pause) = network_wait.next_pause() => {
                log!(warn, "provider.choice_retry", wait_ms = pause.as_millis() as u64);
                notices.extend(network_wait.notice());
                if tokio::time::timeout(pause, events.abandoned()).await.is_ok() {
                    return Err(Failure::Interrupted);
                }
            }
            chosen => {
                notices.append(&mut of_this_try);
                return chosen;
            }
        }
    }
}

/// None without the tool that reads them.
fn skills(run: &Run, gate: &mut Gate, notices: &mut Vec<String>) -> Skills {
    if !run.options.tools {
        return Skills::default();
    }
    let window = run.profile().context_window(provider::cached_facts(run.target()).context_window);
    let mut own_notices = Vec::new();
    let skills = Skills::gather(&run.settings, window, gate, &mut own_notices);
    // A sub-agent's parent has given them.
    if !matches!(run.asker, Asker::SubAgent { .. }) {
        notices.append(&mut own_notices);
    }
    skills
}

/// What has become of the conversation's change sets, where that is not what the model was last told.
fn news(run: &Run, sets: Vec<(String, Option<Fate>)>) -> Vec<Fate> {
    let all = Sets::of(&run.services.home);
    sets.into_iter().filter_map(|(id, told)| all.fate(&id).filter(|fate| Some(fate) != told.as_ref())).collect()
}

/// With what the user should know of them.
fn load_settings(
    services: &Services,
    caller: Caller,
    asker: &Asker,
    events: &Events,
) -> Result<(Settings, Vec<String>), Failure> {
    let mut settings = Settings::load(&services.home, caller)?;
    let log = &settings.log;
    if log.verbose || log.file.is_some() {
        let failed = |source| Failure::LogFile { path: log.file.clone().unwrap_or_default(), source };
        events.log.copy_to(log.file.clone(), log.max_bytes).map_err(failed)?;
    }
    if matches!(asker, Asker::SubAgent { .. }) {
        settings.tools.access = Access::ReadOnly;
        // Its parent has given the warnings.
        return Ok((settings, Vec::new()));
    }
    let warnings = policy::warnings(&settings, &RealDisk);
    Ok((settings, warnings))
}

/// Also returns the consents that are new to the conversation, and last as long as it does.
fn rights(run: &Run, input: &Input, mut earlier: Vec<Consent>) -> (Rights, Vec<Consent>) {
    earlier.retain(|consent| matches!(run.asker, Asker::User) || consent.path().is_some());
    if let Asker::SubAgent { opened, .. } = &run.asker {
        earlier.extend_from_slice(opened);
    }
    let paths = match run.asker.inherited() {
        Some(inherited) => inherited.paths.iter().cloned().collect(),
        None if looks_typed(&input.words) => paths::typed_paths(&input.words, &run.settings.caller),
        None => Vec::new(),
    };
    let mut rights = Rights { consents: earlier.into_iter().collect(), ..Rights::default() };
    let given = paths.into_iter().map(Consent::typed).chain(run.options.grants.iter().copied().map(Consent::granted));
    let new = given.filter(|consent| rights.consents.insert(consent.clone()));
    let lasting = new.filter(|consent| consent.lasts == Lifetime::Conversation).collect();
    (rights, lasting)
}

fn accepted(run: &Run, input: &Input, gate: &Gate) -> Event {
    Event::Accepted {
        run: run.id().into(),
        conversation: run.conversation.id.clone(),
        model: run.chosen.target.model.clone(),
        masked_words: Some(gate.masker.stored(&input.words)).filter(|words| words.count > 0).map(|words| words.text),
    }
}
