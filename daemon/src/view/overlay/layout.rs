//! Works out the view for one call: its overlays, and what must be put back over a cover or `/tmp`.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    num::NonZeroU64,
    path::{Path, PathBuf},
};

use super::{
    Overlay, closed,
    covers::{Covers, Siblings},
    mount_table::{holds_a_mount, mount_points},
    tops::{TMP, Top, Tops},
};
use crate::{
    exec::{
        StillOpen,
        namespace::{Cover, Layer, Layout, Limits},
    },
    paths::{
        self, is_kernel,
        search::{Extent, Found, search},
        secrets::Secrets,
    },
    policy::Scope,
    view::ViewSupport,
};

/// Half of what the systemd unit allows the daemon and all its tools.
const USUAL_PROCESSES: u64 = 2048;

type Layers = BTreeMap<PathBuf, Layer>;

/// What a view covers that is no secret.
#[derive(Default)]
pub struct Gaps {
    /// Whether a folder was too big to search whole.
    pub unreached: bool,
    /// The folders in which only what is open shows truly.
    pub beside: Vec<PathBuf>,
    /// What the links with a secret's name in it lead to, wherever that is.
    pub linked: Vec<PathBuf>,
}

impl Overlay {
    /// The view for processes with these open.
    pub fn view(
        &mut self,
        scope: &Scope,
        views: &ViewSupport,
        open: &[StillOpen],
        is_shell: bool,
    ) -> io::Result<(Layout, Gaps)> {
        self.begin(scope)?;
        self.bring_dropped_back();
        let mut closed = self.close_again(scope, open);
        let (tops, secrets) = self.open(scope, open, &mut closed, is_shell)?;
        let is_read = |root: &PathBuf| {
            let mut searched = open.iter().flat_map(|open| &open.searched);
            searched.any(|path| path.starts_with(root) || root.starts_with(path))
        };
        let (sandbox, writable) = (&scope.settings.file.sandbox, open.iter().any(|open| open.stages));
        let mut view = Layout {
            work_folder: self.work_folder(),
            writable,
            is_covered: writable || is_shell || tops.whole.iter().any(is_read),
            scratch: Some(scope.scratch.clone()),
            private: is_shell.then(|| self.tmp()),
            limits: Limits {
                processes: sandbox.max_processes.map_or(USUAL_PROCESSES, NonZeroU64::get),
                memory: sandbox.max_memory.map(NonZeroU64::get),
                staged: scope.settings.file.changes.max_bytes,
                staged_before: self.bytes + crate::files::tree::disk_use(std::slice::from_ref(&scope.scratch)),
                staged_in: vec![self.staged(), scope.scratch.clone()],
            },
            ..Layout::default()
        };
        view.blanked = if is_shell { paths::denied_programs(scope.settings) } else { Vec::new() };
        view.blanked.extend(self.blanks_for(&closed, &tops, scope, open));
        let siblings = view.is_covered.then(|| Siblings::of(&tops, scope, &secrets, open)).transpose()?;
        let covered = siblings.as_ref().map(|siblings| self.cover((&tops, siblings), &secrets, open));
        let (mut covers, found) = covered.unwrap_or_default();
        let mut layers = self.overlays(&tops, siblings.as_ref(), &secrets, &covers)?;
        (!is_shell).then(|| self.withhold_dropped()).transpose()?;
        let within = put_back(&mut view, &mut layers, (&tops, &secrets, &covers), &found.linked, open)?;
        self.add_covers(&mut covers, &within);
        // One that lies beneath another in the same overlay is hidden with it.
        let is_needed = |cover: &&Cover| {
            cover.path.parent().is_some_and(|folder| !is_out_of_sight(folder, &layers, &covers, false))
                && !(cover.path.parent() == Some(Path::new(TMP)) && is_left_out(&cover.path, &layers))
                && cover.path.symlink_metadata().is_ok()
        };
        view.covers = covers.values().filter(is_needed).cloned().collect();
        view.pinned = closed::folders_above(&closed, |folder| layers.contains_key(folder));
        view.layers = layers.into_values().collect();
        view.stand_ins = self.marked_indexes(scope, views, &found, &view)?;
        view.foreign = found.foreign;
        if view.writable {
            self.is_unchecked = true;
            self.call.file_bytes = Some(view.limits.file_bytes());
        }
        let gaps = Gaps {
            unreached: found.ran_out,
            beside: siblings.map(|it| it.parents()).unwrap_or_default(),
            linked: within.linked,
        };
        if self.has_changes() { self.save() } else { Ok(()) }.map(|()| (view, gaps))
    }

