//! What stays fixed for one turn. The tasks that run its calls share it.

use std::sync::Arc;

use super::{Asker, Events, Options, Services};
use crate::{config::Settings, context::Place, domain::Inherited, jobs::Author, target::Chosen, tool::Scratch};

pub struct Run {
    pub services: Arc<Services>,
    pub events: Arc<Events>,
    pub settings: Settings,
    pub chosen: Chosen,
    pub asker: Asker,
    pub options: Options,
    pub conversation: Place,
}

impl Run {
    pub fn id(&self) -> &str {
        self.events.log.id()
    }

    pub fn scratch(&self) -> Scratch {
        Scratch::of(&self.services.home, &self.conversation.id)
    }

    pub fn author(&self, inherited: Inherited) -> Author<'_> {
        Author { settings: &self.settings, target: &self.chosen.target, inherited }
    }
}
