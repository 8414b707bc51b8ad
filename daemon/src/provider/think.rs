//! Sets a leading `<think>` block apart from the answer, in text that arrives in pieces.

const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];
/// Blank text is held back, as a block may follow it, but not for ever.
const MAX_BLANK: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Reasoning(&'a str),
}

#[derive(Default)]
pub struct Splitter {
    state: State,
    /// How much of the text has been dealt with.
    taken: usize,
}

#[derive(Clone, Copy, Default)]
enum State {
    #[default]
    Start,
    /// Until this tag.
    Thinking(&'static str),
    AfterBlock,
    Answering,
}

impl Splitter {
    /// Whether [`Self::next`] has a piece. `text` is all that has arrived, and `is_whole` whether that is all.
    pub fn is_ready(&mut self, text: &str, is_whole: bool) -> bool {
        self.ready(text, is_whole) > 0
    }

    pub fn next<'a>(&mut self, text: &'a str, is_whole: bool) -> Option<Piece<'a>> {
        let length = self.ready(text, is_whole);
        let piece = text.get(self.taken..self.taken + length).filter(|piece| !piece.is_empty())?;
        self.taken += length;
        Some(if matches!(self.state, State::Thinking(_)) { Piece::Reasoning(piece) } else { Piece::Text(piece) })
    }

    /// Passes over any tag, and returns the length of what is certain after it.
    fn ready(&mut self, text: &str, is_whole: bool) -> usize {
        loop {
            let rest = &text[self.taken..];
            let (skipped, next) = match self.state {
                State::Answering => return rest.len(),
                State::Start | State::AfterBlock => {
                    let start = rest.trim_start();
                    let blank = rest.len() - start.len();
                    match TAGS.iter().find(|(opening, _)| start.starts_with(opening)) {
                        Some((opening, closing)) => (blank + opening.len(), State::Thinking(closing)),
                        None if !is_whole
                            && blank < MAX_BLANK
                            && TAGS.iter().any(|(tag, _)| tag.starts_with(start)) =>
                        {
                            return 0;
                        }
                        None => (if matches!(self.state, State::Start) { 0 } else { blank }, State::Answering),
                    }
                }
                State::Thinking(closing) => match rest.find(closing) {
                    Some(0) => (closing.len(), State::AfterBlock),
                    Some(end) => return end,
                    None => {
                        return rest.rfind('<').filter(|&at| closing.starts_with(&rest[at..])).unwrap_or(rest.len());
                    }
                },
            };
            (self.taken, self.state) = (self.taken + skipped, next);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reasoning and the answer, when the text arrives `step` bytes at a time.
    fn split(text: &str, step: usize) -> (String, String) {
        let (mut splitter, mut found) = (Splitter::default(), (String::new(), String::new()));
        for end in (0..text.len()).step_by(step).map(|end| text.floor_char_boundary(end)).chain([text.len()]) {
            while let Some(piece) = splitter.next(&text[..end], end == text.len()) {
                match piece {
                    Piece::Reasoning(piece) => found.0 += piece,
                    Piece::Text(piece) => found.1 += piece,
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
            ("<think>never closed", "never closed", ""),
            ("  <thin", "", "  <thin"),
            ("  indented", "", "  indented"),
            ("<b>bold</b>", "", "<b>bold</b>"),
        ] {
            for step in 1..=text.len() {
                assert_eq!(split(text, step), (reasoning.into(), answer.into()), "{text:?} by {step}");
            }
        }
    }
}
