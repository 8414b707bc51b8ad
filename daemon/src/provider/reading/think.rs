//! Sets the reasoning at the start of a reply apart from the answer, in text that arrives in pieces.

use super::{
    piece::{MAX_HELD_BYTES, Piece},
    unopened::{CLOSING_TAGS, FIRST_WORDS, Unopened, ends_reasoning},
};

const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];
/// Blank text is held back, as a block may follow it, but not for ever.
const MAX_BLANK: usize = 4096;
/// A reply that speaks of the closing tag so often has no reasoning, and each takes a look at all the text before it.
const MAX_MENTIONS: usize = 16;

#[derive(Default)]
pub struct Splitter {
    state: State,
    unopened: Unopened,
    /// How much of the text has been dealt with.
    taken: usize,
    mentions: usize,
    has_closed_unopened: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Start,
    /// Until this tag.
    Thinking(&'static str),
    /// For a closing tag. Nothing has been passed on as text.
    Waiting,
    /// The same, while the text is passed on.
    Watching,
    AfterBlock,
    Answering,
}

enum Search {
    /// Where the text goes on after the tag.
    Closed(usize),
    /// How far the text is certain to have none.
    OpenUpTo(usize),
}

impl Splitter {
    pub fn new(unopened: Unopened) -> Self {
        Self { unopened, ..Self::default() }
    }

    /// For a server that has set some reasoning apart itself. Any closing tag is then the answer's.
    pub fn stop_expecting(&mut self) {
        self.unopened = Unopened::Never;
    }

    pub fn is_waiting(&self) -> bool {
        self.state == State::Waiting
    }

    pub fn has_closed_unopened(&self) -> bool {
        self.has_closed_unopened
    }

