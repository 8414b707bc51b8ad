//! Proves a turn's changes with the user's own command, before they are real.
//!
//! The verdict is ash's: it comes from the command's exit status, in a view that the model has never been in.

mod trial;

use ash_shared::{screen, terminal_text::reveal_line};
use tokio::task::block_in_place;

use self::trial::{Subject, Trials};
use super::{Check, Event, activity::last_lines, parts::Parts, run::Run};
use crate::{
    changes::{Survey, review},
    config::{Access, Settings},
    domain::{CheckResult, CheckVerdict, Step, UNFINISHED, ViewKind, readable},
    failure::Failure,
    paths::RealDisk,
    policy,
    tool::{self, Outcome},
    untrusted::{Gate, Origin},
};

const MAX_ATTEMPTS: u32 = 3;
/// Of a failure's output, for the user.
const LINES_MEANWHILE: usize = 3;
const LINES_AT_THE_END: usize = 8;
const SHOWN_COLUMNS: usize = 110;
const ORIGIN: Origin = Origin::Tool(trial::NAME);
const WHERE_IT_RAN: &str = "It ran on only what would be applied, with an empty /tmp, and what it wrote is dropped.";

pub enum AfterCheck {
    Verdict(CheckVerdict),
    /// With what the model is told.
    TryAgain(String),
}

pub struct Checker {
    trials: Trials,
    /// Since the last verdict.
    attempts: u32,
    /// How it went on the real files, before the turn changed any.
    before: Option<CheckResult>,
    /// `None` while the work as it stands has had none.
    verdict: Option<CheckVerdict>,
    /// Whether changes have been applied in the middle of the turn.
    has_applied: bool,
}

/// For the system prompt.
pub fn task(command: &str) -> String {
    format!(
        "When you have answered, ash runs the user's check on your changes. Make it pass without weakening it: {command}"
    )
}

/// `view` is the kind that the turn has, or why it has none.
pub fn can_run(command: &str, settings: &Settings, view: &Result<ViewKind, String>) -> Result<(), String> {
    if !tool::is_shell_command(command) {
        return Err("the command is empty, holds a NUL or is over 100000 bytes".into());
    }
    view.as_ref().map_err(String::clone)?;
    if settings.tools.access == Access::ReadOnly {
        return Err("this run can only read".into());
    }
    // It would run what the model has written.
    let has_shell = policy::shell(settings, true, &RealDisk).is_some();
    if has_shell { Ok(()) } else { Err("strict mode or your allow or deny list rules out a shell".into()) }
}

impl Checker {
    pub fn new(check: Check, gate: &Gate) -> Self {
        let shown = block_in_place(|| gate.masker.stored(&check.command).text);
        Self { trials: Trials { check, shown }, attempts: 0, before: None, verdict: None, has_applied: false }
    }

    pub fn is_rerun(&self) -> bool {
        self.trials.check.is_rerun()
    }

    /// Runs a command that has failed in the user's shell, and adds what it does to the question. Returns whether it has
    /// failed in the same way, without which it can prove no repair.
    pub async fn rerun(&mut self, turn: &mut Parts<'_, '_>) -> bool {
        let events = &turn.calls.run.events;
        let skipping = if events.is_watched() { "; Esc skips that" } else { "" };
        events.notice(format!("running it again in a private copy, for its output{skipping}")).await;
        let outcome = self.trials.run(turn, Subject::RealFiles, "your command again:").await;
        let result = result(&outcome, turn.gate);
        let is_the_same = outcome.failed && outcome.status == self.trials.check.failed_with;
        let sequel = if is_the_same {
            "It failed in the same way. If you change files, it must then pass."
        } else {
            let how =
                if let CheckResult::Failed(how) | CheckResult::Unknown(how) = &result { how } else { "it succeeds" };
            if !events.is_abandoned() {
                events.notice(format!("it goes otherwise there ({how}), so ash cannot check a repair with it")).await;
            }
            "It went otherwise there, without the user's aliases, variables, secrets and running programs."
        };
        let output = admit(turn, &outcome).await;
        let text =
            format!("[ash ran that command again in your sandbox, and dropped what it wrote. {sequel}]\n{output}");
        turn.recorder.step(Step::Rerun { text });
        self.before = Some(result);
        is_the_same
    }

    pub async fn check_changes(&mut self, turn: &mut Parts<'_, '_>, survey: &Survey) -> AfterCheck {
        let events = &turn.calls.run.events;
        let outcome = self.trials.run(turn, Subject::Changes(survey), "the check:").await;
        if self.before.is_none() && outcome.has_run {
            let before = self.trials.run(turn, Subject::RealFiles, "the check, before the change:").await;
            let before = self.before.insert(result(&before, turn.gate));
            if let CheckResult::Unknown(why) = before {
                events.notice(format!("it is not known how the check went before the change ({why})")).await;
            }
        }
        self.conclude(turn, &outcome, self.passed_before(), Some(survey)).await
    }

    /// For an answer that has left nothing to review. Returns what the model is told, if it is to try again.
    pub async fn check_real_files(&mut self, turn: &mut Parts<'_, '_>) -> Option<String> {
        if self.verdict.is_some() || (self.is_rerun() && !self.has_applied) {
            return None;
        }
        let outcome = self.trials.run(turn, Subject::RealFiles, "the check:").await;
        self.before.get_or_insert_with(|| result(&outcome, turn.gate));
        let passed_before = self.passed_before().filter(|_| self.has_applied);
        match self.conclude(turn, &outcome, passed_before, None).await {
            AfterCheck::TryAgain(failure) => Some(failure),
            AfterCheck::Verdict(verdict) => {
                let subject = if self.has_applied { "On your files as they are now:" } else { "Nothing was changed." };
                turn.calls.run.events.notice(format!("{subject} {verdict}")).await;
                None
            }
        }
    }

