//! Whether a question speaks of the command that failed.

use super::Failed;

/// Right after a failure, a question with one of these is about it. A short one is, even later.
const LOOKING_BACK: [&str; 8] = [
    " that fail",
    " this fail",
    " did it fail",
    " went wrong ",
    " that error ",
    " this error ",
    " last error ",
    " command fail",
];
/// Right after a failure, a short question with one of these is about it too. A space marks the edge of a word.
const ABOUT_FAILURE: [&str; 32] = [
    " fail",
    " error",
    " wrong ",
    " broke",
    " crash",
    " happened ",
    " problem ",
    " t work",
    " not work",
    " it work ",
    " that work ",
    " fix this ",
    " that mean ",
    " it mean ",
    " this mean ",
    " fehl",
    " geht das nicht ",
    " erreur",
    " échou",
    " marche pas ",
    " no funciona ",
    " erro ",
    " falh",
    " falló ",
    " ошибк",
    " не работает ",
    "失败",
    "错",
    "不行",
    "失敗",
    "エラー",
    "오류",
];
/// So is a short one that ends like this.
const POINTING_BACK: [&str; 6] = [" it ", " that ", " why ", " why not ", " what now ", " how come "];
const SHORT_WORDS: usize = 6;
const SHORT_CHARS: usize = 40;

impl Failed {
    /// A command line may hold what the user would never send, so it goes only with words that speak of it.
    pub fn is_meant_by(&self, question: &str) -> bool {
        let lowered = question.to_lowercase();
        let words = Vec::from_iter(lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()));
        let text = format!(" {} ", words.join(" "));
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let is_short = question.split_whitespace().count() <= SHORT_WORDS && question.chars().count() <= SHORT_CHARS;
        let hints_at_it = has(&ABOUT_FAILURE) || POINTING_BACK.iter().any(|ending| text.ends_with(ending));
        let speaks_of_it = match (self.is_previous, is_short) {
            (true, true) => has(&LOOKING_BACK) || hints_at_it,
            (false, false) => false,
            _ => has(&LOOKING_BACK),
        };
        // A question that went to the shell by mistake is asked again in the same words.
        speaks_of_it && question.trim() != self.command.trim()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_goes_only_with_words_about_it() {
        let failed =
            |is_previous| Failed { sign: "", command: "x".into(), status: "1".into(), folder: "/".into(), is_previous };
        for question in [
            "Why?",
            "why didn't that work",
            "what does this mean?",
            "how do I install it",
            "fix it",
            "can you tell me why that failed just now?",
            "为什么失败了",
        ] {
            assert!(failed(true).is_meant_by(question) && !failed(false).is_meant_by(question), "{question}");
        }
        for question in ["why did that fail?", "so what went wrong"] {
            assert!(failed(false).is_meant_by(question), "{question}");
        }
        for question in [
            "why is the sky blue?",
            "what is a monad and how do I use it",
            "how does error handling work in rust",
            "list my interfaces at work",
            "fix the typo in README",
            "show the workflow",
        ] {
            assert!(!failed(true).is_meant_by(question), "{question}");
        }
    }
}
