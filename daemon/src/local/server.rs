//! One `llama-server` for each model in use. It lives for as long as a lease holds it, and a while longer.

use std::{
    collections::HashMap,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use ash_shared::terminal_text::shorten;
use tokio::{sync::Mutex, task::block_in_place};

use super::{
    LocalError,
    program::{PROGRAM, find_server},
    source::check_gguf,
};
use crate::{
    config::{Settings, parse_duration},
    exec::{Plan, Program, Service},
    net::Http,
};

const DEFAULT_IDLE: Duration = Duration::from_secs(600);
/// A model's own context can take tens of gigabytes.
const DEFAULT_CONTEXT_TOKENS: &str = "16384";
const POLL: Duration = Duration::from_millis(25);
const LOG_LINES: usize = 6;
const LOG_LINE_CHARS: usize = 180;
/// No key is among these, nor anything that makes the server listen elsewhere.
const PASSED_ON: &[&str] = &[
    "HOME",
    "PATH",
    "LD_LIBRARY_PATH",
    "CUDA_VISIBLE_DEVICES",
    "LLAMA_ARG_CHAT_TEMPLATE_FILE",
    "LLAMA_ARG_N_GPU_LAYERS",
    "LLAMA_ARG_N_PREDICT",
    "LLAMA_ARG_THREADS",
];

#[derive(Default)]
pub struct Servers {
    /// Held while a server starts, so that questions asked together share one.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    by_model: HashMap<PathBuf, Weak<Server>>,
    started: usize,
}

impl State {
    fn running(&self, model: &Path) -> Option<Arc<Server>> {
        self.by_model.get(model).and_then(Weak::upgrade).filter(|server| server.service.ending().is_none())
    }
}

struct Server {
    service: Service,
    socket: PathBuf,
}

pub struct Lease {
    server: Arc<Server>,
    idle: Duration,
}

impl Servers {
    /// Returns once the model is loaded.
    pub async fn lease(&self, http: &Http, settings: &Settings, model: &Path) -> Result<Lease, LocalError> {
        let idle = settings.variables.parse("ASH_LOCAL_IDLE", parse_duration)?.unwrap_or(DEFAULT_IDLE);
        let mut state = self.state.lock().await;
        if let Some(server) = state.running(model) {
            return Ok(Lease { server, idle });
        }
        state.started += 1;
        // Beside the daemon's socket, whose folder is private, and with no longer a name, so that it fits too.
        let socket = settings.home.socket().with_file_name(format!("m{}.sock", state.started % 1000));
        let server = Arc::new(Server::start(http, settings, model, socket).await?);
        state.by_model.insert(model.into(), Arc::downgrade(&server));
        Ok(Lease { server, idle })
    }

    /// The server, if it is loaded already, and without putting off its end. Fails if none could be started.
    pub fn inspect(&self, settings: &Settings, model: &Path) -> Result<Option<Lease>, LocalError> {
        if let Some(server) = self.state.try_lock().ok().and_then(|state| state.running(model)) {
            return Ok(Some(Lease { server, idle: Duration::ZERO }));
        }
        check_gguf(model)?;
        block_in_place(|| find_server(settings)).map(|_| None)
    }
}

impl Lease {
    pub fn socket(&self) -> &Path {
        &self.server.socket
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (server, idle) = (self.server.clone(), self.idle);
        tokio::spawn(async move {
            tokio::time::sleep(idle).await;
            drop(server);
        });
    }
}

impl Server {
    async fn start(http: &Http, settings: &Settings, model: &Path, socket: PathBuf) -> Result<Self, LocalError> {
        check_gguf(model)?;
        let plan = block_in_place(|| plan(settings, model, &socket))?;
        // A daemon that was killed leaves one behind.
        let _ = block_in_place(|| fs::remove_file(&socket));
        let server = Self { service: Service::start(&plan).await.map_err(LocalError::Spawn)?, socket };
        let clock = Instant::now();
        while !http.is_healthy(&server.socket, settings).await {
            let late = (clock.elapsed() > settings.timeout).then(|| "not ready within AI_TIMEOUT".into());
            if let Some(cause) = server.service.ending().or(late) {
                let lines = server.service.last_lines(LOG_LINES);
                let log: Vec<_> = lines.iter().map(|line| format!("  {}", shorten(line, LOG_LINE_CHARS))).collect();
                return Err(LocalError::NotReady { model: model.into(), cause, log: log.join("\n") });
            }
            tokio::time::sleep(POLL).await;
        }
        block_in_place(|| fs::set_permissions(&server.socket, Permissions::from_mode(0o600)))
            .map_err(LocalError::Spawn)?;
        log!(info, "local.started", model = %model.display(), seconds = clock.elapsed().as_secs_f64());
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = block_in_place(|| fs::remove_file(&self.socket));
        log!(info, "local.stopped");
    }
}

fn plan(settings: &Settings, model: &Path, socket: &Path) -> Result<Plan, LocalError> {
    let variable = |name: &str| settings.variables.get(name).map(|setting| setting.value.as_str());
    let context = variable("LLAMA_ARG_CTX_SIZE").unwrap_or(DEFAULT_CONTEXT_TOKENS);
    let mut argv = vec![PROGRAM.into(), "--model".into(), model.into(), "--host".into(), socket.into()];
    argv.extend(["--ctx-size", context, "--jinja"].map(Into::into));
    let server = Program {
        program: find_server(settings)?,
        argv,
        env: PASSED_ON.iter().filter_map(|&name| Some((name.into(), variable(name)?.into()))).collect(),
        confinement: None,
        holes: Default::default(),
    };
    Ok(Plan::new("/".into(), vec![server]))
}
