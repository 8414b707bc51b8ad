//! A view while it is mounted: its supervisor, what runs in it, and its way out.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, UnixStream},
    sync::mpsc,
    task::JoinSet,
};

use crate::{
    config::Settings,
    exec::{
        Captured, Pipes, Running, Supervisor,
        in_view::{Fit, Layout, OverlayPlan},
    },
    net::proxy::{self, Query},
};

/// Of what running processes print between two calls, so much is shown.
const LATE_OUTPUT_MAX: usize = 2000;

pub struct Session {
    pub supervisor: Arc<Supervisor>,
    mounted: Vec<OverlayPlan>,
    /// As of the end of the last call.
    pub running: Vec<Running>,
    /// What the proxy asks. Between calls nobody answers, so a new connection waits for the next one.
    queries: Option<mpsc::Receiver<Query>>,
    late_output: Arc<Mutex<Captured>>,
    tasks: JoinSet<()>,
}

impl Session {
    pub fn start() -> io::Result<Self> {
        Ok(Self {
            supervisor: Supervisor::start()?.into(),
            mounted: Vec::new(),
            running: Vec::new(),
            queries: None,
            late_output: Arc::new(Captured::for_process(LATE_OUTPUT_MAX).into()),
            tasks: JoinSet::new(),
        })
    }

    /// Those that are running now.
    pub fn processes(&self) -> Vec<i32> {
        if self.running.is_empty() { Vec::new() } else { self.supervisor.processes() }
    }

    pub fn has_processes(&self) -> bool {
        !self.processes().is_empty()
    }

    pub fn has_mounts(&self) -> bool {
        !self.mounted.is_empty()
    }

    /// How well what is mounted serves a call with this layout.
    pub fn fit(&self, layout: &Layout) -> Fit {
        let mut outdated = Vec::new();
        for wanted in layout.overlay_plans() {
            let Some(mounted) = self.mounted.iter().find(|mounted| mounted.is_for_same_layer(&wanted)) else {
                continue;
            };
            match mounted.fit(&wanted, |path| path.symlink_metadata().is_ok()) {
                Fit::Exact => {}
                Fit::Outdated(paths) => outdated.extend(paths),
                Fit::Wrong => return Fit::Wrong,
            }
        }
        if outdated.is_empty() { Fit::Exact } else { Fit::Outdated(outdated) }
    }

    pub fn add_mounts(&mut self, layout: &Layout) {
        for plan in layout.overlay_plans() {
            if !self.mounted.iter().any(|mounted| mounted.is_for_same_layer(&plan)) {
                self.mounted.push(plan);
            }
        }
    }

    /// The daemon's way into the overlay on `root`, if that is mounted.
    pub fn way_into(&self, work_folder: &Path, root: &Path) -> Option<PathBuf> {
        self.mounted.iter().find(|mounted| mounted.layer.root == root && mounted.layer.upper.is_some())?;
        Some(self.supervisor.path_to(&OverlayPlan::mounted_at(work_folder, root, true)))
    }

    pub fn serve(&mut self, listener: TcpListener, services: UnixStream, settings: &Settings) {
        let (queries, asked) = mpsc::channel(16);
        self.queries = Some(asked);
        self.tasks.spawn(proxy::serve(listener, services, queries, settings));
    }

    /// Passes the proxy's questions to the judge of the current call.
    pub async fn relay_queries(&mut self, link: Option<&proxy::Link>) -> std::convert::Infallible {
        if let Some((asked, link)) = self.queries.as_mut().zip(link) {
            while let Ok(room) = link.queries.reserve().await
                && let Some(query) = asked.recv().await
            {
                room.send(query);
            }
        }
        std::future::pending().await
    }

    /// Goes on reading, since a process would block on a full pipe and die of a closed one.
    pub fn keep_reading(&mut self, Pipes(pipes): Pipes) {
        while self.tasks.try_join_next().is_some() {}
        for mut pipe in pipes {
            let output = self.late_output.clone();
            self.tasks.spawn(async move {
                let mut buffer = vec![0; 32 << 10];
                while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
                    output.lock().unwrap_or_else(PoisonError::into_inner).push(&buffer[..count]);
                }
            });
        }
    }

    /// What the processes of earlier calls have printed since this was last asked.
    pub fn take_late_output(&self) -> Option<Captured> {
        let mut output = self.late_output.lock().unwrap_or_else(PoisonError::into_inner);
        output.end();
        Some(std::mem::replace(&mut *output, Captured::for_process(LATE_OUTPUT_MAX)))
            .filter(|output| !output.is_empty())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.supervisor.end();
    }
}
