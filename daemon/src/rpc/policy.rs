//! `ash.v1.Policy`.

use std::collections::BTreeSet;

use ash_proto::v1::{self as proto, policy_server};
use tokio::task::block_in_place;
use tonic::{Request, Response, Status};

use super::{Api, Reply};
use crate::{
    config::{List, ListEdit, check_name, edit_list},
    domain::Effect,
    paths::{self, Facts, Level, RealDisk},
    policy::{self, Action, Intent, Rights, Scope, Verdict},
};

#[tonic::async_trait]
impl policy_server::Policy for Api {
    async fn show(&self, request: Request<proto::Caller>) -> Reply<proto::PolicySummary> {
        block_in_place(|| {
            let settings = self.settings(Some(request.into_inner()))?;
            let allowed = policy::allowed_programs(&settings, &RealDisk);
            let mut names: BTreeSet<&str> =
                allowed.iter().map(String::as_str).chain(settings.file.commands.keys().map(String::as_str)).collect();
            policy::built_in_names().for_each(|name| _ = names.insert(name));
            let describe = |name: &str| {
                let profile = policy::profile(name, &[], &settings);
                proto::CommandPolicy {
                    name: name.into(),
                    allowed: allowed.contains(name),
                    installed: paths::find_program(name, &settings).is_some(),
                    effects: Effect::names(&profile.effects),
                    reason: profile.reason.into(),
                }
            };
            Ok(Response::new(proto::PolicySummary {
                sandbox: Level::of(&settings).to_string(),
                strict: settings.tools.strict,
                commands: names.into_iter().map(describe).collect(),
                denied: settings.tools.deny.iter().cloned().collect(),
                warnings: policy::warnings(&settings, &RealDisk),
            }))
        })
    }

    async fn check(&self, request: Request<proto::CheckRequest>) -> Reply<proto::CommandVerdict> {
        let proto::CheckRequest { caller, argv } = request.into_inner();
        let settings = block_in_place(|| self.settings(caller))?;
        let view = self.services.views.choose(&settings).await.ok();
        block_in_place(|| {
            let (name, args) = argv.split_first().ok_or_else(|| Status::invalid_argument("argv is empty"))?;
            let facts = Facts::gather(&settings, &settings.home.scratch().join("ID"), view);
            let scope = Scope::new(&settings, facts, &RealDisk);
            let mut reply = proto::CommandVerdict {
                reason: policy::profile(name, args, &settings).reason.into(),
                warnings: policy::warnings(&settings, &RealDisk),
                ..Default::default()
            };
            let mut verdict = |tainted| {
                let rights = Rights { tainted, ..Rights::default() };
                let (word, authorized) = match policy::decide(Intent::Commands(vec![argv.clone()]), &scope, &rights) {
                    Ok(Verdict::Run(authorized)) => ("runs", authorized),
                    // Only looked at; nothing is run here.
                    Ok(Verdict::Ask(question)) => ("asks", question.approve()),
                    Err(refusal) => {
                        reply.reason = refusal.for_user();
                        return "refused";
                    }
                };
                reply.effects = Effect::names(&authorized.effects);
                if let Action::Processes(processes) = authorized.action() {
                    reply.program = processes.first().map(|process| process.program.to_string_lossy().into());
                }
                word
            };
            let (clean, tainted) = (verdict(false).into(), verdict(true).into());
            Ok(Response::new(proto::CommandVerdict { clean, tainted, ..reply }))
        })
    }

    async fn edit(&self, request: Request<proto::EditPolicyRequest>) -> Reply<proto::Notices> {
        block_in_place(|| {
            let proto::EditPolicyRequest { caller, allow, deny } = request.into_inner();
            self.allow_change(caller.clone())?;
            allow.iter().chain(&deny).try_for_each(|name| check_name(name))?;
            let (home, mut notices) = (&self.services.home, Vec::new());
            let mut edit = |list, edit, name: &str, done: &str| {
                let changed = edit_list(home, list, edit, name)?;
                notices.extend(changed.map(|file| format!("{name} is {done} {}", file.display())));
                Ok::<_, Status>(())
            };
            for name in &allow {
                edit(List::Allow, ListEdit::Add, name, "now in")?;
                edit(List::Deny, ListEdit::Remove, name, "no longer in")?;
            }
            deny.iter().try_for_each(|name| edit(List::Deny, ListEdit::Add, name, "now in"))?;

            let settings = self.settings(caller)?;
            let is_working_tool = |name: &str| name == policy::fetch::FETCH_URL && policy::fetch::may_fetch(&settings);
            for name in allow.iter().filter(|name| !is_working_tool(name)) {
                if !policy::allowed_programs(&settings, &RealDisk).contains(name.as_str()) {
                    notices.push(format!(
                        "{name} is still not allowed here, because of ASH_ALLOW, ASH_DENY or ASH_STRICT"
                    ));
                } else if let Some(advice) = policy::profile(name, &[], &settings).refuse {
                    notices.push(format!(
                        "{name} will still be refused: {}",
                        policy::Refusal::CannotWork(advice).for_user()
                    ));
                } else if paths::find_program(name, &settings).is_none() {
                    notices.push(format!("{name} is not on your PATH"));
                }
            }
            Ok(Response::new(proto::Notices { notices }))
        })
    }
}