    /// For changes that it cannot be run on.
    pub async fn give_up(&mut self, run: &Run, why: &str) -> AfterCheck {
        self.announce(run, CheckVerdict::unknown(&self.trials.shown, why)).await
    }

    /// For work that the model goes on with, after its verdict.
    pub fn withdraw(&mut self) {
        self.verdict = None;
    }

    /// For changes that are applied before a command which may change them again.
    pub fn changes_are_real(&mut self) {
        self.verdict = None;
        self.has_applied = true;
    }

    pub fn failure(&self) -> Option<Failure> {
        let verdict = self.verdict.as_ref().filter(|verdict| !verdict.has_passed())?;
        Some(Failure::Check(screen::clip(&reveal_line(&verdict.command), SHOWN_COLUMNS)))
    }

    /// What takes the place of a verdict that has passed, or of none, if the turn does not finish.
    pub fn unfinished(&self) -> Option<CheckVerdict> {
        self.failure().is_none().then(|| CheckVerdict::unknown(&self.trials.shown, UNFINISHED))
    }

    fn passed_before(&self) -> Option<bool> {
        match self.before.as_ref()? {
            CheckResult::Passed => Some(true),
            CheckResult::Failed(_) => Some(false),
            CheckResult::Unknown(_) => None,
        }
    }

    /// `survey` is of the changes that it ran on, if any.
    async fn conclude(
        &mut self,
        turn: &mut Parts<'_, '_>,
        outcome: &Outcome,
        passed_before: Option<bool>,
        survey: Option<&Survey>,
    ) -> AfterCheck {
        let run = turn.calls.run;
        let result = result(outcome, turn.gate);
        self.attempts += 1;
        let attempts = self.attempts;
        match &result {
            CheckResult::Failed(detail) if attempts < MAX_ATTEMPTS && !run.events.is_abandoned() => {
                let notice = format!(
                    "the check failed ({detail}); back to the model for attempt {} of {MAX_ATTEMPTS}",
                    attempts + 1
                );
                show_output(run, turn.gate, outcome, LINES_MEANWHILE).await;
                run.events.notice(notice).await;
                return AfterCheck::TryAgain(self.tell_failure(turn, outcome, passed_before, survey).await);
            }
            CheckResult::Failed(_) => show_output(run, turn.gate, outcome, LINES_AT_THE_END).await,
            // It names the hosts that it has reached, and the stand-ins that it has read.
            CheckResult::Passed if outcome.detail != "ok" => {
                run.events.notice(format!("the check: {}", turn.gate.masker.stored(&outcome.detail).text)).await;
            }
            CheckResult::Passed | CheckResult::Unknown(_) => {}
        }
        self.announce(run, CheckVerdict { command: self.trials.shown.clone(), result, attempts, passed_before }).await
    }

    /// What the model is told before its next attempt.
    async fn tell_failure(
        &self,
        turn: &mut Parts<'_, '_>,
        outcome: &Outcome,
        passed_before: Option<bool>,
        survey: Option<&Survey>,
    ) -> String {
        let before = match passed_before {
            Some(true) => " It passed before your changes.",
            Some(false) => " It also failed before your changes.",
            None => "",
        };
        // What the review leaves out may be why it fails here, and not in the model's own view.
        let left_out = survey.map(review::remarks).unwrap_or_default();
        let remarks =
            if left_out.is_empty() { String::new() } else { turn.gate.admit(ORIGIN, &left_out.join("\n")) + "\n" };
        let output = admit(turn, outcome).await;
        format!(
            "[ash: the user's check failed, at attempt {} of {MAX_ATTEMPTS}: {}\n{WHERE_IT_RAN}{before} Mend the cause, and \
             answer again.]\n{remarks}{output}",
            self.attempts, self.trials.shown
        )
    }

    async fn announce(&mut self, run: &Run, verdict: CheckVerdict) -> AfterCheck {
        self.attempts = 0;
        self.verdict = Some(verdict.clone());
        run.events.send(Event::Check(verdict.clone().into())).await;
        AfterCheck::Verdict(verdict)
    }
}

fn result(outcome: &Outcome, gate: &Gate) -> CheckResult {
    let detail = || gate.masker.stored(&outcome.detail).text;
    match (outcome.has_run, outcome.failed) {
        (true, false) => CheckResult::Passed,
        (true, true) => CheckResult::Failed(detail()),
        (false, _) => CheckResult::Unknown(detail()),
    }
}

/// The output as the model may have it.
async fn admit(turn: &mut Parts<'_, '_>, outcome: &Outcome) -> String {
    let run = turn.calls.run;
    let keep = |whole: &str| turn.calls.kept.keep(&run.scratch(), whole);
    let (text, _) = block_in_place(|| turn.gate.admit_outcome(ORIGIN, outcome, keep));
    for notice in turn.gate.take_notices() {
        run.events.notice(notice).await;
    }
    text
}

/// Each line is behind a bar, so that none can pass for ash's own.
async fn show_output(run: &Run, gate: &Gate, outcome: &Outcome, count: usize) {
    let printed = block_in_place(|| outcome.printed(|text| gate.masker.all(readable(text)).text));
    for line in last_lines(&printed, count) {
        run.events.notice(format!("│ {}", screen::clip(&line, SHOWN_COLUMNS))).await;
    }
}
