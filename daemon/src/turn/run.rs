//! What stays fixed for one turn. The tasks that run its calls share it.

use std::sync::{Arc, OnceLock};

use tokio::sync::Mutex;

use super::{Asker, Events, Options, Services};
use crate::{
    config::{Settings, Target},
    context::Conversation,
    domain::{Effect, Effects, Inherited},
    jobs::Author,
    target::{Chosen, Profile},
    view::{Runner, Scratch, View},
};

pub struct Run {
    pub services: Arc<Services>,
    pub events: Arc<Events>,
    pub settings: Settings,
    pub chosen: Chosen,
    /// In place of the chosen target, once its default model has been refused.
    pub substitute: OnceLock<Target>,
    pub asker: Asker,
    pub options: Options,
    pub conversation: Conversation,
    /// A sub-agent's is its parent's.
    pub view: Arc<Mutex<View>>,
    pub has_view: bool,
}

impl Run {
    pub fn id(&self) -> &str {
        self.events.log.id()
    }

    pub fn target(&self) -> &Target {
        self.substitute.get().unwrap_or(&self.chosen.target)
    }

    pub fn profile(&self) -> Profile {
        Profile::of(&self.settings, self.target(), &self.target().model)
    }

    pub fn scratch(&self) -> Scratch {
        Scratch::of(&self.services.home, &self.conversation.id)
    }

    pub fn runner<'a>(&'a self, scratch: &'a Scratch) -> Runner<'a> {
        Runner { settings: &self.settings, scratch, view: self.has_view.then_some(&*self.view) }
    }

    pub async fn tell_view_news(&self) {
        let news = self.view.lock().await.take_news_for_user();
        for news in news {
            self.events.notice(news.to_string()).await;
        }
    }

    /// What to type. A job's new grants replace its old ones, so those are named too.
    pub fn how_to_grant(&self, effects: &Effects) -> String {
        match self.asker.job() {
            Some(id) => {
                let all = Effect::names(self.options.grants.union(effects));
                format!("ash jobs edit {id} --grant {}", all.join(","))
            }
            None => format!("--grant {}", Effect::names(effects).join(",")),
        }
    }

    pub fn author(&self, inherited: Inherited) -> Author<'_> {
        Author { settings: &self.settings, target: self.target(), inherited }
    }
}
