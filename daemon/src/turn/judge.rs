//! Takes one tool call to the point where it can run, must wait for the user's word, or is refused.

use ash_shared::{
    screen,
    terminal_text::{reveal_line, shorten},
};
use tokio::task::block_in_place;

use super::{
    About, Answer, Approval, Permission,
    machine::{Input, Judgement},
    review::Occasion,
    run::Run,
};
use crate::{
    domain::{ChangeStatus, Decision, Effect, Effects, Fate, Inherited, ToolCall},
    files,
    jobs::for_model,
    log::Payload,
    policy::{self, Action, Alternative, Authorized, Intent, Question, Refusal, Rights, Scope, Verdict},
    store::{AuditEntry, Record},
    tool::{self, CallError, OFFER_COMMAND, Outcome, Parsed, Toolbox},
    untrusted::Gate,
    view,
};

const MAX_AUDITED_CHARS: usize = 8192;
pub const MAX_NAME_CHARS: usize = 64;

/// A call on its way to a decision.
pub struct Case {
    pub call: ToolCall,
    /// As the user would write it.
    pub summary: String,
    /// Those that it has, or that the user is asked about.
    pub effects: Effects,
    /// What the model is told beside its result.
    pub notes: Vec<String>,
    /// Whether a path is open for this call alone.
    pub opens_once: bool,
    pub is_check: bool,
    can_offer: bool,
    phase: Phase,
}

enum Phase {
    Parsed(Intent),
    /// `fingerprint` is of the file as it was when `approval` was written.
    Asking {
        question: Box<Question>,
        approval: Option<Approval>,
        fingerprint: Option<String>,
    },
    Authorized(Authorized),
    Denied(Denial),
    Settled,
}

pub struct Denial {
    for_model: String,
    pub for_user: String,
}

impl Denial {
    fn new(for_model: String, for_user: impl ToString) -> Self {
        Self { for_model, for_user: for_user.to_string() }
    }

    fn doomed(cause: impl std::fmt::Display) -> Self {
        Self::new(format!("[{cause}]"), cause)
    }

    pub fn outcome(self) -> Outcome {
        Outcome::new(self.for_user, true).with_note(self.for_model)
    }
}

impl Case {
    pub fn new(call: ToolCall, parsed: Result<Parsed, CallError>, tools: &Toolbox) -> Self {
        let (phase, summary) = match parsed {
            Ok(Parsed { intent, summary }) => (Phase::Parsed(intent), summary),
            Err(error) => {
                let needs_shell = tools.has("run_shell") && matches!(error, CallError::NotAPipeline(_));
                let advice = if needs_shell { "Use run_shell" } else { "Correct the call" };
                let denial = Denial::new(format!("Refused: {error}. {advice}."), error);
                (Phase::Denied(denial), shorten(&call.name, MAX_NAME_CHARS))
            }
        };
        Self {
            call,
            summary,
            effects: Effects::new(),
            notes: Vec::new(),
            opens_once: false,
            is_check: false,
            can_offer: tools.has(OFFER_COMMAND),
            phase,
        }
    }

    /// Whether it is an offered command that the user is yet to be asked about.
    fn is_open_offer(&self) -> bool {
        matches!(&self.phase, Phase::Asking { question, .. } if matches!(question.action(), Action::Offer(_)))
    }

    /// Why what is staged must be settled before it runs, if it must.
    pub fn review_first(&self) -> Option<Occasion> {
        match &self.phase {
            Phase::Asking { question, .. } if self.is_open_offer() || question.action().has_whole_network() => {
                Some(Occasion::AskedCall)
            }
            Phase::Authorized(authorized) if authorized.action().has_whole_network() => Some(Occasion::GrantedCall),
            _ => None,
        }
    }

    /// What has become of the changes that were reviewed just before it.
    pub fn follows(&mut self, fate: &Fate) {
        self.notes.push(fate.to_string());
        if let Phase::Asking { approval: Some(approval), .. } = &mut self.phase
            && fate.status != ChangeStatus::Applied
        {
            approval.detail += "The model chose it before its changes were turned down, so it may expect them.\n";
        }
    }

    pub fn intent(&self) -> Option<&Intent> {
        if let Phase::Parsed(intent) = &self.phase { Some(intent) } else { None }
    }

    pub async fn judge(&mut self, run: &Run, scope: &Scope<'_>, rights: &Rights) -> Judgement {
        self.phase = match std::mem::replace(&mut self.phase, Phase::Settled) {
            Phase::Parsed(intent) => self.put_to_policy(intent, run, scope, rights).await.unwrap_or_else(Phase::Denied),
            other => other,
        };
        match &self.phase {
            Phase::Authorized(authorized) if authorized.granted => Judgement::Decided(Decision::Granted),
            Phase::Authorized(_) => Judgement::Decided(Decision::Allowed),
            Phase::Asking { question, .. } => Judgement::Open { always: question.always.clone() },
            _ => Judgement::Decided(Decision::Refused),
        }
    }

