//! ash's own verdict on a turn's changes, from the user's check. The serialised form is what a change set holds.

use std::fmt;

use ash_shared::{screen, terminal_text::reveal_line};
use serde::{Deserialize, Serialize};

const COMMAND_COLUMNS: usize = 100;
const DETAIL_COLUMNS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckVerdict {
    /// With any secret masked.
    pub command: String,
    pub result: CheckResult,
    /// How often it was run for this verdict.
    pub attempts: u32,
    /// `None` if that is not known, or nothing was changed.
    pub passed_before: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckResult {
    Passed,
    /// With how it ended.
    Failed(String),
    /// It has not run to its end, for this reason.
    Unknown(String),
}

impl CheckVerdict {
    pub fn unknown(command: &str, why: &str) -> Self {
        Self { command: command.into(), result: CheckResult::Unknown(why.into()), attempts: 0, passed_before: None }
    }

    pub fn has_passed(&self) -> bool {
        self.result == CheckResult::Passed
    }

    pub fn detail(&self) -> &str {
        match &self.result {
            CheckResult::Passed => "",
            CheckResult::Failed(detail) | CheckResult::Unknown(detail) => detail,
        }
    }
}

/// One line that is safe for a terminal. The command comes last, so that no length of it hides the rest.
impl fmt::Display for CheckVerdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let detail = screen::clip(&reveal_line(self.detail()), DETAIL_COLUMNS);
        let result = match (&self.result, self.attempts) {
            (CheckResult::Passed, ..=1) => "passed".into(),
            (CheckResult::Passed, attempt) => format!("passed at attempt {attempt}"),
            (CheckResult::Failed(_), ..=1) => format!("FAILED ({detail})"),
            (CheckResult::Failed(_), attempts) => format!("FAILED {attempts} times ({detail})"),
            (CheckResult::Unknown(_), _) => format!("NOT DONE ({detail})"),
        };
        let before = match (self.passed_before, &self.result) {
            (None, _) => "",
            (Some(true), CheckResult::Passed) => "; it also passed before the change",
            (Some(false), CheckResult::Failed(_)) => "; it also failed before the change",
            (Some(true), _) => "; it passed before the change",
            (Some(false), _) => "; it failed before the change",
        };
        write!(formatter, "Check {result}{before}: {}", screen::clip(&reveal_line(&self.command), COMMAND_COLUMNS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_says_how_the_check_went_after_the_change_and_before_it() {
        let failed = || CheckResult::Failed("exit 2".into());
        for (result, attempts, passed_before, expected) in [
            (CheckResult::Passed, 1, None, "Check passed: make\\ntest"),
            (CheckResult::Passed, 1, Some(true), "Check passed; it also passed before the change: make\\ntest"),
            (
                CheckResult::Passed,
                2,
                Some(false),
                "Check passed at attempt 2; it failed before the change: make\\ntest",
            ),
            (failed(), 3, Some(true), "Check FAILED 3 times (exit 2); it passed before the change: make\\ntest"),
            (failed(), 1, Some(false), "Check FAILED (exit 2); it also failed before the change: make\\ntest"),
            (CheckResult::Unknown("stopped".into()), 1, None, "Check NOT DONE (stopped): make\\ntest"),
        ] {
            let verdict = CheckVerdict { command: "make\ntest".into(), result, attempts, passed_before };
            assert_eq!(verdict.to_string(), expected);
        }
    }
}
