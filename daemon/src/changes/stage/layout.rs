//! Works out the view for one call: its overlays, what they mask, and what must be put back over a mask or `/tmp`.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsString,
    fs, io,
    num::NonZeroU64,
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::MetadataExt,
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{Stage, Views};
use crate::{
    changes::git_index::Index,
    exec::view::{Layer, Limits, Mask, StandIn, View},
    policy::{
        self, Grants, Scope, is_kernel, links,
        search::{self, Found},
    },
};

/// Half of what the systemd unit allows the daemon and all its tools.
const USUAL_PROCESSES: u64 = 2048;

impl Stage {
    /// The view for processes with these grants, which learn of the secrets that it finds. The flag tells whether the
    /// project was too big to search whole.
    pub fn view(
        &mut self,
        scope: &Scope,
        views: &Views,
        grants: &mut [&mut Grants],
        is_shell: bool,
    ) -> io::Result<(View, bool)> {
        self.begin(scope)?;
        let is_read = |root: &&PathBuf| {
            grants
                .iter()
                .flat_map(|grants| &grants.searched)
                .any(|path| path.starts_with(root) || root.starts_with(path))
        };
        let linked = scope
            .repository
            .iter()
            .map(|repository| &repository.common)
            .filter(|common| !common.starts_with(&scope.project));
        let roots: BTreeSet<_> = linked
            .filter(|common| grants.iter().any(|it| it.searched.contains(common)))
            .chain([&scope.project])
            .collect();
        let sandbox = &scope.settings.file.sandbox;
        let mut view = View {
            workshop: self.workshop(),
            writable: grants.iter().any(|grants| grants.stages),
            is_masked: roots.iter().any(is_read),

            scratch: Some(scope.scratch.clone()),
            private: is_shell.then(|| self.tmp()),
            limits: Limits {
                processes: sandbox.max_processes.map_or(USUAL_PROCESSES, NonZeroU64::get),
                memory: sandbox.max_memory.map(NonZeroU64::get),
                staged: scope.settings.file.changes.max_bytes,
                staged_before: self.bytes + crate::exec::leftovers::disk_use(std::slice::from_ref(&scope.scratch)),
                staged_in: vec![self.staged(), scope.scratch.clone()],
            },
            ..View::default()
        };
        view.blanked = if is_shell { policy::denied_programs(scope.settings) } else { Vec::new() };
        blank_system_secrets(&mut view, scope, views, grants);
        let (mut found, mut carried) = (Found::default(), BTreeSet::new());
        if view.is_masked {
            roots.iter().for_each(|root| views.search.search(root, false, &scope.secrets, &mut found));
            self.mask(&roots, scope, grants, &mut found);
        }
        let ran_out = found.ran_out;
        let is_covered = |path: &Path| {
            let in_tmp = is_shell && path.starts_with("/tmp") && !roots.iter().any(|root| path.starts_with(root));
            in_tmp || (view.is_masked && self.masks.iter().any(|mask| path.starts_with(&mask.path)))
        };
        let mut within = Found::default();
        for grants in grants.iter() {
            let searched = grants.searched.iter().map(|path| (path, Some(false)));
            let readable = searched.chain(grants.programs.iter().map(|path| (path, Some(true))));
            // A masked file is never put back for being in the project, and /tmp itself stays the view's own.
            let readable = readable
                .filter(|(path, _)| !self.masks.iter().any(|mask| mask.path == **path && !scope.secrets.hides(path)));
            for (path, shallow) in readable.chain(grants.trusted.iter().map(|path| (path, None))) {
                if !is_covered(path)
                    || path == Path::new("/tmp")
                    || (shallow == Some(false) && self.is_off_limits(path, scope))
                {
                    continue;
                }
                if !path.is_dir() {
                    view.files.push(path.clone());
                } else if carried.insert(path.clone())
                    && let Some(shallow) = shallow
                {
                    views.search.search(path, shallow, &grants.secrets, &mut within);
                    within
                        .secrets
                        .extend(grants.secrets.paths.iter().filter(|secret| secret.starts_with(path)).cloned());
                }
            }
        }
        within.secrets.extend(
            within.linked.iter().filter(|target| carried.iter().any(|folder| target.starts_with(folder))).cloned(),
        );
        let mut masks: BTreeMap<_, _> =
            self.masks.iter().filter(|_| view.is_masked).map(|mask| (mask.path.clone(), mask.clone())).collect();
        add_masks(&mut masks, &within);
        self.lay_out(&mut view, &roots, &carried, &masks)?;
        view.stand_ins = self.marked_indexes(scope, views, &found, &view)?;
        view.foreign = found.foreign;
        self.is_unchecked |= view.writable;
        if view.writable { self.save() } else { Ok(()) }.map(|()| (view, ran_out))
    }

