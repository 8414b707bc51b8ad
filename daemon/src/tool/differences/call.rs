//! A shell call that has ended, as its notes see it.

use crate::{
    config::{Access, Settings},
    paths::Facts,
    policy::Confinement,
    view::Ran,
};

pub const OFFER: &str = "use offer_command if you have it";

pub struct Call<'a> {
    pub command: &'a str,
    pub ran: &'a Ran,
    pub stdout: &'a str,
    pub stderr: &'a str,
    pub has_failed: bool,
    pub confinement: &'a Confinement,
    pub facts: &'a Facts,
    pub settings: &'a Settings,
}

impl Call<'_> {
    pub(super) fn can_write(&self) -> bool {
        self.facts.has_view && self.settings.tools.access == Access::Full
    }
}