    /// What is bound to fail is refused here, so that the user is never asked about it.
    async fn put_to_policy(
        &mut self,
        intent: Intent,
        run: &Run,
        scope: &Scope<'_>,
        rights: &Rights,
    ) -> Result<Phase, Denial> {
        let staged = run.view.lock().await;
        let question = match block_in_place(|| decide(intent, scope, rights, &staged, self.can_offer))? {
            Verdict::Run(authorized) => {
                self.effects = authorized.effects.clone();
                return Ok(Phase::Authorized(authorized));
            }
            Verdict::Ask(question) => question,
        };
        self.effects = question.effects();
        if let Action::Job(action) = question.action() {
            let author = run.author(inherited(rights));
            for_model::check(&run.services.jobs, action, &author).await.map_err(Denial::doomed)?;
        }
        let (fingerprint, diff) =
            block_in_place(|| (tool::fingerprint(question.action()), tool::preview(question.action(), &staged)));
        let outside = question.paths.iter().map(|(path, effect)| match effect {
            Effect::ReadHidden => format!("hidden in your home: {path:?}\n"),
            _ => format!("outside the project: {path:?}\n"),
        });
        let outside: String = outside.collect();
        let warning = block_in_place(|| check_kept(question.action(), scope, &staged))?;
        check_in_sight(&outside, &self.summary, question.action())?;
        let approval = Approval {
            call: self.summary.clone(),
            effects: Effect::names(&self.effects),
            meaning: match question.action() {
                Action::Offer(_) => "run as you, outside the sandbox".into(),
                action if action.has_whole_network() && self.effects.contains(&Effect::Network) => {
                    format!("{}, and could send any host what it can read", meaning(&self.effects))
                }
                _ => meaning(&self.effects),
            },
            detail: outside + &warning + &diff.map_err(Denial::doomed)?,
            about: match question.action() {
                Action::Offer(offer) => About::Offer { why: offer.why.clone() },
                _ => About::Call,
            },
            is_for_check: self.is_check,
        };
        Ok(Phase::Asking { question: question.into(), approval: Some(approval), fingerprint })
    }

    pub async fn ask_user(&mut self, run: &Run) -> Input {
        let refused = Input::Judged(Judgement::Decided(Decision::Refused));
        let Phase::Asking { question, approval, fingerprint } = &mut self.phase else { return refused };
        let Some(approval) = approval.take() else { return refused };
        let is_offer = matches!(approval.about, About::Offer { .. });
        let Answer { mut permission, words, command, .. } = run.events.ask(approval).await;
        if is_offer && matches!(permission, Permission::Once | Permission::Always) {
            permission = Permission::Once;
            if let Some(edited) = command.filter(|command| *command != self.summary) {
                self.notes.push(format!("[The user changed the command, and ran: {edited}]"));
                self.summary = edited;
            }
        }
        if let Some(words) = words.filter(|_| matches!(permission, Permission::No)) {
            self.decline(&words);
            return Input::Answered(permission);
        }
        if matches!(permission, Permission::Once | Permission::Always)
            && block_in_place(|| tool::fingerprint(question.action())) != *fingerprint
        {
            let cause = "the file changed while the user was being asked";
            self.phase = Phase::Denied(Denial::new(format!("Not done: {cause}. Read it again."), cause));
            return refused;
        }
        Input::Answered(permission)
    }

    /// With the user's words, for the model.
    pub fn decline(&mut self, words: &str) {
        self.skip(format!("Not done. The user said: {words}"), "you said no");
    }

    /// For a call that is not to run, because of what has happened since the model made it.
    pub fn skip(&mut self, for_model: String, for_user: &str) {
        self.phase = Phase::Denied(Denial::new(for_model, for_user));
    }

    /// Its row in the audit log.
    pub fn record(
        &self,
        position: usize,
        decision: Decision,
        settled: &Result<Authorized, Denial>,
        run: &Run,
        gate: &Gate,
    ) -> Record {
        let entry = AuditEntry {
            run: run.id().into(),
            conversation: run.conversation.id.clone(),
            call_id: Some(audited(gate, &self.call.id)),
            tool: shorten(&self.call.name, MAX_NAME_CHARS),
            call: audited(gate, &self.summary),
            effects: Effect::names(&self.effects).join(","),
            decision: decision.to_string(),
            detail: match settled {
                Ok(_) => format!("arguments: {}", Payload(&self.call.arguments)),
                Err(denial) => audited(gate, &denial.for_user),
            },
        };
        log!(info, "tool.decided", %decision, arguments = %Payload(&self.call.arguments));
        Record::Decision { position: position as u32, entry, runs: settled.is_ok() }
    }

