//! The checks of `ash doctor` that only the daemon can make.

use std::{path::PathBuf, time::Duration};

use ash_proto::v1::Check;
use tokio::task::block_in_place;

use crate::{
    changes::{ChangeError, Health, Sets},
    config::{Caller, Settings},
    domain::{counted, size},
    failure::Failure,
    files::tree,
    local::LocalError,
    paths::{self, Level, RealDisk, places, toolchain_settings::Verdict},
    policy,
    provider::{self, ProviderError},
    store::StoreError,
    turn::Services,
};
use crate::{config::ViewChoice, domain::ViewKind};

const MIN_FREE_BYTES: u128 = 1 << 20;
const MANY_PENDING: usize = 10;
const LARGE_PENDING_BYTES: u64 = 1 << 30;
const PROBE_TIMEOUT: Duration = Duration::from_secs(15);

pub async fn examine(services: &Services, caller: Caller) -> Vec<Check> {
    let mut checks = vec![database(services).await];
    checks.extend(block_in_place(|| changes(services)));
    let settings = match block_in_place(|| Settings::load(&services.home, caller)) {
        Ok(settings) => settings,
        Err(error) => {
            checks.push(Check::fail("settings", error, "correct that. Sandbox and provider were not checked"));
            return checks;
        }
    };
    checks.push(Check::ok("settings", "all are valid"));
    checks.extend(block_in_place(|| policy::warnings(&settings, &RealDisk)).iter().map(|warning| {
        let (detail, fix) = split_advice(warning);
        Check::warn("settings", detail, fix)
    }));
    checks.extend(block_in_place(|| toolchains(&settings)));
    checks.extend([sandbox(&settings), view(services, &settings).await, provider(services, &settings).await]);
    checks
}

/// A message's last sentence says what to do.
fn split_advice(message: &str) -> (&str, &str) {
    message.rsplit_once(". ").unwrap_or((message, "correct that"))
}

fn changes(services: &Services) -> Vec<Check> {
    const NAME: &str = "changes";
    let Health { faults, pending, pending_bytes } = Sets::of(&services.home).health();
    let failed = |fault: &ChangeError| {
        let message = fault.to_string();
        let (detail, fix) = split_advice(&message);
        Check::fail(NAME, detail, fix)
    };
    let mut checks: Vec<_> = faults.iter().map(failed).collect();
    if pending >= MANY_PENDING || pending_bytes >= LARGE_PENDING_BYTES {
        let detail = format!("{} in {}, kept until you decide", size(pending_bytes), counted(pending, "pending set"));
        let fix = "see: ash changes list\nthen, for each: ash changes apply ID, or ash changes discard ID";
        checks.push(Check::warn(NAME, detail, fix));
    }
    checks
}

async fn database(services: &Services) -> Check {
    const NAME: &str = "database";
    let (store, path) = (&services.store, services.home.database());
    let examined = async {
        store.check_pages().await?;
        store.check_writing().await?;
        Ok::<_, StoreError>((store.catch_up().await?, store.damaged_conversations().await?))
    };
    let (postponed, damaged) = match examined.await {
        Ok(found) => found,
        Err(error) => {
            let message = error.to_string();
            let (detail, fix) = split_advice(&message);
            return Check::fail(NAME, detail, fix);
        }
    };
    let free = block_in_place(|| tree::free_bytes(&path));
    // A commit can succeed on a full disk, for as long as the write-ahead log has room of its own.
    if let Some(free) = free.ok().filter(|&free| free < MIN_FREE_BYTES) {
        let detail = format!("the disk that holds {} is full ({} KiB are free)", path.display(), free >> 10);
        Check::fail(NAME, detail, "free some space there")
    } else if postponed > 0 {
        let detail = format!("{postponed} records wait in memory, as {} has no room for them", path.display());
        Check::fail(NAME, detail, "free some space on its disk, before the daemon stops")
    } else if !damaged.is_empty() {
        let ids = damaged.join(" ");
        let fix = format!("to keep what is left: ash history export {ids}\nthen: ash history rm {ids}");
        Check::fail(NAME, format!("these conversations have a damaged turn: {ids}"), fix)
    } else {
        Check::ok(NAME, format!("{} is sound", path.display()))
    }
}

/// A build in the view may fail without its settings.
fn toolchains(settings: &Settings) -> Vec<Check> {
    const NAME: &str = "toolchain";
    let check = |(file, verdict): (PathBuf, Verdict)| match verdict {
        Verdict::Unknown(part) => {
            let detail =
                format!("{} is hidden from the model, as ash cannot tell that {part} holds no login", file.display());
            Check::warn(NAME, detail, format!("if it holds none, add {file:?} to read, under [sandbox] in config.toml"))
        }
        _ => Check::ok(NAME, format!("{} is hidden from the model, as it holds a login", file.display())),
    };
    places::toolchains(settings).secrets.into_iter().map(check).collect()
}

