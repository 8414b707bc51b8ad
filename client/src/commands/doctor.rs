//! `ash doctor`. The files are checked here, since a wrong mode may be why the daemon does not start.

use std::{env, fs, path::Path};

use ash_proto::v1::{Check, setup_client::SetupClient};
use ash_shared::{home::Home, private};
use nix::unistd::{AccessFlags, access};

use super::{init::Shell, rc_file::RcFile};
use crate::{
    caller, connect,
    error::Error,
    flags::Format,
    hook::{self, Hook},
    output,
};

/// Others must not read these, nor write anything in `ASH_HOME`.
const PRIVATE: &[&str] = &["config.toml", ".ash_env", "ash.db", "run", "logs", "scratch"];

pub async fn execute(format: Format) -> Result<(), Error> {
    let (home, caller) = (Home::locate()?, caller::describe()?);
    let mut checks = check_files(&home);
    checks.push(check_name(&env::current_exe().and_then(|path| path.canonicalize()).map_err(Error::Runtime)?));
    checks.extend(check_hook());
    let diagnosis = async { Ok::<_, Error>(SetupClient::new(connect::daemon().await?).diagnose(caller).await?) };
    match diagnosis.await {
        Ok(diagnosis) => {
            checks.push(Check::ok("daemon", format!("answers on {}", home.socket().display())));
            checks.extend(diagnosis.into_inner().checks);
        }
        Err(error) => {
            let fix = "put that right, then run 'ash daemon restart'. Settings, sandbox and provider were not checked";
            checks.push(Check::fail("daemon", error, fix));
        }
    }
    if format.json {
        output::json(&checks)?;
    } else {
        checks.iter().try_for_each(show)?;
    }
    match checks.iter().filter(|check| check.failed()).count() {
        0 => Ok(()),
        failed => Err(Error::Unhealthy { failed, checks: checks.len() }),
    }
}

fn show(check: &Check) -> Result<(), Error> {
    let fix = if check.fix.is_empty() { String::new() } else { format!("\nfix: {}", check.fix) };
    let text = format!("{}{fix}", check.detail).replace('\n', &format!("\n{:16}", ""));
    output::line(&format!("{:<6}{:<10}{text}", check.status, check.name))
}

/// Whether `ash` means this program. Debian and BusyBox use the name for a shell, and an older copy may come first.
fn check_name(this: &Path) -> Check {
    let search = env::var_os("PATH").unwrap_or_default();
    let runs = |path: &Path| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    let fault = match env::split_paths(&search).map(|folder| folder.join("ash")).find(|path| runs(path)) {
        Some(found) if found.canonicalize().is_ok_and(|real| real == this) => {
            return Check::ok("command", format!("'ash' is this program, at {}", found.display()));
        }
        Some(found) => format!("'ash' on PATH is {}, which is not this program", found.display()),
        None => "there is no 'ash' on PATH".into(),
    };
    let fix = format!(
        "for your prompt, run: {} install\nfor scripts too, add to your profile: export PATH={}:\"$PATH\"",
        quoted(this),
        quoted(this.parent().unwrap_or(this))
    );
    Check::warn("command", fault, fix)
}

/// Says nothing to a user who has not installed the hook.
fn check_hook() -> Option<Check> {
    let Some(Hook { shell, is_displaced }) = Hook::of_this_call() else {
        let shell = Shell::of(&hook::users_shell())?;
        let file = RcFile::read(shell).ok().filter(|file| file.has_block().unwrap_or(true))?;
        let fault = format!("it is in {}, but this call did not come through it", file.path.display());
        let fix = format!(
            "run 'ash install --shell {0}', then 'exec {0}', and type 'ash doctor' at the prompt.\nIf this stays, \
             something in that file stops before ash's block, or defines 'ash' after it",
            shell.name()
        );
        return Some(Check::warn("hook", fault, fix));
    };
    if !is_displaced {
        return Some(Check::ok("hook", format!("{} shows it each line at Enter", shell.name())));
    }
    let fix = match shell {
        Shell::Bash => {
            "run 'exec bash', as a command may have replaced PROMPT_COMMAND.\nIf ~/.bashrc or ~/.inputrc binds Enter (\\C-m or \\r), remove that, or make it a macro that ends in \\C-j.\n\
             The hook also needs bash 4.4, line editing, a TERM other than dumb, and a PROMPT_COMMAND \
             that is not read-only"
        }
        Shell::Zsh => {
            "remove what replaces the zle-line-finish widget at each prompt, or turns zle off. Then: exec zsh"
        }
        Shell::Fish => "remove what binds Enter at each prompt. Then: exec fish",
    };
    let fault = format!("it is displaced: {} ran this line without showing it to the hook at Enter", shell.name());
    Some(Check::warn("hook", fault, fix))
}

fn quoted(path: &Path) -> String {
    Shell::Bash.quote(&path.to_string_lossy())
}

fn check_files(home: &Home) -> Vec<Check> {
    let mut paths: Vec<_> = fs::read_dir(home.root()).into_iter().flatten().flatten().map(|file| file.path()).collect();
    paths.extend([home.root().into(), home.token()]);
    paths.sort();
    let is_private = |path: &Path| path == home.token() || PRIVATE.iter().any(|name| path == home.join(name));
    let faults: Vec<_> = paths.iter().filter_map(|path| check_mode(path, is_private(path))).collect();
    if faults.is_empty() {
        vec![Check::ok("files", format!("{} is yours alone", home.root().display()))]
    } else {
        faults
    }
}

fn check_mode(path: &Path, is_private: bool) -> Option<Check> {
    let metadata = fs::metadata(path).ok()?;
    let access = if private::others_can_write(&metadata) {
        "write to"
    } else if is_private && private::others_can_read(&metadata) {
        "read"
    } else {
        return None;
    };
    let quoted = quoted(path);
    let owned = std::os::unix::fs::MetadataExt::uid(&metadata) == nix::unistd::geteuid().as_raw();
    let chown = if owned { String::new() } else { format!("sudo chown \"$USER\" {quoted} && ") };
    let fix = format!("{chown}chmod {} {quoted}", if metadata.is_dir() { 700 } else { 600 });
    Some(Check::fail("files", format!("others can {access} {}", path.display()), fix))
}