    /// A path in the project is read through its masks. Only ash's own folders are put back over one.
    fn is_off_limits(&self, path: &Path, scope: &Scope) -> bool {
        path.starts_with(&scope.project) && !path.starts_with(scope.settings.home.root())
    }

    fn mask(&mut self, roots: &BTreeSet<&PathBuf>, scope: &Scope, grants: &mut [&mut Grants], found: &mut Found) {
        let is_within = |path: &Path| roots.iter().any(|root| path.starts_with(root));
        let searched: Vec<_> = roots.iter().copied().cloned().collect();
        for grants in grants {
            let others: Vec<_> = std::mem::take(&mut grants.link_roots)
                .into_iter()
                .filter(|root| !is_within(root) || scope.secrets.hides(root))
                .collect();
            found.linked.extend(links::search(&others, &searched, &scope.secrets));
            grants.hide(found.linked.clone());
        }
        let named =
            scope.secrets.paths.iter().chain(&found.linked).filter(|path| is_within(path) && !roots.contains(path));
        found.secrets.extend(named.cloned().collect::<Vec<_>>());
        let other_names: Vec<_> =
            roots.iter().flat_map(|root| search::hard_links(root, &scope.secrets, found)).collect();
        found.secrets.extend(other_names);
        self.ways.extend(found.ways.drain(..));
        let mut masks = self.masks.drain(..).map(|mask| (mask.path.clone(), mask)).collect();
        add_masks(&mut masks, found);
        self.masks = masks.into_values().collect();
    }

    fn lay_out(
        &mut self,
        view: &mut View,
        roots: &BTreeSet<&PathBuf>,
        carried: &BTreeSet<PathBuf>,
        masks: &BTreeMap<PathBuf, Mask>,
    ) -> io::Result<()> {
        let (mounts, mut layers) = (mount_points(), BTreeMap::new());
        for (top, is_staged) in
            carried.iter().map(|folder| (folder, false)).chain(roots.iter().map(|root| (*root, true)))
        {
            let mut waiting = vec![top.clone()];
            while let Some(root) = waiting.pop() {
                let is_split = holds_a_mount(&root, &mounts);
                let entries = is_split.then(|| fs::read_dir(&root)).transpose()?.into_iter().flatten().flatten();
                let folders =
                    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path());
                waiting.extend(folders.filter(|folder| !masks.contains_key(folder) && !is_kernel(folder)));
                let upper = is_staged.then(|| self.layer(&root)).transpose()?;
                layers.insert(root.clone(), Layer { root, upper, is_split });
            }
        }
        // One that lies beneath another in the same overlay is hidden with it.
        let is_needed = |mask: &&Mask| {
            let above = mask.path.ancestors().skip(1).take_while(|folder| !layers.contains_key(*folder));
            above.into_iter().all(|folder| !masks.contains_key(folder)) && mask.path.symlink_metadata().is_ok()
        };
        view.masks = masks.values().filter(is_needed).cloned().collect();
        view.layers = layers.into_values().collect();
        Ok(())
    }

    /// A copy of each index that tracks something masked, with that marked as unchanged.
    fn marked_indexes(&self, scope: &Scope, views: &Views, found: &Found, view: &View) -> io::Result<Vec<StandIn>> {
        let mut stand_ins = Vec::new();
        for tree in &found.work_trees {
            let masked = view.masks.iter().filter_map(|mask| mask.path.strip_prefix(tree).ok());
            let masked: BTreeSet<_> = masked.map(|path| path.as_os_str().as_bytes()).collect();
            if masked.is_empty() {
                continue;
            }
            let folder = policy::Repository::of(tree, &scope.secrets)
                .map_or_else(|| tree.join(".git"), |repository| repository.own);
            let path = folder.join("index");
            let Ok(status) = path.symlink_metadata() else { continue };
            let key = format!("{:?} {masked:?}", (status.dev(), status.ino(), status.ctime(), status.ctime_nsec()));
            let is_masked = |name: &[u8]| {
                let folders = name.iter().enumerate().filter(|(_, byte)| **byte == b'/').map(|(at, _)| &name[..at]);
                folders.chain([name]).any(|path| masked.contains(path))
            };
            let mark = || Index::read(&path).and_then(|mut index| index.mark(true, is_masked).then_some(index));
            if let Some(index) = views.unless_known_vain(&key, mark) {
                let content = self.workshop().join(format!("index-{}", stand_ins.len()));
                fs::write(&content, index.into_bytes())?;
                stand_ins.push(StandIn { path, content });
            }
        }
        Ok(stand_ins)
    }
}

