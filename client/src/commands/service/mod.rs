//! Having the user's service manager start the daemon, so that jobs survive a reboot.

mod files;
mod manager;

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use ash_shared::{home::Home, private, service};
use manager::Manager;

use crate::{
    autostart::daemon_program,
    error::{Error, ServiceError},
    output,
};

const MANAGER: Manager = Manager::NATIVE;

pub async fn install(dry_run: bool) -> Result<(), Error> {
    let (home, program, main_file) = (Home::locate()?, daemon_program(), MANAGER.main_file()?);
    fs::metadata(&program).map_err(|source| Error::Spawn { program: program.clone(), source })?;
    let files: Vec<_> = paths(&main_file).zip(MANAGER.contents(&program, &home)?).collect();
    let previous = read(&main_file)?;
    if previous.as_ref().is_some_and(|content| !files::names_home(content, &home)) {
        return Err(ServiceError::Foreign(main_file).into());
    }
    if dry_run {
        for (path, content) in &files {
            output::line(&format!("Would write {}:\n{content}", path.display()))?;
        }
        return output::line("Would enable the service, and restart the daemon under it");
    }
    home.prepare()?;
    let written = files.iter().try_for_each(|(path, content)| write(path, content));
    if let Err(error) = written.and_then(|()| Ok(MANAGER.enable()?)) {
        if previous.is_none() {
            // The first failure is the one to report.
            let _ = paths(&main_file).try_for_each(|path| remove(&path));
        }
        return Err(error);
    }
    super::daemon::stop(&home).await?;
    MANAGER.start(&main_file)?;
    let link = service::link(&home);
    remove(&link)?;
    symlink(&main_file, &link).map_err(Error::file("write", link))?;
    output::line(&format!(
        "Installed {} and restarted the daemon under it. It starts when you log in.\n{}",
        main_file.display(),
        MANAGER.advice()
    ))
}

/// Returns whether this home had a service. Another home's is left alone.
pub fn uninstall(dry_run: bool) -> Result<bool, Error> {
    let home = Home::locate()?;
    let link = service::link(&home);
    let main_file = fs::read_link(&link).or_else(|_| MANAGER.main_file())?;
    if !read(&main_file)?.is_some_and(|content| files::names_home(&content, &home)) {
        return Ok(false);
    }
    if dry_run {
        output::line(&format!("Would stop the service and remove {}", main_file.display()))?;
        return Ok(true);
    }
    MANAGER.disable()?;
    paths(&main_file).chain([link]).try_for_each(|path| remove(&path))?;
    MANAGER.reload()?;
    output::line(&format!(
        "Stopped the service and removed {}. Jobs wait until the daemon runs again: ash daemon start",
        main_file.display()
    ))?;
    Ok(true)
}

fn paths(main_file: &Path) -> impl Iterator<Item = PathBuf> {
    MANAGER.file_names().iter().map(|name| main_file.with_file_name(name))
}

fn read(path: &Path) -> Result<Option<String>, Error> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(String::from_utf8_lossy(&bytes).into())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::file("read", path)(error)),
    }
}

fn write(path: &Path, content: &str) -> Result<(), Error> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| private::replace(path, content.as_bytes())).map_err(Error::file("write", path))
}

fn remove(path: &Path) -> Result<(), Error> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::file("remove", path)(error)),
        _ => Ok(()),
    }
}
