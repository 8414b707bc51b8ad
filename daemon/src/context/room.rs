//! What to give up when a window is too large: first old results and files, then old turns, and last the middle of
//! what is newest. Each remedy frees much at once, as each costs the provider's cache.

use super::{
    Window, tokens,
    window::{MARKER_BYTES, shorten},
};
use crate::domain::{Message, Position, Step};

/// Enough to tell what a result was, and how it ended.
const OLD_RESULT_BYTES: usize = 400;
/// The tokens that a message keeps, at least, in what is summarised.
const MIN_SUMMARISED: u64 = 100;
/// A question this short was typed, and is never cut.
const MIN_QUESTION_BYTES: usize = 2000;

/// In estimated tokens.
#[derive(Clone, Copy)]
pub struct Room {
    /// For all the messages.
    pub in_all: u64,
    /// For all but the question.
    pub for_history: u64,
}

#[derive(Debug, PartialEq)]
pub enum Remedy {
    ShortenOld(Step),
    /// In about this many tokens.
    Summarise {
        before: Position,
        tokens: u64,
    },
    ShortenLatest(Step),
    /// Its images and its reasoning.
    DropLatest(Step),
    CutQuestion {
        keep: usize,
    },
}

impl Window {
    /// `None` if it fits, or if nothing more can be given up. Every remedy makes it smaller or moves the summary on.
    pub fn remedy(&self, Room { in_all, for_history }: Room) -> Option<Remedy> {
        let asked = *self.sizes.get(self.question)?;
        let (used, room) = (self.tokens() - asked, in_all.saturating_sub(asked).min(for_history));
        if used <= room && asked <= in_all {
            return None;
        }
        let round =
            self.messages.iter().rposition(|it| matches!(it, Message::Assistant(_))).unwrap_or(0).max(self.question);
        let latest: u64 = (round..self.sizes.len()).map(|at| self.history_size(at)).sum();
        let savings: Vec<_> = (0..self.messages.len()).map(|at| self.saving(at, OLD_RESULT_BYTES, true)).collect();
        let old = used - latest - savings[..round].iter().sum::<u64>();

        let crowds_out_the_rest = asked > in_all / 4 * 3 && asked + latest + old.min(in_all / 8) > in_all;
        let is_mostly_talk = old > room / 4 * 3 || (old + latest > room && old > room / 3);
        crowds_out_the_rest
            .then(|| self.cut_question(in_all / 3 * 2))
            .flatten()
            .or_else(|| is_mostly_talk.then(|| self.summarise(round, room, in_all.min(for_history) / 4 * 3)).flatten())
            .or_else(|| self.shorten_old(&savings[..round], used.saturating_sub(room / 2)).map(Remedy::ShortenOld))
            .or_else(|| self.shorten_latest(round, room.saturating_sub(old)))
            .or_else(|| self.shorten_old(&savings, u64::MAX).map(Remedy::DropLatest))
    }

    fn history_size(&self, at: usize) -> u64 {
        if at == self.question { 0 } else { self.sizes[at] }
    }

    fn saving(&self, at: usize, keep: usize, is_old: bool) -> u64 {
        if let Message::User(user) = &self.messages[at] {
            return if at == self.question || !is_old { 0 } else { tokens::of_files(&user.attachments) };
        }
        let mut short = self.messages[at].clone();
        shorten(&mut short, keep, is_old);
        self.sizes[at].saturating_sub(tokens::of_message(&short))
    }

    fn after(&self, at: usize) -> Position {
        Position { message: self.positions[at].message + 1, ..self.positions[at] }
    }

    /// The oldest first, until enough is saved.
    fn shorten_old(&self, savings: &[u64], wanted: u64) -> Option<Step> {
        let mut saved = 0;
        let until_enough = savings.iter().enumerate().take_while(|(_, saving)| {
            saved += *saving;
            saved - *saving < wanted
        });
        let (last, _) = until_enough.filter(|(_, saving)| **saving > 0).last()?;
        Some(Step::Shortened { before: self.after(last), keep: OLD_RESULT_BYTES, is_old: true })
    }

