//! What the views of all turns share: whether this system can make one, and what is known of each project.

use std::{
    collections::VecDeque,
    io,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use ash_shared::{home::Home, private};
use tokio::task::block_in_place;

use super::{claim, overlay::marks};
use crate::{
    domain::run_id,
    exec::{
        self, Bounds, Ending, Plan,
        namespace::{Layer, View},
    },
    files::tree,
};

const PROBE_BOUNDS: Bounds = Bounds { timeout: Duration::from_secs(10), output_max: 1024 };
const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Views {
    /// `None` until it is first asked.
    works: tokio::sync::Mutex<Option<bool>>,
    vain: Mutex<VecDeque<String>>,
}

impl Views {
    pub async fn work(&self, home: &Home) -> bool {
        let mut works = self.works.lock().await;
        if works.is_none() {
            // One that could not be tried, as on a full disk, is tried again.
            *works = probe(home).await.ok().map(|tried| tried.is_ok());
        }
        *works == Some(true)
    }

    /// Tries afresh, so that a fix takes effect without a restart. The error says why there is none.
    pub async fn examine(&self, home: &Home) -> Result<(), String> {
        let tried = probe(home).await.map_err(|error| error.to_string())?;
        *self.works.lock().await = Some(tried.is_ok());
        tried
    }

    /// Does `work`, unless that gave nothing for the same key before.
    pub(super) fn unless_known_vain<T>(&self, key: &str, work: impl FnOnce() -> Option<T>) -> Option<T> {
        let (key, vain) = (ash_shared::sha256(key), || self.vain.lock().unwrap_or_else(PoisonError::into_inner));
        let is_known = vain().contains(&key);
        let result = (!is_known).then(work)?;
        if result.is_none() {
            let mut vain = vain();
            vain.truncate(REMEMBERED);
            vain.push_front(key);
        }
        result
    }
}

/// Makes a real one, as no setting tells of every way in which it can be refused.
async fn probe(home: &Home) -> io::Result<Result<(), String>> {
    let folder = home.changes().join(run_id());
    let workshop = folder.join("probe");
    let (root, upper) = (workshop.join("real"), workshop.join("staged"));
    let tried = async {
        let _claim = block_in_place(|| claim::take(&folder))?;
        block_in_place(|| [&root, &upper].into_iter().try_for_each(|folder| private::create_folder(folder)))?;
        if block_in_place(|| marks::make_opaque(&workshop))
            .is_err_and(|error| error.raw_os_error() == Some(libc::EOPNOTSUPP))
        {
            return Ok(Err(format!("{} is on a file system with no extended attributes", home.root().display())));
        }
        let layers = vec![Layer { root: root.clone(), upper: Some(upper.clone()), ..Layer::default() }];
        let view = View { workshop: workshop.clone(), layers, private: Some(root.clone()), ..View::default() };
        match exec::run(&Plan { view: Some(view), ..Plan::new("/".into(), Vec::new()) }, PROBE_BOUNDS).await?.ending {
            Ending::Exited(report) => Ok(report.no_view.map_or(Ok(()), Err)),
            _ => Err(io::ErrorKind::TimedOut.into()),
        }
    };
    let tried = tried.await;
    let _ = block_in_place(|| tree::remove(&folder));
    tried
}
