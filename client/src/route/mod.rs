//! Decides whether a line typed at a shell's prompt is a question. In doubt, it is the shell's.

mod vocabulary;
mod words;

pub use vocabulary::{AMBIGUOUS, REPLY_OPENERS};
use vocabulary::{
    BUILTINS, PROGRAMS, QUESTION_OPENERS, STRONG_GRAMMAR, VERBS, VERBS_OF_ASKING, WEAK_GRAMMAR, WRAPPERS, has,
};
use words::{Token, tokens};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Ask,
    Shell,
}

/// What the shell knows of a line's first word.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum First {
    Command,
    Missing,
}

/// When a line was typed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Ordinary,
    AfterAnswer,
}

pub fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

pub fn is_builtin(name: &str) -> bool {
    has(BUILTINS, name)
}

/// Whether a line that the shell ran, and that failed, reads as a sentence.
pub fn classify_failed(line: &str) -> Verdict {
    let grammar: usize = tokens(line).iter().skip(1).map(weight).sum();
    if grammar >= 3 { Verdict::Ask } else { classify(line, First::Missing, Moment::Ordinary) }
}

pub fn classify(line: &str, first: First, moment: Moment) -> Verdict {
    let may_reply = first == First::Missing || REPLY_OPENERS.contains(&first_word(line));
    if moment == Moment::AfterAnswer && may_reply && vocabulary::is_reply(line) {
        return Verdict::Ask;
    }
    let name = first_word(line);
    let ambiguous = AMBIGUOUS.contains(&name);
    if (first == First::Command && !ambiguous) || line.trim().contains('\n') || line.trim_end().ends_with('\\') {
        return Verdict::Shell;
    }
    let tokens = tokens(line);
    // An assignment, a path and a subshell all begin with something other than a word.
    let [Token::Word(opener), rest @ ..] = &tokens[..] else { return Verdict::Shell };
    let sentence = Sentence::new(line, opener, rest);
    let asks = match first {
        First::Command => sentence.outweighs_a_command(),
        First::Missing if is_builtin(name) && !ambiguous => false,
        First::Missing => sentence.is_request(ambiguous),
    };
    if asks { Verdict::Ask } else { Verdict::Shell }
}

/// The evidence that a line is English.
struct Sentence<'a> {
    opener: &'a str,
    /// What follows the opener, up to the first flag or operator: later words may be any program's free text.
    body: &'a [Token],
    has_flag_or_operator: bool,
    capitalised: bool,
    question_mark: bool,
    /// Two for each strong word of grammar and for a question mark, one for each weak word.
    grammar: usize,
}

impl<'a> Sentence<'a> {
    fn new(line: &str, opener: &'a str, rest: &'a [Token]) -> Self {
        let body = rest.split(|token| matches!(token, Token::Flag | Token::Operator)).next().unwrap_or_default();
        let has_flag_or_operator = body.len() < rest.len();
        // After anything but a word, `?` is more likely a glob or `$?`.
        let question_mark =
            !has_flag_or_operator && line.trim_end().ends_with('?') && matches!(body.last(), Some(Token::Word(_)));
        let name = first_word(line);
        Self {
            opener,
            body,
            has_flag_or_operator,
            capitalised: name.starts_with(char::is_uppercase) && !name.chars().skip(1).any(char::is_uppercase),
            question_mark,
            grammar: body.iter().map(weight).sum::<usize>() + 2 * usize::from(question_mark),
        }
    }

    fn is_who_am_i(&self) -> bool {
        self.opener == "who" && matches!(self.body, [Token::Word(am), _] if am == "am") && !self.question_mark
    }

    /// The line would run, so taking it needs the most evidence.
    fn outweighs_a_command(&self) -> bool {
        let [second @ Token::Word(word), third, ..] = self.body else { return false };
        if has(QUESTION_OPENERS, self.opener) && has("is are does", word) {
            return true;
        }
        if self.has_flag_or_operator || self.is_who_am_i() || (has(WRAPPERS, self.opener) && weight(second) == 0) {
            return false;
        }
        // `test this = that` compares, and `set x this is text` assigns.
        if (self.opener == "test" && *third == Token::Other) || (is_letter(second) && weight(second) == 0) {
            return false;
        }
        // `read a b i` and `test a = a` hold letters, not grammar.
        let letters = self.body.iter().skip(1).filter(|token| is_letter(token)).map(weight).sum::<usize>();
        let grammar = self.grammar - letters;
        let article = word == "a" && self.body[1..].iter().all(|token| *token != Token::Other && !is_letter(token));
        match self.body.len() {
            // `diff this that` may name two files.
            2 => self.question_mark || (weight(second) == 2 && weight(third) < 2),
            _ => grammar >= 2 || article,
        }
    }

    /// The first word is no command here, but may be a typo or a program that is not installed.
    fn is_request(&self, is_command_elsewhere: bool) -> bool {
        let Some(second) = self.body.first() else { return false };
        let length = self.body.len();
        if has(QUESTION_OPENERS, self.opener) {
            return !self.is_who_am_i()
                && (self.grammar >= 1 || length >= 2)
                && (!is_command_elsewhere || !self.body.iter().all(is_letter));
        }
        if is_command_elsewhere {
            return self.outweighs_a_command() || (*second == Token::Other && self.grammar >= 3);
        }
        if is_verb(self.opener) {
            let only_words = !self.has_flag_or_operator && !self.body.contains(&Token::Other);
            // `go` and `run` take subcommands and script names.
            let takes_names = has("go run", self.opener) && !self.capitalised;
            return self.grammar >= 2
                || has(VERBS_OF_ASKING, self.opener)
                || (!takes_names && length >= 2 && (self.grammar >= 1 || self.capitalised || only_words));
        }
        if has(PROGRAMS, self.opener) || (resembles_a_program(self.opener) && !self.question_mark) {
            return false;
        }
        if self.capitalised {
            return length >= 2 && self.grammar >= 2;
        }
        matches!(second, Token::Word(_)) && length >= 2 && (self.grammar >= 4 || self.question_mark)
    }
}

fn weight(token: &Token) -> usize {
    match token {
        Token::Word(word) if has(STRONG_GRAMMAR, word) => 2,
        Token::Word(word) if has(WEAK_GRAMMAR, word) => 1,
        _ => 0,
    }
}

fn is_letter(token: &Token) -> bool {
    matches!(token, Token::Word(word) if word.len() == 1)
}

fn is_verb(word: &str) -> bool {
    has(VERBS, word) || word.strip_suffix('s').is_some_and(|stem| has(VERBS, stem))
}

fn resembles_a_program(word: &str) -> bool {
    word.len() < 16 && PROGRAMS.split(' ').any(|program| strsim::osa_distance(word, program) <= 1)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    const LINE: &str = r#"(what |find |Show |ls )?(the |is |a |[ '"`’|&;?#\\\n-]|\PC){0,24}"#;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_line_panics_and_only_ambiguous_commands_are_taken(line in LINE) {
            classify(&line, First::Missing, Moment::Ordinary);
            let verdict = classify(&line, First::Command, Moment::Ordinary);
            prop_assert!(verdict == Verdict::Shell || AMBIGUOUS.contains(&first_word(&line)));
        }
    }
}
