//! Proves a turn's changes with the user's own command, before they are real.
//!
//! The verdict is ash's: it comes from the command's exit status, in a view that the model has never been in.

mod trial;

use ash_shared::{screen, terminal_text::reveal_line};
use tokio::task::block_in_place;

use self::trial::Subject;
use super::{Check, Event, activity::last_lines, parts::Parts, run::Run};
use crate::{
    changes::{Survey, UNFINISHED, review},
    config::{Access, Settings},
    domain::{CheckResult, CheckVerdict, Step, ViewKind, readable},
    failure::Failure,
    paths::RealDisk,
    policy,
    tool::{self, Outcome},
    untrusted::{Gate, Origin},
};

const MAX_ATTEMPTS: u32 = 3;
/// Of the output of a check that has failed for good.
const SHOWN_LINES: usize = 8;
const SHOWN_COLUMNS: usize = 110;
const ORIGIN: Origin = Origin::Tool("check");
const WHERE_IT_RAN: &str = "It ran on only what would be applied, with an empty /tmp, and what it wrote is dropped.";

pub enum Checked {
    Verdict(CheckVerdict),
    /// With what the model is told.
    TryAgain(String),
}

pub struct Checker {
    check: Check,
    /// With any secret masked.
    shown: String,
    /// Since the last verdict.
    attempts: u32,
    /// How it went on the real files, before the turn changed any.
    before: Option<CheckResult>,
    /// On the last change set, or else on the real files.
    verdict: Option<CheckVerdict>,
    is_of_a_set: bool,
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
    pub fn of(run: &Run) -> Option<Self> {
        let (check, shown) = run.options.check.clone().zip(run.purpose.check.clone())?;
        Some(Self { check, shown, attempts: 0, before: None, verdict: None, is_of_a_set: false })
    }

    pub fn is_rerun(&self) -> bool {
        self.check.is_rerun
    }

    /// Runs a command that has failed in the user's shell, and adds what it does to the question.
    pub async fn rerun(&mut self, turn: &mut Parts<'_, '_>) -> Result<(), Failure> {
        let run = turn.calls.run;
        let outcome = trial::run(turn, &self.check, &self.shown, Subject::RealFiles, "a rerun of").await;
        if run.events.is_abandoned() {
            return Err(Failure::Interrupted);
        }
        let result = result(&outcome, turn.gate);
        let (for_user, for_model) = match &result {
            CheckResult::Passed => ("it succeeds there".into(), "There it succeeded".into()),
            CheckResult::Failed(detail) => (detail.clone(), "There it failed".into()),
            CheckResult::Unknown(why) => (format!("not done: {why}"), format!("That was not done ({why})")),
        };
        run.events.notice(format!("ran it again in a private copy ({for_user})")).await;
        let output = admit(turn, &outcome).await;
        let text = format!(
            "[ash ran that command again, in the same sandbox as your shell, and dropped what it wrote. {for_model}. If \
             you change files, it must then pass.]\n{output}"
        );
        turn.recorder.step(Step::Rerun { text });
        self.before = Some(result);
        Ok(())
    }

    pub async fn check_changes(&mut self, turn: &mut Parts<'_, '_>, survey: &Survey) -> Checked {
        let outcome = trial::run(turn, &self.check, &self.shown, Subject::Changes(survey), "the check:").await;
        let result = result(&outcome, turn.gate);
        if self.before.is_none() && !matches!(result, CheckResult::Unknown(_)) {
            let before =
                trial::run(turn, &self.check, &self.shown, Subject::RealFiles, "the check, before the change:").await;
            self.before = Some(self::result(&before, turn.gate));
        }
        let left_out = review::remarks(survey);
        let checked = self.conclude(turn, &outcome, result, self.passed_before(), &left_out).await;
        self.is_of_a_set = matches!(checked, Checked::Verdict(_));
        checked
    }

    /// For an answer that has left nothing to review. Returns what the model is told, if it is to try again.
    pub async fn check_unchanged(&mut self, turn: &mut Parts<'_, '_>) -> Option<String> {
        if self.is_of_a_set || self.is_rerun() {
            return None;
        }
        let outcome = trial::run(turn, &self.check, &self.shown, Subject::RealFiles, "the check:").await;
        let result = result(&outcome, turn.gate);
        self.before.get_or_insert_with(|| result.clone());
        match self.conclude(turn, &outcome, result, None, &[]).await {
            Checked::TryAgain(failure) => Some(failure),
            Checked::Verdict(verdict) => {
                turn.calls.run.events.notice(format!("Nothing was changed. {verdict}")).await;
                None
            }
        }
    }

