//! What all turns share.

use std::sync::{Arc, atomic::AtomicU64};

use ash_shared::home::Home;

use crate::{
    jobs::Jobs, limit::Limiter, mcp, net::Http, secret_values::SecretValues, store::Store, target::Targets,
    tool::Scripts, view::ViewSupport,
};

pub struct Services {
    pub home: Home,
    pub store: Store,
    pub http: Arc<Http>,
    pub targets: Targets,
    pub limiter: Limiter,
    pub mcp: mcp::Servers,
    pub scripts: Scripts,
    pub views: ViewSupport,
    pub secret_values: SecretValues,
    pub jobs: Arc<Jobs>,
    /// How many of the user's own questions have been saved.
    pub questions: AtomicU64,
}

impl Services {
    pub fn new(home: Home, store: Store) -> Self {
        let http = Arc::<Http>::default();
        Self {
            targets: Targets::new(http.clone()),
            limiter: Limiter::default(),
            mcp: mcp::Servers::default(),
            scripts: Scripts::default(),
            views: ViewSupport::default(),
            secret_values: SecretValues::default(),
            jobs: Arc::new(Jobs::new(store.clone())),
            questions: AtomicU64::default(),
            home,
            store,
            http,
        }
    }
}
