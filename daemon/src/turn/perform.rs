//! Runs one authorized call, in the turn's view or in a trial.

use std::sync::Arc;

use tokio::{sync::Mutex, task::block_in_place};

use super::{
    Asker, Event, activity, hosts, judge::inherited, run::Run, secrets, sub_agent::SubAgents, traffic::Traffic,
};
use crate::{
    domain::{Usage, ViewKind},
    exec::Watch,
    files::progress::Progress,
    policy::{Action, Authorized},
    secret_values::Learnt,
    tool::{self, Context, Handled, Outcome},
    view::{Runner, Scratch, View},
};

/// A call, with all that it runs in.
pub struct Work {
    pub authorized: Authorized,
    pub call: hosts::Call,
    pub view: Arc<Mutex<View>>,
    pub scratch: Scratch,
}

#[derive(Default)]
pub struct Ran {
    /// `None` if it was interrupted.
    pub outcome: Option<Outcome>,
    /// A sub-agent's.
    pub usage: Usage,
    pub traffic: Traffic,
    pub learnt: Option<Learnt>,
}

pub async fn perform(run: &Arc<Run>, work: Work, sub_agents: &SubAgents) -> Ran {
    if run.events.is_abandoned() {
        return Ran::default();
    }
    let watch = Arc::new(Watch::stopped_by(run.events.steering.stop()));
    if watch.stop.is_cancelled() {
        return Ran { outcome: Some(Outcome::failed("stopped by the user before it began")), ..Ran::default() };
    }
    let is_real = matches!(work.authorized.action(), Action::Offer(_) | Action::Mcp(_));
    let command = work.call.command.clone();
    let view = work.view.clone();
    let showing = run.events.is_watched().then(|| activity::show_output(run.clone(), command.clone(), watch.clone()));
    let running = async {
        // Boxed, or the turn that spawns this would need room for several copies on the stack of each thread.
        let ran = Box::pin(carry_out(run, work, watch, sub_agents)).await;
        if let Some(showing) = showing {
            drop(showing);
            run.events.send(Event::Activity(Vec::new())).await;
        }
        ran
    };
    let (ran, learnt) = secrets::during(run, &view, &command, is_real, running).await;
    Ran { learnt, ..ran }
}

async fn carry_out(run: &Run, work: Work, watch: Arc<Watch>, sub_agents: &SubAgents) -> Ran {
    let Work { authorized, call, view, scratch } = work;
    let author = run.author(inherited(&call.rights));
    let rights = call.rights.clone();
    let opens_once = call.opens_once;
    let secrets_before = secrets_appeared(run, &view).await;
    let (proxy, watching) = hosts::watch_over(run, call);
    let progress = Arc::new(Progress::default());
    let is_copy = run.usable_view().is_some_and(ViewKind::is_copy);
    let reporter = is_copy.then(|| activity::show_copying(run, progress.clone(), watch.clone()));
    let running = async {
        let context = Context {
            author: &author,
            runner: Runner {
                settings: &run.settings,
                scratch: &scratch,
                view: run.usable_view().map(|_| &*view),
                progress: &progress,
                watch: &watch,
            },
            view: &view,
            jobs: &run.services.jobs,
            mcp: &run.services.mcp,
            http: &run.services.http,
            proxy,
            opens_once,
        };
        tool::run(authorized, &context, run.events.abandoned()).await
    };
    let (handled, traffic) = tokio::join!(running, watching);
    drop(reporter);
    if run.view_kind.is_copy()
        && let Some(cause) = view.lock().await.too_large()
    {
        let _ = run.no_view.set(cause.into());
    }
    if matches!(&handled, Handled::Done(outcome) if outcome.lacked_a_view) {
        run.tell_of_no_view().await;
    }
    if traffic.reached().next().is_some() {
        let mut view = view.lock().await;
        block_in_place(|| view.add_hosts(traffic.reached()))
            .unwrap_or_else(|error| log!(warn, "changes.hosts_not_saved", %error));
    }
    let (outcome, usage) = match handled {
        Handled::Done(outcome) => (Some(outcome), Usage::default()),
        Handled::Interrupted => Default::default(),
        Handled::ForSubAgent(prompt) => sub_agents.run(run, prompt, &rights).await,
        Handled::ForUser => {
            let executed = run.events.execute().await;
            view.lock().await.begin_again();
            (executed.map(|executed| tool::offer_outcome(executed, run.settings.tools.output_max)), Usage::default())
        }
    };
    let is_clear = secrets_before.is_some() && secrets_appeared(run, &view).await == secrets_before;
    let outcome = outcome.map(|outcome| if is_clear { outcome } else { Outcome::failed(tool::SECRET_APPEARED) });
    let outcome =
        if matches!(run.asker, Asker::SubAgent { .. }) { outcome } else { with_news(run, &view, outcome).await };
    Ran { outcome, usage, traffic, learnt: None }
}

/// A process that is running in the view could hand a new secret to any tool, through a file. `None` if that is unknown.
async fn secrets_appeared(run: &Run, view: &Mutex<View>) -> Option<usize> {
    let mut view = view.lock().await;
    block_in_place(|| view.secrets_appeared(&run.settings))
        .inspect_err(|error| log!(warn, "view.writes_not_dropped", %error))
        .ok()
}

/// Tells the model and the user what has happened to the view.
async fn with_news(run: &Run, view: &Mutex<View>, outcome: Option<Outcome>) -> Option<Outcome> {
    run.tell_news_of(view).await;
    let news = view.lock().await.take_news_for_model();
    Some(news.iter().fold(outcome?, |outcome, news| outcome.with_note(format!("[{news}]"))))
}