    /// It runs only if both the decision and the policy's verdict say so.
    pub fn settle(&mut self, decision: Decision, run: &Run) -> Result<Authorized, Denial> {
        let repeat_limit = run.settings.tools.repeat_limit;
        let meaning = if self.is_open_offer() { "run for real".into() } else { meaning(&self.effects) };
        let withheld = |why: &str, for_user: String| {
            let advice = "Do not try another way: tell the user what you wanted to do.";
            Err(Denial::new(format!("Refused: this would {meaning}, and {why}. {advice}"), for_user))
        };
        match (std::mem::replace(&mut self.phase, Phase::Settled), decision) {
            (Phase::Authorized(authorized), Decision::Allowed | Decision::Granted) => Ok(authorized),
            (Phase::Asking { question, .. }, Decision::Approved | Decision::ApprovedAlways) => {
                let authorized = question.approve();
                self.effects = authorized.effects.clone();
                Ok(authorized)
            }
            (Phase::Denied(denial), _) => Err(denial),
            (_, Decision::Repeated) => Err(Denial::new(
                format!(
                    "Not run: this repeats a call that you have made at least {repeat_limit} times. Use its result, or try something else."
                ),
                "repeated too often; see ASH_TOOL_REPEAT_LIMIT",
            )),
            (_, Decision::Declined) => withheld("the user said no", "you said no".into()),
            _ => withheld("the user is not there to approve that", unattended_advice(&self.effects, &meaning, run)),
        }
    }
}

pub fn audited(gate: &Gate, text: &str) -> String {
    shorten(&gate.masker.stored(text).text, MAX_AUDITED_CHARS)
}

/// What passes to a job or a sub-agent that a call starts.
pub fn inherited(rights: &Rights) -> Inherited {
    Inherited { tainted: rights.tainted, paths: rights.typed_paths().cloned().collect() }
}

fn decide(
    intent: Intent,
    scope: &Scope,
    rights: &Rights,
    staged: &view::View,
    can_offer: bool,
) -> Result<Verdict, Denial> {
    let changes_files = intent.changes_files(scope);
    let is_file = matches!(intent, Intent::File { .. });
    let is_command = matches!(intent, Intent::Commands(_) | Intent::Python { .. });
    let verdict = policy::decide(intent, scope, rights).map_err(|refusal| {
        let is_private = is_file && matches!(refusal, Refusal::Private(_)) && scope.has_view;
        let alternative = match (is_command || is_private) && policy::shell_would_work(&refusal, scope) {
            true => Alternative::Shell,
            false if can_offer => Alternative::Offer,
            false => Alternative::None,
        };
        Denial::new(refusal.for_model(alternative), refusal.for_user())
    })?;
    if changes_files {
        let output_max = scope.settings.tools.output_max;
        tool::check_damage(verdict.action(), staged, output_max)
            .map_err(|damage| Denial::new(damage.for_model(), damage))?;
    }
    Ok(verdict)
}

/// Refuses an offer that needs a write which is not kept. Returns a warning for the user if it may need one.
fn check_kept(action: &Action, scope: &Scope, staged: &view::View) -> Result<String, Denial> {
    let inputs = if let Action::Offer(offer) = action { offer.inputs(scope) } else { return Ok(String::new()) };
    let Some((path, input)) = staged.dropped_among(&inputs) else { return Ok(String::new()) };
    let name = files::names(&[path.strip_prefix(&scope.project).unwrap_or(&path).into()]);
    if input.is_certain {
        let refusal = Refusal::NotKept(name);
        return Err(Denial::new(refusal.for_model(Alternative::None), refusal.for_user()));
    }
    Ok(format!("Unless it makes {} anew, it will not get the model's version.\n", screen::clip(&name, 24)))
}

/// Refuses a question if what a yes would cover cannot be on a small screen with it.
fn check_in_sight(paths: &str, call: &str, action: &Action) -> Result<(), Denial> {
    const MAX_ROWS: usize = screen::ROWS - 10;
    // Each row has a bar before it.
    let rows = |text: &str| screen::rows(text, screen::COLUMNS - 2);
    let path_rows = rows(paths);
    let (cause, advice) = if path_rows > MAX_ROWS {
        ("it names more paths than the user can see at once", "Name fewer in each call")
    } else if action.has_whole_network() && path_rows + rows(&screen::without_padding(&reveal_line(call))) > MAX_ROWS {
        ("it would get the network, and is longer than the user can see at once", "Use a shorter command, or run_shell")
    } else {
        return Ok(());
    };
    Err(Denial::new(format!("Refused: {cause}. {advice}."), cause))
}

fn meaning(effects: &Effects) -> String {
    effects.iter().map(|effect| effect.meaning()).collect::<Vec<_>>().join(" and ")
}

fn unattended_advice(effects: &Effects, meaning: &str, run: &Run) -> String {
    let remedy = if effects.contains(&Effect::Unconfined) {
        "see sandbox.mode".into()
    } else if effects.contains(&Effect::ReadHidden) {
        "to allow it, list it in sandbox.read".into()
    } else {
        format!("to allow it: {}", run.how_to_grant(effects))
    };
    format!("it would {meaning}, and there is no terminal to ask on; {remedy}")
}
