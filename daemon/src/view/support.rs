//! Whether this system can make a view.

use std::{fs::File, io, time::Duration};

use ash_shared::{home::Home, private};
use tokio::task::block_in_place;

use super::{claim, overlay::marks};
use crate::{
    domain::run_id,
    exec::{
        self, Bounds, Ending, Plan,
        namespace::{Layer, Layout},
    },
    files::tree,
};

const PROBE_BOUNDS: Bounds = Bounds { timeout: Duration::from_secs(10), output_max: 1024 };

#[derive(Default)]
pub struct ViewSupport {
    /// `None` until it is first asked.
    works: tokio::sync::Mutex<Option<bool>>,
}

impl ViewSupport {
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
}

/// Makes a real one, as no setting tells of every way in which it can be refused.
async fn probe(home: &Home) -> io::Result<Result<(), String>> {
    let folder = home.changes().join(run_id());
    let work_folder = folder.join("probe");
    let root = work_folder.join("real");
    let upper = work_folder.join("staged");
    let tried = async {
        let _claim = block_in_place(|| claim::take(&folder))?;
        block_in_place(|| [&root, &upper].into_iter().try_for_each(|folder| private::create_folder(folder)))?;
        if block_in_place(|| marks::make_opaque(&work_folder))
            .is_err_and(|error| error.raw_os_error() == Some(libc::EOPNOTSUPP))
        {
            return Ok(Err(format!("{} is on a file system with no extended attributes", home.root().display())));
        }
        let layers = vec![Layer { root: root.clone(), upper: Some(upper.clone()), ..Layer::default() }];
        let layout =
            Layout { work_folder: work_folder.clone(), layers, private: Some(root.clone()), ..Layout::default() };
        let output =
            exec::run(&Plan { layout: Some(layout), ..Plan::new("/".into(), Vec::new()) }, PROBE_BOUNDS).await?;
        if output.ending != Ending::Exited {
            return Err(io::ErrorKind::TimedOut.into());
        }
        // Its supervisor is still clearing up.
        block_in_place(|| File::open(&work_folder)?.lock())?;
        Ok(output.report.no_view.map_or(Ok(()), Err))
    };
    let tried = tried.await;
    let _ = block_in_place(|| tree::remove(&folder));
    tried
}
