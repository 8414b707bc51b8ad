//! From an intent to a verdict.

use url::Url;

use super::{
    Action, Area, Authorized, FileOperation, Intent, Process, Question, Refusal, Rights, Scope, Verdict, fetch, files,
    jobs, mcp, needs::Needs, offer, process, shell,
};
use crate::{
    config::Access,
    domain::{Effect, run_id},
};

pub fn decide(intent: Intent, scope: &Scope, rights: &Rights) -> Result<Verdict, Refusal> {
    let mut needs = Needs::default();
    let action = match intent {
        Intent::Commands(stages) => {
            let stages = stages.into_iter().map(|argv| process::command(argv, scope, rights, &mut needs));
            processes(stages.collect::<Result<_, _>>()?, scope)
        }
        Intent::Shell(call) => Action::Shell(shell::action(call, scope, rights, &mut needs)?.into()),
        Intent::Offer(offer) => {
            offer::check(&offer, scope)?;
            return Ok(Verdict::Ask(Question::about_offer(offer)));
        }
        Intent::Python { source, argv } => {
            processes(vec![process::python(source, argv, scope, rights, &mut needs)?], scope)
        }
        Intent::File { area: Area::Project, path, operation: FileOperation::Read(lines) } => {
            Action::File(files::read(&path, lines, scope, rights, &mut needs)?)
        }
        Intent::File { area, path, operation } => {
            Action::File(files::action(area, &path, operation, scope, &mut needs)?)
        }
        Intent::Fetch(url) => Action::Fetch(fetch_action(url, scope, &mut needs)?),
        Intent::Ports(port) => Action::Ports(port),
        Intent::Job(action) => Action::Job(jobs::action(action, scope, rights, &mut needs)?),
        Intent::Mcp(call) => {
            needs.add(&call.name, mcp::effects_of(&call, scope.settings));
            Action::Mcp(call)
        }
        Intent::Delegate(prompt) => Action::Delegate(prompt),
    };
    let has = |wanted: &[Effect]| needs.all().any(|effect| wanted.contains(&effect));
    if scope.settings.tools.access == Access::ReadOnly && has(&[Effect::Network, Effect::Persist, Effect::Write]) {
        return Err(Refusal::ReadOnly);
    }
    if !scope.settings.file.network.allow_external && has(&[Effect::Network]) {
        return Err(Refusal::Offline);
    }
    Ok(Verdict::of(action, needs, rights, scope.consent_folder()))
}

/// No name is looked up here: a lookup already tells a stranger something, so it waits for the verdict.
fn fetch_action(url: Url, scope: &Scope, needs: &mut Needs) -> Result<Url, Refusal> {
    if !fetch::may_fetch(scope.settings) {
        return Err(Refusal::not_allowed(fetch::FETCH_URL, scope));
    }
    fetch::check_url(&url).map_err(Refusal::Fetch)?;
    needs.add(fetch::FETCH_URL, [Effect::Network]);
    Ok(url)
}

/// No review shows what the model has put in scratch, so a call with the whole network must not obey it.
fn processes(mut processes: Vec<Process>, scope: &Scope) -> Action {
    if processes.iter().any(Process::has_whole_network) {
        let temporary = scope.scratch.join(format!("tmp-{}", run_id()));
        for confinement in processes.iter_mut().flat_map(|process| &mut process.confinement) {
            confinement.temporary = Some(temporary.clone());
        }
    }
    Action::Processes(processes)
}

/// Authorizes asking one of the user's allowed programs for `--ai-docs`.
pub fn describe(name: &str, scope: &Scope) -> Option<Authorized> {
    authorize(process::describe(name, scope)?, scope)
}

fn authorize(process: Process, scope: &Scope) -> Option<Authorized> {
    match Verdict::of(Action::Processes(vec![process]), Needs::default(), &Rights::default(), &scope.project) {
        Verdict::Run(authorized) => Some(authorized),
        Verdict::Ask(_) => None,
    }
}
