//! What stays fixed for one turn. The tasks that run its calls share it.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering},
};

use tokio::sync::Mutex;

use super::{Asker, Events, Options, Services};
use crate::{
    config::{Settings, Target},
    context::Conversation,
    domain::{Effect, Effects, Inherited, ViewKind},
    jobs::Author,
    paths::{Facts, RealDisk},
    policy::Scope,
    target::{Chosen, Profile},
    view::{Purpose, Scratch, View},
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
    /// Why no process has it. That may turn out only during the turn.
    pub no_view: OnceLock<String>,
    pub view_kind: ViewKind,
    pub purpose: Purpose,
    pub has_told_of_no_view: AtomicBool,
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

    /// The kind that processes get, if they get any.
    pub fn usable_view(&self) -> Option<ViewKind> {
        self.no_view.get().is_none().then_some(self.view_kind)
    }

    pub fn new_view(&self) -> View {
        let mut view = View::new(&self.services.home, &self.conversation.id, self.view_kind);
        view.set_purpose(self.purpose.clone());
        view
    }

    /// The machine as it is now, for calls that have this scratch folder.
    pub fn scope(&self, scratch: &Scratch) -> Scope<'_> {
        Scope::new(&self.settings, Facts::gather(&self.settings, scratch.path(), self.usable_view()), &RealDisk)
    }

    /// Once in a turn, for a call that has failed for want of one.
    pub async fn tell_of_no_view(&self) {
        if let Some(cause) = self.no_view.get()
            && !self.has_told_of_no_view.swap(true, Ordering::Relaxed)
        {
            self.events.notice(format!("the model's commands can only read here, as {cause}")).await;
        }
    }

    pub async fn tell_news_of(&self, view: &Mutex<View>) {
        let news = view.lock().await.take_news_for_user();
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
