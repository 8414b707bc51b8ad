//! The settings that Java and npm get in place of the user's own.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::{
    config::Settings,
    exec::{self, in_view::Replacement},
    files::content,
    git::copies::Copier,
    mask::stand_in,
    paths::{find_program, secrets::canonical},
    policy::Scope,
};

/// Folders with a JDK in each entry.
const JDKS: [&str; 4] = ["/usr/lib/jvm", "~/.sdkman/candidates/java", "~/.jdks", "~/.gradle/jdks"];
const MAX_JDKS: usize = 16;

/// A stand-in for the user's `.npmrc`. Without that, an install would miss their registry, and `ignore-scripts`.
pub fn npm(settings: &Settings, copier: &mut Copier) -> io::Result<Option<PathBuf>> {
    let caller = &settings.caller;
    let named = ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"].into_iter().find_map(|name| caller.os_var(name));
    let file = named.map_or_else(|| caller.expand_home("~/.npmrc"), |file| caller.cwd.join(file));
    let real = file.canonicalize().ok().and_then(|file| content::read(&file, stand_in::MAX_BYTES));
    real.map(|real| copier.store(&stand_in::write(".npmrc", &real, 0).bytes)).transpose()
}

/// Java reads no variable for its proxy but one that it then prints in every run.
pub fn java_proxy(scope: &Scope, copier: &mut Copier) -> io::Result<Vec<Replacement>> {
    let caller = &scope.settings.caller;
    let on_path = canonical(find_program("java", scope.settings));
    let on_path = on_path.iter().filter_map(|java| java.ancestors().nth(2)).map(Path::to_owned);
    let installed =
        JDKS.into_iter().flat_map(|folder| fs::read_dir(caller.expand_home(folder)).into_iter().flatten().flatten());
    let jdks = on_path.chain(caller.os_var("JAVA_HOME").map(PathBuf::from)).chain(installed.map(|entry| entry.path()));
    let files =
        jdks.take(MAX_JDKS).flat_map(|jdk| ["conf", "lib"].map(|folder| jdk.join(folder).join("net.properties")));
    let mut replacements = Vec::new();
    for path in canonical(files) {
        let is_readable =
            scope.is_system(&path) || scope.toolchains.iter().any(|toolchain| path.starts_with(toolchain));
        let is_its_own =
            path.ends_with("net.properties") && !scope.is_project(&path) && !scope.secrets.is_secret(&path, false);
        if let Some(mut text) = content::read(&path, stand_in::MAX_BYTES).filter(|_| is_readable && is_its_own) {
            exec::java_proxy().iter().for_each(|property| text.extend(format!("\n{property}").bytes()));
            replacements.push(Replacement { content: copier.store(&text)?.canonicalize()?, path });
        }
    }
    Ok(replacements)
}