    /// It keeps the newest turns or rounds that fit in a third of the room, and always the last round. What is too much
    /// for one request, even with each message cut short, takes several summaries.
    fn summarise(&self, round: usize, room: u64, most: u64) -> Option<Remedy> {
        // The first message is a question, which stays if anything of its turn does.
        let may_start = |&at: &usize| {
            (self.positions[at].message == 0
                || (self.positions[at].message > 1 && matches!(self.messages[at], Message::Assistant(_))))
                && Some(self.positions[at]) >= self.summarised
        };
        let (mut kept, mut read) = (vec![0; self.sizes.len() + 1], vec![0]);
        for at in (0..self.sizes.len()).rev() {
            kept[at] = kept[at + 1] + self.history_size(at);
        }
        self.sizes.iter().for_each(|&size| read.push(read[read.len() - 1] + size.min(MIN_SUMMARISED)));
        let mut starts = (2..=round).filter(may_start).peekable();
        let start = loop {
            let at = starts.next()?;
            // An earlier turn's question may be large, so such a turn is parted only if it must be.
            let is_tidy = self.positions[at].message == 0 || at > self.question;
            if (is_tidy && kept[at] <= room / 3) || starts.peek().is_none_or(|&next| read[next] > most) {
                break at;
            }
        };
        Some(Remedy::Summarise { before: self.positions[start], tokens: (room / 6).clamp(150, 2000) })
    }

    fn shorten_latest(&self, round: usize, room: u64) -> Option<Remedy> {
        let latest = round..self.messages.len();
        let texts = self.messages[latest.clone()].iter().flat_map(|message| match message {
            Message::Assistant(said) => said.calls.iter().map(|call| call.arguments.as_str()).collect(),
            Message::Tool(result) => vec![result.text.as_str()],
            Message::User(_) => Vec::new(),
        });
        let (lengths, size): (Vec<_>, u64) = (texts.clone().map(str::len).collect(), texts.map(tokens::of_text).sum());
        let rest = latest.clone().map(|at| self.history_size(at)).sum::<u64>().saturating_sub(size);
        let bytes = scale(lengths.iter().sum(), room.saturating_sub(rest), size);
        let keep = fair_share(&lengths, bytes).saturating_sub(MARKER_BYTES).max(OLD_RESULT_BYTES);
        let step = Step::Shortened { before: self.after(self.messages.len() - 1), keep, is_old: false };
        latest.into_iter().any(|at| self.saving(at, keep, false) > 0).then_some(Remedy::ShortenLatest(step))
    }

    fn cut_question(&self, room: u64) -> Option<Remedy> {
        let question = &self.messages[self.question];
        let (length, room) = (question.text().len(), room.saturating_sub(tokens::of_files(question.attachments())));
        // The summary may be part of this text, and no cut makes that shorter.
        let own_length = if self.question == 0 { length - self.summary_bytes } else { length };
        let keep = scale(length, room, tokens::of_text(question.text())).max(MIN_QUESTION_BYTES);
        (own_length > keep + keep / 8 + MIN_QUESTION_BYTES / 2).then_some(Remedy::CutQuestion { keep })
    }
}

fn scale(bytes: usize, wanted: u64, size: u64) -> usize {
    (bytes as f64 * wanted as f64 / size.max(1) as f64) as usize
}

