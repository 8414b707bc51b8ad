//! `[notify]` in `config.toml`. The answer is a model's text, so it travels only as data.

use std::time::Duration;

use ash_shared::{
    home::Home,
    terminal_text::{shorten, strip},
};
use tokio::task::block_in_place;

use crate::{
    config::{Caller, Settings},
    exec::{self, Bounds},
    store::InboxItem,
};

const BOUNDS: Bounds = Bounds { timeout: Duration::from_secs(10), output_max: 1 << 20 };
const VARIABLE_CHARS: usize = 4000;
const DESKTOP_CHARS: usize = 300;

/// Returns a note for each thing that failed.
pub async fn send(home: &Home, caller: &Caller, item: &InboxItem) -> Vec<String> {
    // The run's folder may be gone, or hold someone else's files.
    let settings = match block_in_place(|| Settings::load(home, Caller { cwd: home.root().into(), ..caller.clone() })) {
        Ok(settings) => settings,
        Err(error) => return vec![format!("no notification was sent: {error}")],
    };
    let notify = &settings.file.notify;
    let commands = [
        notify.desktop.then(|| ("notify.desktop", desktop(item))),
        (!notify.command.is_empty()).then(|| ("notify.command", notify.command.clone())),
    ];
    let mut faults = Vec::new();
    for (setting, argv) in commands.into_iter().flatten() {
        let program = argv[0].clone();
        if let Err(error) = exec::run_trusted(argv, environment(caller, item), &settings, BOUNDS).await {
            faults.push(format!("{setting} ({program}) sent nothing: {error}"));
        }
    }
    faults
}

fn environment(caller: &Caller, item: &InboxItem) -> Vec<(String, String)> {
    let mut env = caller.env.clone();
    let told = [
        ("ASH_ANSWER", item.answer.as_str()),
        ("ASH_PROMPT", &item.prompt),
        ("ASH_STATUS", &item.status.to_string()),
        ("ASH_ERROR", item.error.as_deref().unwrap_or_default()),
        ("ASH_JOB", item.job.as_deref().unwrap_or_default()),
        ("ASH_RUN", &item.run),
    ];
    env.extend(told.map(|(name, text)| (name.into(), shorten(strip(text).trim(), VARIABLE_CHARS))));
    // A job keeps no desktop session's variables. With systemd, the session bus is found through this folder.
    let runtime = format!("/run/user/{}", nix::unistd::geteuid());
    if block_in_place(|| std::path::Path::new(&runtime).is_dir()) {
        env.entry("XDG_RUNTIME_DIR".into()).or_insert(runtime);
    }
    env.into_iter().collect()
}

fn desktop(item: &InboxItem) -> Vec<String> {
    let source = item.job.as_ref().map_or_else(|| format!("run {}", item.run), |job| format!("job {job}"));
    let title = format!("ash: {source}: {}", item.status);
    let body = shorten(strip(item.error.as_ref().unwrap_or(&item.answer)).trim(), DESKTOP_CHARS);
    if cfg!(target_os = "macos") {
        const SCRIPT: &str = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run";
        ["osascript", "-e", SCRIPT, "--", &title, &body].map(String::from).to_vec()
    } else {
        // notify-send reads backslash escapes in the body, and the desktop then reads markup.
        let body = body.replace('\\', r"\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        ["notify-send", "--app-name=ash", "--", &title, &body].map(String::from).to_vec()
    }
}