    /// Also returns the secrets as they are with what the turn has opened. Empties `closed` if it can leave those out.
    fn open(
        &mut self,
        scope: &Scope,
        open: &[StillOpen],
        closed: &mut BTreeSet<PathBuf>,
        is_shell: bool,
    ) -> io::Result<(Tops, Secrets)> {
        let (rules, mut secrets) = (self.rules.as_mut().ok_or(io::ErrorKind::NotFound)?, scope.secrets.clone());
        for open in open {
            rules.opened.extend(open.opened.iter().cloned());
            let hidden = open.secrets.opened.iter().filter(|path| !rules.secrets.opened.contains(path));
            let hidden: Vec<_> = hidden.cloned().collect();
            rules.secrets.opened.extend_from_slice(&hidden);
            // One that a hidden link leads to is as sensitive as the link.
            rules.secrets.private.extend(hidden);
        }
        secrets.opened.extend_from_slice(&rules.secrets.opened);
        let still_opened = rules.opened.difference(closed).cloned().collect();
        let mut tops = Tops::of(scope, &secrets, &still_opened, open, is_shell);
        if closed.iter().any(|path| tops.would_overlay(path)) {
            tops = Tops::of(scope, &secrets, &rules.opened, open, is_shell);
        } else {
            closed.clear();
        }
        rules.caches.clone_from(&tops.caches);
        Ok((tops, secrets))
    }

    /// Those that take writes. `siblings` is `None` in a view with no covers.
    fn overlays(
        &mut self,
        tops: &Tops,
        siblings: Option<&Siblings>,
        secrets: &Secrets,
        covers: &Covers,
    ) -> io::Result<Layers> {
        let (mounts, mut layers, is_covered) =
            (mount_points(), Layers::new(), |path: &PathBuf| covers.contains_key(path));
        for (root, &top) in &tops.kinds {
            let only = siblings.filter(|_| top == Top::BusyParent).map(|siblings| {
                let entries = siblings.shown.iter().filter(|path| path.parent() == Some(root));
                entries.filter_map(|path| Some(path.file_name()?.into())).collect()
            });
            // Without it the real folder shows, which must then be behind a cover or in no other overlay.
            let is_optional = top != Top::Project
                && (is_out_of_sight(root, &layers, covers, false)
                    || !layers.keys().any(|above| root.starts_with(above)));
            add_layers(
                Layer { root: root.clone(), only, is_optional, ..Layer::default() },
                &mut layers,
                &mounts,
                is_covered,
            )?;
        }
        let mut earlier = self.layers.clone();
        earlier.retain(|root| !layers.contains_key(root) && tops.shows(root, secrets));
        earlier.sort();
        for root in earlier {
            let outer = root.ancestors().find(|above| layers.contains_key(*above));
            if outer.is_some_and(|outer| self.join(&root, outer).is_err()) {
                add_layers(Layer { root, ..Layer::default() }, &mut layers, &mounts, is_covered)?;
            }
        }
        layers.values_mut().try_for_each(|layer| self.layer(&layer.root).map(|upper| layer.upper = Some(upper)))?;
        Ok(layers)
    }
}

