//! Works out the mounts for one call.

use std::{
    collections::BTreeSet,
    io,
    num::NonZeroU64,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{
    Overlay, closed,
    covers::{self, Covers, Siblings},
    git_logins,
    mount_table::mount_points,
    put_back::{Layers, add_layers, is_left_out, is_out_of_sight, put_back},
    tops::{TMP, Top, Tops},
};
use crate::{
    exec::{
        StillOpen,
        in_view::{Cover, Layer, Layout, Limits, Replacement},
    },
    files::tree,
    git,
    paths::{self, secrets::Secrets},
    policy::Scope,
    view::hidden::Hidden,
};

/// Half of what the systemd unit allows the daemon and all its tools.
const USUAL_PROCESSES: u64 = 2048;

/// What a call does with the view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    ReadByShell,
    WriteByShell,
}

impl Use {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteByShell)
    }

    /// A shell has the view's own network and `/tmp`, and sees what no review shows.
    pub fn is_shell(self) -> bool {
        matches!(self, Self::ReadByShell | Self::WriteByShell)
    }
}

/// Whether overlays lie on the upper folders. Only while none does can anything be moved among those.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mounted {
    No,
    Idle,
    /// Processes are running in them.
    InUse,
}

pub struct LaidOut {
    pub layout: Layout,
    pub gaps: Gaps,
    /// `None` if the layout has no covers, and the sandbox alone closes the secrets.
    pub hidden: Option<Hidden>,
}

/// What a view covers that is no secret.
#[derive(Default)]
pub struct Gaps {
    /// Whether a folder was too big to search whole.
    pub unreached: bool,
    /// The folders in which only what is open shows truly.
    pub beside: Vec<PathBuf>,
    /// What the links with a secret's name in it lead to, wherever that is.
    pub linked: Vec<PathBuf>,
    pub covered: Vec<PathBuf>,
    /// Those of them that show with mode 000.
    pub closed: Vec<PathBuf>,
    /// Folders that show the size of their likeness in memory.
    pub mirrored: BTreeSet<PathBuf>,
    /// Open folders that are too large to copy, and so can only be read.
    pub read_only: Vec<PathBuf>,
}

impl Overlay {
    /// `None` if what is mounted must be taken down first.
    pub fn lay_out(
        &mut self,
        scope: &Scope,
        open: &[StillOpen],
        replaced_files: &[Replacement],
        purpose: Use,
        mounted: Mounted,
    ) -> io::Result<Option<LaidOut>> {
        let began = SystemTime::now();
        if !self.withheld.is_empty() && mounted != Mounted::No {
            return Ok(None);
        }
        self.bring_dropped_back();
        let mut closed = self.close_again(scope, open);
        let (tops, secrets) = self.open(scope, open, &mut closed, purpose.is_shell())?;
        if mounted != Mounted::No && self.must_move_files(purpose, mounted) {
            return Ok(None);
        }
        let mut layout = self.empty_layout(scope, purpose);
        let is_read = |root: &PathBuf| {
            let mut searched = open.iter().flat_map(|open| &open.searched);
            searched.any(|path| path.starts_with(root) || root.starts_with(path))
        };
        layout.is_covered = purpose != Use::Read || mounted == Mounted::InUse || tops.whole.iter().any(is_read);
        if purpose.is_shell() {
            self.show_warm_folders();
            layout.blanked = paths::denied_programs(scope.settings);
        } else if mounted == Mounted::InUse {
            layout.blanked = self.shown_warm_folders();
        } else {
            self.hide_warm_folders()?;
        }
        layout.blanked.extend(self.blanks_for(&closed, &tops, scope, open));

        // No secret may come into a copy, even for a program that could not read it there.
        let has_covers = layout.is_covered || self.kind.is_copy();
        let siblings = if has_covers { Some(Siblings::of(&tops, scope, &secrets, open)?) } else { None };
        let covered = siblings.as_ref().map(|siblings| self.cover(&tops, siblings, &secrets, open));
        let (mut covers, found) = covered.unwrap_or_default();
        let Some(mut layers) = self.overlays(&tops, siblings.as_ref(), &secrets, &covers, mounted)? else {
            return Ok(None);
        };
        if !purpose.is_shell() && mounted == Mounted::No {
            self.withhold_dropped()?;
        }
        let within = put_back(&mut layout, &mut layers, &tops, &secrets, &covers, &found.linked, open)?;
        self.add_covers(&mut covers, &within, &secrets);
        // One that lies beneath another in the same overlay is hidden with it, unless that is listed.
        let is_needed = |cover: &&Cover| {
            let is_listed = |folder: &&Path| covers.get(*folder).is_some_and(|it| it.is_listed);
            let folder = cover.path.ancestors().skip(1).find(|folder| !is_listed(folder));
            folder.is_some_and(|folder| !is_out_of_sight(folder, &layers, &covers, false))
                && !(cover.path.parent() == Some(Path::new(TMP)) && is_left_out(&cover.path, &layers))
                && cover.path.symlink_metadata().is_ok()
        };
        layout.covers = covers.values().filter(is_needed).cloned().collect();
        layout.pinned = closed::folders_above(&closed, |folder| layers.contains_key(folder));
        let git_folders =
            found.git_folders().chain(within.git_folders()).chain(git::folder::of_work_tree(&scope.project));
        let mut settings = git_logins::settings_files(git_folders, open.iter().flat_map(|open| &open.searched));
        settings.retain(|file| !is_out_of_sight(file, &layers, &covers, false));
        layout.layers = layers.into_values().collect();
        settings.retain(|file| git_logins::is_in_a_layer(file, &layout));
        self.note_repositories(scope, &found);
        layout.displaced_stand_ins = self.displaced_stand_ins();
        layout.replacements = self.marked_indexes(scope, &found, &layout)?;
        layout.replacements.extend(self.follow_users_refs()?);
        let without_logins = self.without_logins(settings)?;
        self.turn.hidden_logins = without_logins.iter().map(|file| file.path.clone()).collect();
        layout.replacements.extend(without_logins);
        layout.files.extend(replaced_files.iter().map(|file| file.path.clone()));
        layout.replaced_files = replaced_files.into();
        layout.foreign = found.foreign;
        let device = |folder: &PathBuf| folder.metadata().ok().map(|status| status.dev());
        layout.toolchains_on_its_disk =
            tops.caches.iter().filter(|it| device(it) == device(&scope.project)).cloned().collect();
        if layout.writable {
            self.record.is_unchecked = true;
            self.record.call.file_bytes = Some(layout.limits.file_bytes());
        }
        if self.has_changes() {
            self.save()?;
        }
        let beside = siblings.as_ref().filter(|_| layout.is_covered).map(Siblings::parents).unwrap_or_default();
        let covered = layout.covers.iter().map(|cover| cover.path.clone()).collect();
        let closed = layout.covers.iter().filter(|cover| cover.is_closed()).map(|cover| cover.path.clone()).collect();
        let mirrored = if self.kind.is_copy() { BTreeSet::new() } else { layout.mirrored_folders() };
        let gaps = Gaps {
            unreached: found.ran_out,
            beside,
            linked: within.linked,
            covered,
            closed,
            mirrored,
            ..Gaps::default()
        };
        let hidden = siblings.map(|siblings| Hidden {
            roots: covers::roots(&tops, &siblings).into_iter().collect(),
            covered: layout.covers.iter().map(|cover| cover.path.clone()).collect(),
            layers: layout.layers.iter().map(|layer| layer.root.clone()).collect(),
            tops: BTreeSet::new(),
            trusted: BTreeSet::new(),
            holes: BTreeSet::new(),
            as_of: began,
            secrets,
        });
        Ok(Some(LaidOut { layout, gaps, hidden }))
    }