/// For root, `/etc` is searched. Covering the few secrets that a remembered search finds there spares the sandbox its walk.
fn blank_system_secrets(view: &mut View, scope: &Scope, views: &Views, grants: &mut [&mut Grants]) {
    let etc = Path::new("/etc");
    let is_searched = |grants: &&mut Grants| grants.searched.iter().any(|path| path == etc);
    if scope.project.starts_with(etc) || scope.secrets.holds_a_home(etc) || !grants.iter().all(is_searched) {
        return;
    }
    let mut found = Found::default();
    views.search.search(etc, false, &scope.secrets, &mut found);
    found.secrets.extend(
        scope
            .secrets
            .paths
            .iter()
            .chain(&found.linked)
            .filter(|path| path.starts_with(etc))
            .cloned()
            .collect::<Vec<_>>(),
    );
    view.blanked.extend(found.secrets.into_iter().chain(found.unreached));
    for grants in grants {
        grants.searched.retain(|path| path != etc);
        grants.secrets.paths.retain(|path| !path.starts_with(etc));
        grants.hide(found.linked.iter().filter(|path| !path.starts_with(etc)).cloned().collect());
        grants.trusted.push(etc.into());
    }
}

fn add_masks(masks: &mut BTreeMap<PathBuf, Mask>, found: &Found) {
    let all = found.secrets.iter().map(|path| (path, true)).chain(found.unreached.iter().map(|path| (path, false)));
    for (path, is_secret) in all {
        let Some(status) = path.symlink_metadata().ok().filter(|_| !masks.contains_key(path)) else { continue };
        // Its own second, and a fraction that no other has.
        let time = Duration::new(status.mtime().max(0).unsigned_abs(), 765_000_001 + masks.len() as u32);
        masks.insert(
            path.clone(),
            Mask { path: path.clone(), is_folder: status.is_dir(), is_secret, modified: SystemTime::UNIX_EPOCH + time },
        );
    }
}

/// The root of the overlay that holds `path`.
pub fn root_for(project: &Path, path: &Path) -> PathBuf {
    let (mounts, mut root) = (mount_points(), project.to_owned());
    for name in path.parent().and_then(|folder| folder.strip_prefix(project).ok()).unwrap_or(Path::new("")) {
        if !holds_a_mount(&root, &mounts) || !root.join(name).symlink_metadata().is_ok_and(|status| status.is_dir()) {
            break;
        }
        root.push(name);
    }
    root
}

fn holds_a_mount(folder: &Path, mounts: &[PathBuf]) -> bool {
    mounts.iter().any(|mount| mount != folder && mount.starts_with(folder))
}

fn mount_points() -> Vec<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let fields = table.split(|&byte| byte == b'\n').filter_map(|line| line.split(|&byte| byte == b' ').nth(4));
    fields.map(|field| OsString::from_vec(unescape(field)).into()).collect()
}

/// The kernel writes a space, a tab, a newline or a backslash as three octal digits after a backslash.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.push(digits.iter().fold(0_u8, |value, digit| value << 3 | digit & 7));
        bytes.extend(rest);
    }
    bytes
}