/// The most that each text may keep, so that all of them fit in `bytes`. What a short one leaves goes to the others.
pub(super) fn fair_share(lengths: &[usize], mut bytes: usize) -> usize {
    let mut sorted = lengths.to_vec();
    sorted.sort_unstable();
    for (done, &length) in sorted.iter().enumerate() {
        let share = bytes / (sorted.len() - done);
        if length > share {
            return share;
        }
        bytes -= length;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{
        context::window::tests::{calling, ended, said, turn},
        domain::{Assistant, Attachment, Finish, Summary, ToolCall, ToolResult, Turn},
    };

    fn text(tokens: usize) -> String {
        "word".repeat(tokens)
    }

    /// Applies remedies until there are none, and names them.
    fn fit(earlier: &[Turn], own: &mut Turn, room: u64) -> Vec<&'static str> {
        let mut applied = Vec::new();
        while let Some(remedy) = Window::of(earlier, own).remedy(Room { in_all: room, for_history: u64::MAX }) {
            let (name, step) = match remedy {
                Remedy::ShortenOld(step) => ("old", step),
                Remedy::ShortenLatest(step) => ("latest", step),
                Remedy::DropLatest(step) => ("dropped", step),
                Remedy::CutQuestion { keep } => ("question", Step::QuestionCut { keep, remark: String::new() }),
                Remedy::Summarise { before, tokens } => (
                    "summary",
                    Step::Summary(Summary {
                        text: text(tokens as usize),
                        questions: Vec::new(),
                        before,
                        missed: Vec::new(),
                    }),
                ),
            };
            own.steps.push(step);
            applied.push(name);
            assert!(applied.len() < 16, "{applied:?}");
        }
        applied
    }

    fn round(tokens: usize) -> [Step; 2] {
        [calling(&["x"]), ended("x", &text(tokens))]
    }

    #[test]
    fn each_kind_of_excess_has_its_remedy() {
        let talk = |id| turn(id, &text(1500), [said(&text(1500))], Some(Finish::Stop));
        let own =
            |question, rounds: &[usize]| turn(Turn::OWN, &text(question), rounds.iter().copied().flat_map(round), None);
        assert_eq!(fit(&[talk(1)], &mut own(10, &[2000; 3]), 10_000), [""; 0]);
        assert_eq!(fit(&[talk(1)], &mut own(10, &[2000; 4]), 10_000), ["old"]);
        assert_eq!(fit(&[talk(1), talk(2), talk(3), talk(4)], &mut own(10, &[]), 10_000), ["summary"]);
        assert_eq!(fit(&[], &mut own(10, &[90; 100]), 10_000), ["summary"]);
        assert_eq!(fit(&[], &mut own(10, &[2000, 20_000]), 10_000), ["old", "latest"]);
        assert_eq!(fit(&[talk(1)], &mut own(20_000, &[]), 10_000), ["question"]);
        assert_eq!(fit(&[], &mut own(9000, &[]), 10_000), [""; 0]);
    }

    #[test]
    fn a_long_history_takes_several_summaries_so_that_none_skips_a_part() {
        let turns: Vec<_> = (1..=100).map(|id| turn(id, &text(100), [said(&text(100))], Some(Finish::Stop))).collect();
        assert_eq!(fit(&turns, &mut turn(Turn::OWN, "q", [], None), 6000), ["summary"; 4]);
    }

    #[test]
    fn an_image_or_a_long_argument_is_given_up_once_even_in_the_newest_round() {
        let image = Attachment::new(&"long name ".repeat(20), "image/png", b"");
        let shown = ToolResult { images: vec![image], ..ToolCall::default().result(text(120), false) };
        let call = ToolCall { arguments: format!(r#"{{"args": ["{}"]}}"#, text(9000)), ..ToolCall::default() };
        let reply = |call| Step::Reply(Assistant { calls: vec![call], ..Assistant::default() });
        let mut own = turn(Turn::OWN, "q", [reply(ToolCall::default()), Step::CallEnded(shown)], None);
        assert_eq!(fit(&[], &mut own, 1000), ["dropped"]);
        own.steps.extend([reply(call), ended("", "written")]);
        assert_eq!(fit(&[], &mut own, 1000), ["latest"]);
        own.steps.extend(round(5000));
        assert_eq!(fit(&[], &mut own, 3000), ["old", "latest"]);
    }

    #[test]
    fn the_start_of_the_window_changes_only_now_and_then() {
        let (mut own, mut before, mut changes) = (turn(Turn::OWN, "q", [], None), Vec::new(), 0);
        for _ in 0..100 {
            own.steps.extend(round(2000));
            fit(&[], &mut own, 50_000);
            let now = Window::of(&[], &own).messages;
            changes += usize::from(!now.starts_with(&before));
            before = now;
        }
        assert!((1..=10).contains(&changes), "{changes}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 60, ..ProptestConfig::default() })]

        #[test]
        fn any_conversation_comes_to_fit_with_its_question_and_each_call_beside_its_result(
            turns in vec((1..9000_usize, vec(0..6000_usize, 0..6), 1..2000_usize), 1..6),
            room in 3000..12_000_u64,
        ) {
            let mut earlier = Vec::new();
            for (id, (question, rounds, answer)) in (1..).zip(turns) {
                let mut own = turn(Turn::OWN, &format!("{}?{id}", text(question)), [], None);
                for steps in std::iter::once(Vec::new()).chain(rounds.into_iter().map(|size| round(size).into())) {
                    own.steps.extend(steps);
                    fit(&earlier, &mut own, room);
                    let window = Window::of(&earlier, &own);
                    prop_assert!(window.tokens() <= room, "{} of {room}", window.tokens());
                    let ending = format!("?{id}");
                    prop_assert!(window.messages[window.question].text().ends_with(&ending));
                    prop_assert!(matches!(window.messages[0], Message::User(_)));
                    for pair in window.messages.windows(2) {
                        let calls = matches!(&pair[0], Message::Assistant(said) if !said.calls.is_empty());
                        prop_assert_eq!(calls, matches!(pair[1], Message::Tool(_)));
                    }
                }
                own.steps.extend([said(&text(answer)), Step::End { finish: Finish::Stop, usage: Default::default() }]);
                earlier.push(Turn { id, ..own });
            }
        }
    }
}
