//! Lets a view's processes signal each other, and nobody else.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::exec::{
    family,
    in_view::records::Records,
    system_call::{Reply, SystemCall},
    tag::Tag,
};

#[derive(Clone, Copy)]
pub enum Signals {
    /// Landlock cannot confine them, so one that would leave the view is refused.
    Checked,
    /// Landlock keeps them within the call with this tag. The supervisor sends those for the view's other calls.
    PassedOn(Tag),
    LeftToTheKernel,
}

impl Signals {
    pub fn send(self, call: &SystemCall, records: &Records) -> Reply {
        let target = call.args[0] as i32;
        let member = member_for(target);
        let is_outside = target != 0 && member.is_none();
        let is_gone = is_outside && kill(Pid::from_raw(target), None) == Err(nix::Error::ESRCH);
        records.observed().has_signalled_an_outsider |= is_outside && !is_gone;
        match self {
            Self::PassedOn(own) if member.is_some_and(|pid| Tag::of(pid) != Some(own)) => {
                pass_on(target, call.args[1] as i32)
            }
            Self::Checked if is_outside => Reply::Fail(if is_gone { libc::ESRCH } else { libc::EPERM }),
            _ => Reply::GoOn,
        }
    }
}

/// A process of the view that a signal for this process or group would reach. A group never leaves its call.
fn member_for(target: i32) -> Option<i32> {
    match target {
        -1 | 0 => None,
        ..0 => family::descendants().iter().find(|it| Some(it.group) == target.checked_neg()).map(|it| it.pid),
        pid => family::is_descendant(pid).then_some(pid),
    }
}

fn pass_on(target: i32, signal: i32) -> Reply {
    let signal = match signal {
        0 => None,
        number => match Signal::try_from(number) {
            Ok(signal) => Some(signal),
            Err(_) => return Reply::GoOn,
        },
    };
    kill(Pid::from_raw(target), signal).map_or_else(|error| Reply::Fail(error as i32), |()| Reply::Done)
}
