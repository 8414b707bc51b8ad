//! One review, and how it can end.

use super::occasion::Occasion;
use crate::{
    domain::Fate,
    turn::{check::Checker, parts::Parts, run::Run},
};

pub const INTERRUPTED: &str = "the run was interrupted";

pub enum Reviewed {
    /// With no fate if nothing was changed.
    Settled(Option<Fate>),
    /// For the model. It goes on in the same view, here and below.
    Words(String),
    /// With what the model is told of the check's failure.
    TryAgain(String),
    /// The user has said something that the model is yet to hear.
    Interjected,
}

pub enum Settled {
    Nothing,
    Set(Fate),
    /// The run was interrupted before this set could be made, so its changes stay as they were staged.
    Unsealed(String),
    /// The model goes on.
    Not(Reviewed),
}

pub struct Reviewer<'a, 'r> {
    pub run: &'r Run,
    pub turn: Parts<'a, 'r>,
    pub checker: Option<&'a mut Checker>,
    pub occasion: Occasion,
    pub waiting_call: Option<&'a str>,
}
