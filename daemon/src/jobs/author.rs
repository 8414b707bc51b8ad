//! Who asks for a job, if a model does.

use crate::{
    config::{Settings, Target},
    domain::Inherited,
};

/// The conversation whose model is making a call.
pub struct Author<'a> {
    pub settings: &'a Settings,
    pub target: &'a Target,
    pub inherited: Inherited,
}
