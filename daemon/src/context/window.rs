//! How much of a conversation the model is sent: a function from its steps and a budget to messages.

use crate::domain::{Assistant, Finish, Message, Turn};

#[derive(Debug, Default, PartialEq)]
pub struct Window {
    /// Whole turns, oldest first, so that no call is ever parted from its result.
    pub messages: Vec<Message>,
    /// Whether any had to go for want of room.
    pub trimmed: bool,
}

/// The newest of these turns that fit in `room` messages.
pub fn window(turns: &[Turn], room: usize) -> Window {
    let (mut newest_first, mut left, mut trimmed) = (Vec::new(), room, false);
    for mut messages in turns.iter().rev().filter_map(replay) {
        trimmed = messages.len() > left;
        // A follow-up needs the last turn most, so that one gives up its tool calls first.
        if trimmed && newest_first.is_empty() && messages.len() > 2 {
            messages.drain(1..messages.len() - 1);
        }
        if let Some(rest) = left.checked_sub(messages.len()) {
            left = rest;
            newest_first.push(messages);
        }
        if trimmed {
            break;
        }
    }
    Window { messages: newest_first.into_iter().rev().flatten().collect(), trimmed }
}

/// A turn as the model should see it again. One that did not end in a whole answer says so.
fn replay(turn: &Turn) -> Option<Vec<Message>> {
    let (finish, mut messages) = (turn.finish(), turn.messages());
    match finish {
        Finish::Stop => return Some(messages),
        Finish::Running | Finish::Damaged => return None,
        // A question that the provider turned down would be turned down again, and take every later one with it.
        _ if messages.len() == 1 && finish != Finish::Interrupted => return None,
        _ => {}
    }
    let mark = format!("[This answer is incomplete: {finish}]");
    match messages.last_mut() {
        Some(Message::Assistant(last)) => *last = Assistant::saying(format!("{}\n{mark}", last.text)),
        _ => messages.push(Message::Assistant(Assistant::saying(mark))),
    }
    Some(messages)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::{Step, ToolCall, Usage, User};

    fn turn(question: &str, middle: impl IntoIterator<Item = Step>, finish: Option<Finish>) -> Turn {
        let message = User { text: question.into(), attachments: Vec::new() };
        let end = finish.map(|finish| Step::End { finish, usage: Usage::default() });
        let steps = [Step::Question { model: "m".into(), message }].into_iter().chain(middle).chain(end).collect();
        Turn { started: Default::default(), steps }
    }

    fn said(text: &str) -> Step {
        Step::Reply(Assistant::saying(text))
    }

    fn call(id: &str) -> ToolCall {
        ToolCall { id: id.into(), ..ToolCall::default() }
    }

    fn calling(ids: &[&str]) -> Step {
        Step::Reply(Assistant { text: "looking".into(), calls: ids.iter().map(|id| call(id)).collect(), native: None })
    }

    fn ended(id: &str, text: &str) -> Step {
        Step::CallEnded(call(id).result(text.into(), false))
    }

    fn texts(turns: &[Turn], room: usize) -> (String, bool) {
        let Window { messages, trimmed } = window(turns, room);
        (messages.iter().map(Message::text).collect::<Vec<_>>().join("|"), trimmed)
    }

    #[test]
    fn the_oldest_turns_go_first_and_then_the_calls_of_the_newest() {
        let turns = [
            turn("q1", [said("a1")], Some(Finish::Stop)),
            turn("q2", [calling(&["x"]), ended("x", "found"), said("a2")], Some(Finish::Stop)),
        ];
        assert_eq!(texts(&turns, 6), ("q1|a1|q2|looking|found|a2".into(), false));
        assert_eq!(texts(&turns, 5), ("q2|looking|found|a2".into(), true));
        assert_eq!(texts(&turns, 3), ("q2|a2".into(), true));
        assert_eq!(texts(&turns, 1), (String::new(), true));
    }

    #[test]
    fn results_follow_their_calls_and_a_call_without_one_says_how_far_it_got() {
        let begun = Step::CallBegun { call_id: "b".into() };
        let first = [calling(&["a", "b"]), ended("b", "B"), ended("a", "A")];
        let steps = first.into_iter().chain([calling(&["a", "b", "c"]), begun, ended("c", "C")]);
        let expected = "q|looking|A|B|looking|[No result, as the run ended: interrupted]|\
                        [No result, as the run ended: interrupted. The call had begun]|C|\
                        [This answer is incomplete: interrupted]";
        assert_eq!(texts(&[turn("q", steps, Some(Finish::Interrupted))], 20).0, expected);
    }

    #[test]
    fn a_turn_that_is_running_damaged_or_was_turned_down_takes_no_room() {
        let turns = [
            turn("kept", [said("half")], Some(Finish::Cut)),
            turn("running", [calling(&["x"])], None),
            turn("damaged", [Step::Damaged { text: "?".into() }], Some(Finish::Stop)),
            turn("turned down", [], Some(Finish::Error)),
        ];
        assert_eq!(texts(&turns, 2), ("kept|half\n[This answer is incomplete: cut]".into(), false));
    }
}