    /// `text` is all that has arrived, and `is_whole` whether that is all.
    pub fn next<'a>(&mut self, text: &'a str, is_whole: bool) -> Option<Piece<'a>> {
        loop {
            match self.state {
                State::Answering => return self.take(text, text.len()).map(Piece::Text),
                State::Start | State::AfterBlock => self.state = self.begin(text, is_whole)?,
                State::Thinking(closing) => match text[self.taken..].find(closing) {
                    Some(0) => {
                        self.taken += closing.len();
                        self.state = State::AfterBlock;
                    }
                    Some(length) => return self.take(text, self.taken + length).map(Piece::Reasoning),
                    None => return self.take(text, self.before_part_of_a_tag(text)).map(Piece::Reasoning),
                },
                State::Waiting | State::Watching => match self.search(text, is_whole) {
                    Search::Closed(end) => {
                        self.has_closed_unopened = true;
                        self.taken = end;
                        self.state = State::AfterBlock;
                        if self.unopened != Unopened::Known {
                            return Some(Piece::Retraction);
                        }
                    }
                    Search::OpenUpTo(end) if self.state == State::Watching => {
                        return self.take(text, end).map(Piece::Text);
                    }
                    Search::OpenUpTo(_) if is_whole || text.len() > MAX_HELD_BYTES => {
                        self.taken = 0;
                        self.state = State::Answering;
                    }
                    Search::OpenUpTo(end) => return self.take(text, end).map(Piece::Unsettled),
                },
            }
        }
    }

    fn take<'a>(&mut self, text: &'a str, end: usize) -> Option<&'a str> {
        let start = std::mem::replace(&mut self.taken, end);
        Some(&text[start..end]).filter(|piece| !piece.is_empty())
    }

    /// Passes over an opening tag. `None` until there is enough text to tell.
    fn begin(&mut self, text: &str, is_whole: bool) -> Option<State> {
        let rest = &text[self.taken..];
        let words = rest.trim_start();
        let blank = rest.len() - words.len();
        let may_become = |longer: &str| !is_whole && blank < MAX_BLANK && longer.starts_with(words);
        if let Some((opening, closing)) = TAGS.iter().find(|(opening, _)| words.starts_with(opening)) {
            self.taken += blank + opening.len();
            return Some(State::Thinking(closing));
        }
        // What is left of an empty block, or of one that the server has set apart.
        if let Some(closing) = CLOSING_TAGS.iter().find(|tag| words.starts_with(**tag)).filter(|_| self.taken == 0) {
            self.taken += blank + closing.len();
            return Some(State::AfterBlock);
        }
        if TAGS.iter().any(|(opening, closing)| may_become(opening) || may_become(closing)) {
            return None;
        }
        if self.state == State::AfterBlock {
            self.taken += blank;
            return Some(State::Answering);
        }
        match self.unopened {
            Unopened::Never => Some(State::Answering),
            Unopened::Expected | Unopened::Known => Some(State::Waiting),
            Unopened::Unknown if FIRST_WORDS.iter().any(|first| words.starts_with(first)) => Some(State::Waiting),
            Unopened::Unknown if FIRST_WORDS.into_iter().any(may_become) => None,
            Unopened::Unknown | Unopened::Unlikely => Some(State::Watching),
        }
    }

    fn search(&mut self, text: &str, is_whole: bool) -> Search {
        for (offset, _) in text[self.taken..].match_indices('<') {
            let (before, rest) = text.split_at(self.taken + offset);
            let Some(tag) = CLOSING_TAGS.iter().find(|tag| rest.starts_with(**tag)) else { continue };
            let next = rest[tag.len()..].chars().next();
            if next.is_none() && !is_whole {
                return Search::OpenUpTo(before.len());
            }
            if self.mentions < MAX_MENTIONS && ends_reasoning(before, next, self.unopened) {
                return Search::Closed(before.len() + tag.len());
            }
            self.mentions += 1;
        }
        Search::OpenUpTo(if is_whole { text.len() } else { self.before_part_of_a_tag(text) })
    }

    /// The end of the text, less the start of a closing tag that is still arriving.
    fn before_part_of_a_tag(&self, text: &str) -> usize {
        let last = text[self.taken..].rfind('<').map(|offset| self.taken + offset);
        let is_part = |rest: &str| CLOSING_TAGS.iter().any(|tag| tag.len() > rest.len() && tag.starts_with(rest));
        last.filter(|&at| is_part(&text[at..])).unwrap_or(text.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq)]
    struct Found {
        reasoning: String,
        answer: String,
        was_retracted: bool,
        /// Whether some of the answer came before the end.
        has_streamed: bool,
    }

    /// When the text arrives `step` bytes at a time.
    fn split(text: &str, unopened: Unopened, step: usize) -> Found {
        let mut splitter = Splitter::new(unopened);
        let mut found = Found::default();
        for end in (0..text.len()).step_by(step).map(|end| text.floor_char_boundary(end)).chain([text.len()]) {
            found.has_streamed = !found.answer.is_empty();
            while let Some(piece) = splitter.next(&text[..end], end == text.len()) {
                match piece {
                    Piece::Reasoning(piece) => found.reasoning += piece,
                    Piece::Text(piece) => found.answer += piece,
                    Piece::Unsettled(_) => {}
                    Piece::Retraction => {
                        found.answer.clear();
                        found.was_retracted = true;
                    }
                }
            }
        }
        found
    }

    #[test]
    fn only_a_leading_block_is_reasoning_however_the_text_is_cut() {
        for (text, reasoning, answer) in [
            ("\n <think>a < é</thin</think>\n\nyes <think>b</think>", "a < é</thin", "yes <think>b</think>"),
            ("<thinking>a</thinking><think>b</think>c", "ab", "c"),
            ("<think></think>yes", "", "yes"),
            ("\n</think>\n\nyes", "", "yes"),
            ("<think>never closed", "never closed", ""),
            ("  <thin", "", "  <thin"),
            ("  indented", "", "  indented"),
            ("<b>bold</b></thi", "", "<b>bold</b></thi"),
        ] {
            for unopened in [Unopened::Never, Unopened::Unknown, Unopened::Expected] {
                for step in 1..=text.len() {
                    let found = split(text, unopened, step);
                    assert_eq!((&*found.reasoning, &*found.answer), (reasoning, answer), "{text:?} by {step}");
                }
            }
        }
    }

    #[test]
    fn a_closing_tag_alone_ends_reasoning() {
        for text in [
            "Seven?\n</think>\n\nyes",
            "It's a ```sh block.</think>\nyes",
            "```sh\nrm -r build\n```\nNo</think> yes",
            "Not `</think>` yet. </thinking>yes",
            "Try\n```ls -l```\nand see (or not)</think>\nyes",
        ] {
            for step in 1..=text.len() {
                let expected = split(text, Unopened::Known, step);
                assert_eq!((&*expected.answer, expected.was_retracted), ("yes", false), "{text:?} by {step}");
                assert_eq!(split(text, Unopened::Unlikely, step).answer, "yes", "{text:?} by {step}");
                assert_eq!(split(text, Unopened::Never, step).answer, text);
            }
        }
    }

    #[test]
    fn a_closing_tag_that_is_spoken_of_is_text() {
        for text in [
            "sed 's#</think>##' log",
            "grep 'a</think>' log",
            "Remove the </think> tag.",
            "Look for the tag (</think>) in it.",
            "It follows **</think>** there.",
            "Use this:\n\n    s/.*</think>//\n\n    </think>\n",
            "sed s,.</think>,, out.txt",
            "The pattern is .*</think>\nUse it.",
            "It ends with `</think>`.",
            "```\n</think>\n```",
            "Like this:\n<think>\nhmm\n</think>\nyes",
            r#"{"content": "a \"b\".</think>"}"#,
        ] {
            for unopened in [Unopened::Unlikely, Unopened::Expected] {
                for step in 1..=text.len() {
                    assert_eq!(split(text, unopened, step).answer, text, "by {step}");
                }
            }
        }
    }

    #[test]
    fn text_waits_for_the_tag_only_where_there_is_a_sign_of_reasoning() {
        for (text, unopened, has_streamed) in [
            ("Okay, it is seven.", Unopened::Unknown, false),
            ("Okay, it is seven.", Unopened::Unlikely, true),
            ("It is seven.", Unopened::Unknown, true),
            ("It is seven.", Unopened::Expected, false),
        ] {
            assert_eq!(split(text, unopened, 1), Found { answer: text.into(), has_streamed, ..Found::default() });
        }
    }

    #[test]
    fn a_guess_is_owned_up_to() {
        for (unopened, is_told) in [(Unopened::Unknown, true), (Unopened::Expected, true), (Unopened::Known, false)] {
            assert_eq!(split("Okay, seven.</think>7", unopened, 1).was_retracted, is_told);
        }
    }
}