/// With one for each folder of a layer that must be split.
fn add_layers(
    top: Layer,
    layers: &mut Layers,
    mounts: &[PathBuf],
    is_covered: impl Fn(&PathBuf) -> bool,
) -> io::Result<()> {
    let mut waiting = vec![top];
    while let Some(mut layer) = waiting.pop() {
        layer.is_split = layer.only.is_some() || holds_a_mount(&layer.root, mounts);
        let entries = layer.is_split.then(|| fs::read_dir(&layer.root)).transpose()?.into_iter().flatten().flatten();
        let folders = entries.filter(|entry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                && layer.only.as_ref().is_none_or(|only| only.contains(&entry.file_name()))
        });
        let roots = folders.map(|entry| entry.path()).filter(|root| !is_covered(root) && !is_kernel(root));
        waiting.extend(roots.map(|root| Layer { root, is_optional: true, ..Layer::default() }));
        layers.insert(layer.root.clone(), layer);
    }
    Ok(())
}

/// Mounts, read-only, what the open open and the view would cover. Returns what must be covered in that.
fn put_back(
    view: &mut Layout,
    layers: &mut Layers,
    (tops, secrets, covers): (&Tops, &Secrets, &Covers),
    linked: &[PathBuf],
    open: &[StillOpen],
) -> io::Result<Found> {
    let (mut carried, mut within) = (BTreeSet::new(), Found { linked: linked.into(), ..Found::default() });
    for open in open {
        let searched = open.searched.iter().filter(|path| !linked.iter().any(|secret| path.starts_with(secret)));
        let searched = searched.map(|path| (path, Some(false)));
        let programs = open.programs.iter().map(|path| (path, Some(true)));
        for (path, shallow) in searched.chain(programs).chain(open.trusted.iter().map(|path| (path, None))) {
            // What shows is read through its covers, and /tmp itself stays the view's own.
            if !is_out_of_sight(path, layers, covers, view.private.is_some())
                || path == Path::new(TMP)
                || (shallow == Some(false) && tops.shows(path, secrets))
                || (covers.get(path).is_some_and(|cover| cover.is_secret) && !secrets.hides(path))
            {
                continue;
            }
            if !path.is_dir() {
                view.files.extend((path.exists() && !view.files.contains(path)).then(|| path.clone()));
            } else if carried.insert(path.clone()) {
                if let Some(shallow) = shallow {
                    let extent = if shallow { Extent::TOP } else { Extent::WHOLE };
                    search(path, extent, &open.secrets, &mut within);
                }
                within.secrets.extend(open.secrets.listed().filter(|it| it.starts_with(path) && *it != path).cloned());
            }
        }
    }
    let linked = within.linked.iter().filter(|target| carried.iter().any(|folder| target.starts_with(folder)));
    within.secrets.extend(linked.cloned());
    let is_covered =
        |path: &PathBuf| covers.contains_key(path) || within.secrets.contains(path) || within.unreached.contains(path);
    let (mounts, mut read_only) = (if carried.is_empty() { Vec::new() } else { mount_points() }, Layers::new());
    for root in carried {
        add_layers(Layer { root, is_optional: true, ..Layer::default() }, &mut read_only, &mounts, is_covered)?;
    }
    read_only.into_iter().for_each(|(root, layer)| _ = layers.entry(root).or_insert(layer));
    Ok(within)
}

/// Whether the view has a cover, or nothing, in place of this path or of a folder on the way to it.
fn is_out_of_sight(path: &Path, layers: &Layers, covers: &Covers, has_own_tmp: bool) -> bool {
    for step in path.ancestors() {
        if layers.contains_key(step) {
            return false;
        }
        if covers.contains_key(step) || is_left_out(step, layers) {
            return true;
        }
    }
    has_own_tmp && path.starts_with(TMP)
}

fn is_left_out(path: &Path, layers: &Layers) -> bool {
    let only = path.parent().and_then(|parent| layers.get(parent)?.only.as_ref());
    only.is_some_and(|only| !only.iter().any(|name| Some(&**name) == path.file_name()))
}