fn sandbox(settings: &Settings) -> Check {
    let level = Level::of(settings);
    let fix = match level {
        Level::Landlock(_) | Level::Seatbelt => return Check::ok("sandbox", level),
        Level::Off => "remove mode from [sandbox] in config.toml",
        Level::Missing if settings.file.sandbox.max_abi == Some(0) => "remove max_abi from [sandbox] in config.toml",
        Level::Missing => "use Linux 5.13 or later, with landlock in the kernel's lsm= list",
    };
    Check::warn("sandbox", level, fix)
}

async fn view(services: &Services, settings: &Settings) -> Check {
    const NAME: &str = "view";
    const LOCAL_DISK: &str = "set ASH_HOME to a folder on a local file system, such as ext4, XFS or Btrfs";
    const NO_NETWORK: &str = "commands are rehearsed and their changes reviewed, but the shell has no network";
    if !Level::of(settings).confines() {
        return Check::warn(NAME, "none, and no shell, as there is no sandbox", "see the sandbox, above");
    }
    services.views.forget().await;
    let choice = settings.file.sandbox.view;
    let copy = match services.views.choose(settings).await {
        Ok(ViewKind::Overlay) => {
            return Check::ok(NAME, "copy-on-write: commands are rehearsed, and their changes reviewed");
        }
        Ok(ViewKind::Copy) => "a copy",
        Ok(ViewKind::CopyElsewhere) => "a copy under a path of its own",
        Err(cause) => {
            let none = format!("none, as {cause}; a shell can only read, and the file tools stage their changes");
            return match block_in_place(|| paths::check_viewable(settings)) {
                Ok(()) => Check::warn(NAME, none, LOCAL_DISK),
                Err(_) if choice == ViewChoice::None => {
                    Check::warn(NAME, none, "remove view from [sandbox] in config.toml")
                }
                Err(_) => Check::ok(NAME, none),
            };
        }
    };
    if choice == ViewChoice::Copy || !cfg!(target_os = "linux") {
        return Check::ok(NAME, format!("{copy}: {NO_NETWORK}"));
    }
    let cause = services.views.overlay(&services.home).await.err().unwrap_or_default();
    let fix = match block_in_place(apparmor_fix) {
        _ if !cause.contains("are refused") => LOCAL_DISK.into(),
        Some(fix) => fix,
        None => {
            "allow user namespaces: sudo sysctl user.max_user_namespaces=15000. In Docker, start the container with \
                 --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
                .into()
        }
    };
    Check::warn(NAME, format!("{copy}, as {cause}: {NO_NETWORK}"), fix)
}

/// Where AppArmor keeps user namespaces from programs that have no profile, as on Ubuntu 24.04.
fn apparmor_fix() -> Option<String> {
    const FILE: &str = "/etc/apparmor.d/ashd";
    std::fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        .ok()
        .filter(|value| value.trim() == "1")?;
    let program = std::env::current_exe().ok()?;
    let profile = format!("abi <abi/4.0>, profile ashd {program:?} flags=(unconfined) {{ userns, }}");
    let echo = crate::tool::command_line(&["echo".into(), profile]);
    Some(format!("{echo} | sudo tee {FILE} && sudo apparmor_parser -r {FILE} && ash daemon restart"))
}

async fn provider(services: &Services, settings: &Settings) -> Check {
    const NAME: &str = "provider";
    let mut chosen = match services.targets.choose(settings, None, &mut Vec::new()).await {
        Ok(chosen) => chosen,
        Err(error) => return Check::fail(NAME, error, "correct that, or choose a provider: ash setup"),
    };
    match services.targets.start(&mut chosen, settings).await {
        Ok(()) => {}
        Err(Failure::Local(LocalError::NoServer { advice })) => {
            return Check::fail(NAME, "llama-server is not on your PATH", advice);
        }
        Err(error) => return Check::fail(NAME, error, "update llama.cpp, or choose another model: ash setup --local"),
    }
    let target = &chosen.target;
    let choice = format!("{}/{}", target.name, target.model);
    if target.socket.is_some() {
        return Check::ok(NAME, format!("{choice} is loaded in llama-server"));
    }
    let listed = tokio::time::timeout(PROBE_TIMEOUT, provider::models(&services.http, settings, target)).await;
    let is_chosen =
        |model: &provider::ModelInfo| model.id.trim_end_matches(":latest") == target.model.trim_end_matches(":latest");
    match listed.unwrap_or(Err(ProviderError::Silent(PROBE_TIMEOUT))) {
        Ok(models) if models.iter().any(is_chosen) => Check::ok(NAME, format!("{choice} at {}", target.origin())),
        Ok(_) => {
            let detail = format!("{} answers, but does not list {}", target.origin(), target.model);
            Check::warn(NAME, detail, "if questions fail, pick one from 'ash models' with: ash setup --model MODEL")
        }
        Err(error) => Check::fail(NAME, error.explain(target), "check the address and key, or choose again: ash setup"),
    }
}