    fn must_move_files(&self, purpose: Use, mounted: Mounted) -> bool {
        if purpose.is_shell() {
            return self.has_warm_folders_to_show();
        }
        // All the calls of a copy see the same files.
        let can_blank = mounted == Mounted::InUse && !self.kind.is_copy();
        self.has_dropped_in_place() || (!can_blank && !self.shown_warm_folders().is_empty())
    }

    fn empty_layout(&self, scope: &Scope, purpose: Use) -> Layout {
        let sandbox = &scope.settings.file.sandbox;
        let limits = Limits {
            processes: sandbox.max_processes.map_or(USUAL_PROCESSES, NonZeroU64::get),
            memory: sandbox.max_memory.map(NonZeroU64::get),
            staged: scope.settings.file.changes.max_bytes,
            staged_before: self.turn.bytes + tree::disk_use(std::slice::from_ref(&scope.scratch)),
            copied: None,
            staged_in: vec![self.staged(), scope.scratch.clone()],
        };
        Layout {
            work_folder: self.work_folder(),
            writable: purpose.writes(),
            scratch: Some(scope.scratch.clone()),
            private: purpose.is_shell().then(|| self.tmp()),
            limits,
            ..Layout::default()
        }
    }

    /// Also returns the secrets as they are with what the turn has opened. Empties `closed` if it can leave those out.
    fn open(
        &mut self,
        scope: &Scope,
        open: &[StillOpen],
        closed: &mut BTreeSet<PathBuf>,
        is_shell: bool,
    ) -> io::Result<(Tops, Secrets)> {
        let rules = self.record.rules.as_mut().ok_or(io::ErrorKind::NotFound)?;
        let mut secrets = scope.secrets.clone();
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
        // They are too large to be copied on the chance that a command writes there.
        let has_every_toolchain = is_shell && !self.kind.is_copy();
        let mut tops = Tops::of(scope, &secrets, &still_opened, open, has_every_toolchain);
        if closed.iter().any(|path| tops.would_overlay(path)) {
            tops = Tops::of(scope, &secrets, &rules.opened, open, has_every_toolchain);
        } else {
            closed.clear();
        }
        rules.caches.clone_from(&tops.caches);
        Ok((tops, secrets))
    }

    /// Those that take writes. `siblings` is `None` in a view with no covers. `None` if one that is mounted is in the way.
    fn overlays(
        &mut self,
        tops: &Tops,
        siblings: Option<&Siblings>,
        secrets: &Secrets,
        covers: &Covers,
        mounted: Mounted,
    ) -> io::Result<Option<Layers>> {
        let mounts = mount_points();
        let mut layers = Layers::new();
        let is_covered = |path: &PathBuf| covers.contains_key(path);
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
            if outer.is_some() && mounted != Mounted::No {
                return Ok(None);
            }
            if outer.is_some_and(|outer| self.join(&root, outer).is_err()) {
                add_layers(Layer { root, ..Layer::default() }, &mut layers, &mounts, is_covered)?;
            }
        }
        // A first overlay on /tmp takes over the files of the view's own.
        if mounted != Mounted::No && layers.contains_key(Path::new(TMP)) && !self.layers.contains(&TMP.into()) {
            return Ok(None);
        }
        for layer in layers.values_mut() {
            layer.upper = Some(self.layer(&layer.root)?);
        }
        Ok(Some(layers))
    }
}