    /// For changes that it cannot be run on.
    pub async fn give_up(&mut self, run: &Run, why: &str) -> Checked {
        self.is_of_a_set = true;
        self.announce(run, CheckVerdict::unknown(&self.shown, why)).await
    }

    /// For changes that the model goes on with, after their verdict.
    pub fn withdraw(&mut self) {
        self.verdict = None;
        self.is_of_a_set = false;
    }

    pub fn failure(&self) -> Option<Failure> {
        let verdict = self.verdict.as_ref().filter(|verdict| !verdict.has_passed())?;
        Some(Failure::Check(screen::clip(&reveal_line(&verdict.command), SHOWN_COLUMNS)))
    }

    /// For a turn that has ended before its last changes were checked.
    pub fn missing_verdict(&self, has_finished: bool) -> Option<CheckVerdict> {
        let is_missing = if has_finished { self.verdict.is_none() } else { self.failure().is_none() };
        (is_missing && !(self.is_rerun() && has_finished)).then(|| CheckVerdict::unknown(&self.shown, UNFINISHED))
    }

    fn passed_before(&self) -> Option<bool> {
        match self.before.as_ref()? {
            CheckResult::Passed => Some(true),
            CheckResult::Failed(_) => Some(false),
            CheckResult::Unknown(_) => None,
        }
    }

    /// `left_out` are the review's remarks, which may be why it fails here and not in the model's own view.
    async fn conclude(
        &mut self,
        turn: &mut Parts<'_, '_>,
        outcome: &Outcome,
        result: CheckResult,
        passed_before: Option<bool>,
        left_out: &[String],
    ) -> Checked {
        let run = turn.calls.run;
        self.attempts += 1;
        let attempts = self.attempts;
        match &result {
            CheckResult::Failed(detail) if attempts < MAX_ATTEMPTS && !run.events.is_abandoned() => {
                let notice = format!(
                    "the check failed ({detail}); back to the model for attempt {} of {MAX_ATTEMPTS}",
                    attempts + 1
                );
                run.events.notice(notice).await;
                let before = match passed_before {
                    Some(true) => " It passed before your changes.",
                    Some(false) => " It also failed before your changes.",
                    None => "",
                };
                let remarks = if left_out.is_empty() {
                    String::new()
                } else {
                    turn.gate.admit(ORIGIN, &left_out.join("\n")) + "\n"
                };
                let output = admit(turn, outcome).await;
                return Checked::TryAgain(format!(
                    "[ash: the user's check failed, at attempt {attempts} of {MAX_ATTEMPTS}: {}\n{WHERE_IT_RAN}{before} Mend the \
                     cause, and answer again.]\n{remarks}{output}",
                    self.shown
                ));
            }
            CheckResult::Failed(_) => show_output(run, turn.gate, outcome).await,
            // It names the hosts that it has reached, and the stand-ins that it has read.
            CheckResult::Passed if outcome.detail != "ok" => {
                run.events.notice(format!("the check: {}", turn.gate.masker.stored(&outcome.detail).text)).await;
            }
            CheckResult::Passed | CheckResult::Unknown(_) => {}
        }
        self.announce(run, CheckVerdict { command: self.shown.clone(), result, attempts, passed_before }).await
    }

    async fn announce(&mut self, run: &Run, verdict: CheckVerdict) -> Checked {
        self.attempts = 0;
        self.verdict = Some(verdict.clone());
        run.events.send(Event::Check(verdict.clone().into())).await;
        Checked::Verdict(verdict)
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
async fn show_output(run: &Run, gate: &Gate, outcome: &Outcome) {
    let printed = block_in_place(|| outcome.printed(|text| gate.masker.all(readable(text)).text));
    let quoted = |line: &String| format!("\n│ {}", screen::clip(line, SHOWN_COLUMNS));
    let lines: String = last_lines(&printed, SHOWN_LINES).iter().map(quoted).collect();
    if !lines.is_empty() {
        run.events.notice(format!("the check's last lines:{lines}")).await;
    }
}
