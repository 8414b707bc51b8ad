//! Which kind of view this system can make.

use std::{fs::File, io, path::Path, time::Duration};

use ash_shared::{home::Home, private};
use tokio::{sync::Mutex, task::block_in_place};

use super::{claim, overlay::marks};
use crate::{
    config::{Settings, ViewChoice},
    domain::{ViewKind, run_id},
    exec::{
        self, Bounds, Ending, Exit, Plan, Program, Report,
        in_view::{Copies, Layer, Layout},
    },
    files::tree,
    paths,
};

const PROBE_BOUNDS: Bounds = Bounds { timeout: Duration::from_secs(10), output_max: 1024 };

/// A kind that works, or why it does not.
type Tried = Result<ViewKind, String>;

/// Each is `None` until it is first asked for.
#[derive(Default)]
pub struct ViewSupport {
    overlay: Mutex<Option<Tried>>,
    copy: Mutex<Option<Tried>>,
}

impl ViewSupport {
    /// The kind for these settings and their project. The error says why there is none.
    pub async fn choose(&self, settings: &Settings) -> Tried {
        block_in_place(|| paths::check_viewable(settings))?;
        if settings.file.sandbox.view == ViewChoice::Best
            && let Ok(kind) = self.overlay(&settings.home).await
        {
            return Ok(kind);
        }
        once(&self.copy, &settings.home, ViewKind::Copy).await
    }

    pub async fn overlay(&self, home: &Home) -> Tried {
        once(&self.overlay, home, ViewKind::Overlay).await
    }

    /// So that a fix takes effect without a restart.
    pub async fn forget(&self) {
        *self.overlay.lock().await = None;
        *self.copy.lock().await = None;
    }
}

/// One that could not be tried, as on a full disk, is tried again.
async fn once(known: &Mutex<Option<Tried>>, home: &Home, kind: ViewKind) -> Tried {
    let mut known = known.lock().await;
    match &*known {
        Some(tried) => tried.clone(),
        None => known.insert(probe(home, kind).await.map_err(|error| error.to_string())?).clone(),
    }
}

/// Makes a real one, as no setting tells of every way in which it can be refused.
async fn probe(home: &Home, kind: ViewKind) -> io::Result<Tried> {
    let folder = home.changes().join(run_id());
    let work_folder = folder.join("probe");
    let tried = async {
        let _claim = block_in_place(|| claim::take(&folder))?;
        block_in_place(|| private::create_folder(&work_folder))?;
        let marked = block_in_place(|| marks::make_opaque(&work_folder, kind));
        if marked.is_err_and(|error| error.raw_os_error() == Some(libc::ENOTSUP)) {
            return Ok(Err(format!("{} is on a file system with no extended attributes", home.root().display())));
        }
        if kind == ViewKind::Overlay { try_overlay(&work_folder).await } else { try_tracing(&work_folder).await }
    };
    let tried = tried.await;
    let _ = block_in_place(|| tree::remove(&folder));
    tried
}

async fn try_overlay(work_folder: &Path) -> io::Result<Tried> {
    let root = work_folder.join("real");
    let upper = work_folder.join("staged");
    block_in_place(|| [&root, &upper].into_iter().try_for_each(|folder| private::create_folder(folder)))?;
    let layers = vec![Layer { root: root.clone(), upper: Some(upper), ..Layer::default() }];
    let layout = Layout { work_folder: work_folder.into(), layers, private: Some(root), ..Layout::default() };
    Ok(run(layout, Vec::new()).await?.no_view.map_or(Ok(ViewKind::Overlay), Err))
}

async fn try_tracing(work_folder: &Path) -> io::Result<Tried> {
    if !cfg!(target_os = "linux") {
        return Ok(Ok(ViewKind::CopyElsewhere));
    }
    let copies = Some(Copies::new(Vec::new(), true));
    let mut layout = Layout { work_folder: work_folder.into(), copies, ..Layout::default() };
    layout.limits.processes = u64::MAX;
    let argv = ["sh", "-c", ":"].map(Into::into).into();
    let program =
        Program { program: "/bin/sh".into(), argv, env: Vec::new(), confinement: None, holes: Default::default() };
    let report = run(layout, vec![program]).await?;
    // A supervisor may trace a process, and yet be kept from reading what that has begun to run.
    let is_traced = report.exits == [Exit::Code(0)] && !report.observed.programs.is_empty();
    Ok(Ok(if is_traced { ViewKind::Copy } else { ViewKind::CopyElsewhere }))
}

async fn run(layout: Layout, programs: Vec<Program>) -> io::Result<Report> {
    let work_folder = layout.work_folder.clone();
    let output = exec::run(&Plan { layout: Some(layout), ..Plan::new("/".into(), programs) }, PROBE_BOUNDS).await?;
    if output.ending != Ending::Exited {
        return Err(io::ErrorKind::TimedOut.into());
    }
    // Its supervisor is still clearing up.
    block_in_place(|| File::open(work_folder)?.lock())?;
    Ok(output.report)
}
