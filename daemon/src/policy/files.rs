//! What the daemon's own file tools may touch. They run outside the sandbox, so these rules are their only guard,
//! together with opening each path without following a symlink. A read resolves its links first, and is judged by where
//! they lead.

use std::{
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use super::{Opening, Refusal, Rights, Scope, arguments::Rules, confinement::link_roots, needs::Needs};
use crate::{
    domain::Effect,
    paths::{Facts, is_kernel, secrets::is_named_as_secret},
};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    Scratch,
    Workspace,
    Project,
}

#[derive(Debug)]
pub enum FileOperation {
    Read(Lines),
    /// Unless `exact`, the file keeps its form: line ends, byte order mark and control characters.
    Write {
        content: String,
        purpose: Option<String>,
        exact: bool,
    },
    Append(String),
    Edit {
        old: String,
        new: String,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Lines {
    /// From 1.
    pub from: usize,
    pub count: usize,
}

impl Lines {
    pub const ALL: Self = Self { from: 1, count: usize::MAX };
}

impl FileOperation {
    pub fn is_read(&self) -> bool {
        matches!(self, Self::Read(_))
    }
}

#[derive(Debug)]
pub struct FileAction {
    pub area: Area,
    pub folder: PathBuf,
    /// Plain names only.
    pub path: PathBuf,
    pub operation: FileOperation,
    /// Those that it was decided on.
    pub facts: Arc<Facts>,
}

pub(super) fn action(
    area: Area,
    written: &str,
    operation: FileOperation,
    scope: &Scope,
    needs: &mut Needs,
) -> Result<FileAction, Refusal> {
    let folder = match area {
        Area::Scratch => scope.scratch.clone(),
        Area::Workspace => scope.settings.home.join("workspace"),
        Area::Project => scope.project.clone(),
    };
    let path = match area {
        // The project's dotfiles are plain files, but for the secret and protected ones.
        Area::Project if !scope.settings.tools.strict => {
            beneath(written, &folder).ok_or_else(|| Refusal::NotBeneath(written.into()))?
        }
        _ => relative(written, &folder, &Rules::new(scope, false))?,
    };
    let whole = folder.join(&path);
    match (area, &operation) {
        (Area::Project, _) if scope.secrets.is_private(&whole) && !scope.is_secret_as(&whole, false) => {
            return Err(Refusal::Private(written.into()));
        }
        (Area::Project, _) if scope.is_protected(&whole) || is_kernel(&whole) || is_linked_secret(&whole, scope) => {
            return Err(Refusal::Protected(written.into()));
        }
        (Area::Project, _) => needs.stages = true,
        (Area::Scratch, _) | (Area::Workspace, FileOperation::Read(_)) => {}
        (Area::Workspace, _) => needs.add("the workspace tool", [Effect::Persist]),
    }
    Ok(FileAction { area, folder, path, operation, facts: scope.facts.clone() })
}

/// By the rules for a path that a command names, but a project's dotfiles are plain files, as they are to edit.
pub(super) fn read(
    written: &str,
    lines: Lines,
    scope: &Scope,
    rights: &Rights,
    needs: &mut Needs,
) -> Result<FileAction, Refusal> {
    let settings = scope.settings;
    let facts = scope.facts.clone();
    let open = Opening::agreed(scope, rights);
    let scope = &Opening::apply(&open, scope);
    let named = scope.project.join(settings.caller.expand_home(written));
    let (_, end) = scope.disk.follow(&named);
    let path =
        end.filter(|_| !written.contains(char::is_control)).ok_or_else(|| Refusal::NotBeneath(written.into()))?;
    let is_own_skill = scope.is_in_own_skill(&path) && !is_named_as_secret(written, false);
    if settings.tools.strict && !is_own_skill && !scope.is_in_project_skill(&path) {
        Rules::new(scope, false).check_plain(written)?;
    }
    if is_kernel(&path) {
        return Err(Refusal::CannotWork("this tool reads nothing in /proc, /sys or /dev"));
    }
    if !path.starts_with(&scope.scratch) && !is_own_skill {
        // The user's own tools may be run, and the rest of ASH_HOME is secret.
        let opening = Opening::of(&named, scope).ok().flatten().filter(|opening| opening.path == path);
        let opening = opening.ok_or_else(|| Refusal::Secret(written.into()))?;
        let is_toolchain = scope.is_toolchain(&path);
        if is_linked_secret(&path, scope) {
            return Err(Refusal::Secret(written.into()));
        } else if opening.effect == Effect::ReadHidden && !is_toolchain {
            return Err(Refusal::Private(written.into()));
        }
        if !scope.is_project(&path) {
            Rules::new(scope, false).check_plain(&path.to_string_lossy())?;
        }
        if !(is_toolchain
            || scope.is_project(&path)
            || scope.is_system(&path)
            || open.iter().any(|it| it.covers(&opening)))
        {
            needs.add("ash_read_project_file", [Effect::ReadOutside]);
            needs.outside.push(path.clone());
        }
    }
    let folder =
        if path.starts_with(&scope.project) && path != scope.project { &*scope.project } else { Path::new("/") };
    let inner = path.strip_prefix(folder).unwrap_or(&path).into();
    Ok(FileAction {
        area: Area::Project,
        folder: folder.into(),
        path: inner,
        operation: FileOperation::Read(lines),
        facts,
    })
}

fn is_linked_secret(path: &Path, scope: &Scope) -> bool {
    let linked = scope.disk.linked_secrets(&link_roots(&[path.into()], scope), &scope.secrets);
    linked.iter().any(|secret| path.starts_with(secret))
}

pub(super) fn relative(written: &str, folder: &Path, rules: &Rules) -> Result<PathBuf, Refusal> {
    let path = beneath(written, folder).ok_or_else(|| Refusal::NotBeneath(written.into()))?;
    rules.check_plain(&path.to_string_lossy())?;
    Ok(path)
}

fn beneath(written: &str, folder: &Path) -> Option<PathBuf> {
    let path = Path::new(written);
    let names = path.strip_prefix(folder).unwrap_or(path).components().filter(|part| *part != Component::CurDir);
    let names: PathBuf =
        names.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect::<Option<_>>()?;
    let is_plain = !written.contains(|c: char| c.is_control()) && !written.starts_with("~/");
    (is_plain && (1..=MAX_DEPTH).contains(&names.components().count())).then_some(names)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn a_path_may_be_relative_or_spelt_out() {
        for written in ["a/b", "./a//b", "/base/a/b"] {
            assert_eq!(beneath(written, Path::new("/base")), Some("a/b".into()));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn no_accepted_path_leads_out(written in "(/|\\.|\\.\\.|base|a|é|~|\0|\n){0,9}") {
            if let Some(path) = beneath(&written, Path::new("/base")) {
                let text = path.to_str().unwrap();
                prop_assert!(text.split('/').all(|name| !["", ".", ".."].contains(&name)) && !text.contains(['\0', '\n']));
            }
        }
    }
}
