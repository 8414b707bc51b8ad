//! Stages a pending set again, so that a turn goes on from it and its survey finds the same changes.

use std::{
    collections::HashSet,
    fs::{self, File},
    io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{Overlay, covers::Covers, marks, mount_table};
use crate::{
    exec::in_view::{Trace, placeholder},
    files::{acl, at, copy, disk, progress::Progress, time, tree::set_mode},
    git::{index::Index, logins},
    paths::search::{self, Extent, Found},
    view::{
        Carried, CarriedPath, Certainty, Original, by_product,
        node::{Kind, Node},
        texts,
    },
};

impl Overlay {
    /// If it fails, the view must not be used.
    pub fn stage_again(&mut self, carried: Carried) -> io::Result<()> {
        let Carried { paths, repositories, texts, mut continued, loan } = carried;
        self.turn.loan = loan.map(Into::into);
        self.check_nothing_is_exposed(&paths)?;
        if texts.exists() {
            fs::copy(&texts, self.folder.join(texts::FILE))?;
        }
        let gone: HashSet<_> = paths.iter().filter(|it| !it.stays).map(|it| it.path.as_path()).collect();
        let mut staged = Vec::new();
        for carried in &paths {
            let top = carried.path.ancestors().filter(|above| gone.contains(above)).last().unwrap_or(&carried.path);
            staged.push(self.stage_path(carried, top).map_err(at(&carried.path))?);
            let original =
                Original { node: carried.before.clone(), certainty: Certainty::Certain, is_whole: !carried.stays };
            self.originals.set(&carried.path, Some(original));
            if carried.has_filler {
                self.record.findings.has_copies_of_stand_ins = true;
                self.record.findings.earlier_filler.extend(carried.after.iter().filter_map(|it| it.content.clone()));
            }
            if !carried.is_time_set {
                continued.write_times.extend(carried.after.as_ref().map(|after| after.modified));
            }
        }
        for carried in &paths {
            self.keep_edited_text(carried)?;
        }
        repositories.iter().try_for_each(|repository| self.stage_repository(repository))?;
        // From the deepest, since writing in a folder changes its time and takes its mode.
        for (carried, staged) in paths.iter().zip(&staged).rev() {
            if let Some((after, staged)) = carried.after.as_ref().zip(staged.as_ref()) {
                self.finish_path(carried, after, staged).map_err(at(&carried.path))?;
            }
        }
        self.carry_links(&paths)?;
        self.keep_by_products_among(&paths);
        Trace::Renames.write(&self.work_folder(), &renames(&paths))?;
        self.record.continued = Some(continued);
        self.turn.has_changes = true;
        self.originals.save(&self.work_folder())?;
        self.save()
    }

    /// Some paths are staged from real files, which may have become secret or closed since the set was made.
    fn check_nothing_is_exposed(&self, paths: &[CarriedPath]) -> io::Result<()> {
        let rules = self.record.rules.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let with_content = paths.iter().filter(|it| {
            it.after
                .as_ref()
                .is_some_and(|after| after.content.is_some() || (after.kind == Kind::File && !it.is_covered))
        });
        let mut sources = Vec::new();
        for carried in with_content.filter(|it| it.merged.is_some() || !it.content.starts_with(self.own_folder())) {
            let source = carried.moved_from.as_ref().unwrap_or(&carried.path);
            if carried.merged.is_some() && *source != carried.path && !source.starts_with(&rules.project) {
                return Err(not_open(source));
            }
            sources.push(source.clone());
        }
        let mut found = Found::default();
        search::search(&rules.project, Extent::WHOLE, &rules.secrets, &mut found);
        let other_names = search::hard_links(&sources, &rules.secrets, &found);
        let is_secret = |source: &&PathBuf| {
            rules.secrets.is_secret(source, false)
                || found.linked.iter().chain(&other_names).any(|secret| source.starts_with(secret))
        };
        sources.iter().find(is_secret).map_or(Ok(()), |source| Err(not_open(source)))
    }

    /// So that yet another edit of the user's can be merged too.
    fn keep_edited_text(&mut self, carried: &CarriedPath) -> io::Result<()> {
        let Some((edited, _)) = &carried.merged else { return Ok(()) };
        let real = carried.moved_from.as_ref().unwrap_or(&carried.path);
        let Some(mut original) = self.originals.get(real).cloned() else { return Ok(()) };
        if let Some(node) = &mut original.node {
            node.text = texts::Texts::of(&self.folder).add(edited)?;
        }
        self.originals.set(real, Some(original));
        Ok(())
    }

    /// `top` is the highest path above it that the set changes. Returns where it is staged, if anything is.
    fn stage_path(&mut self, carried: &CarriedPath, top: &Path) -> io::Result<Option<PathBuf>> {
        let CarriedPath { path, after, stays, .. } = carried;
        let is_kept_folder = *stays && after.as_ref().is_some_and(Node::is_folder);
        let root = self.root_to_continue(top, is_kept_folder && top == path)?;
        if root == *path {
            return self.layer(&root).map(Some);
        }
        let Some((folder, shows_real)) = self.staged_parent(&root, path)? else {
            return if after.is_some() { Err(io::Error::other("its folder is gone")) } else { Ok(None) };
        };
        let staged = folder.join(path.file_name().ok_or(io::ErrorKind::InvalidInput)?);
        let has_real = shows_real && path.symlink_metadata().is_ok();
        match after {
            None if has_real => marks::make_whiteout(&staged, self.kind)?,
            None => {}
            Some(_) if is_kept_folder && has_real => marks::mirror_folder(&staged, path)?,
            Some(after) if after.is_folder() => {
                fs::create_dir(&staged)?;
                acl::copy(&carried.content, &staged);
                if has_real && carried.before.is_some() {
                    marks::make_opaque(&staged, self.kind)?;
                }
                if let Some(real) = &carried.moved_from {
                    marks::set_real_path(&staged, real)?;
                }
            }
            Some(after) if after.content.is_none() && carried.is_covered => {
                return Ok(self.stage_cover(carried, &staged)?.then_some(staged));
            }
            Some(after) if after.content.is_none() => {
                return Ok(self.stage_moved_file(carried, &root, &staged)?.then_some(staged));
            }
            // It is made once the file that it is a link to is.
            Some(after) if after.same_as.is_some() => {}
            Some(after) => self.stage_file(carried, after, &staged)?,
        }
        Ok(Some(staged))
    }

    /// Chosen as a call that opens the path would choose it.
    pub(super) fn root_to_continue(&mut self, top: &Path, is_kept_folder: bool) -> io::Result<PathBuf> {
        let rules = self.record.rules.as_mut().ok_or(io::ErrorKind::NotFound)?;
        if top.starts_with(&rules.project) {
            return Ok(mount_table::root_for(&rules.project, top));
        }
        if let Some(common) = rules.repository.as_ref().map(|it| &it.common).filter(|common| top.starts_with(common)) {
            return Ok(common.clone());
        }
        rules.opened.insert(top.into());
        if let Some(toolchain) = rules.toolchain_of(top).filter(|toolchain| toolchain.is_dir()).cloned() {
            rules.caches.insert(toolchain.clone());
            return Ok(toolchain);
        }
        Ok(top.parent().filter(|_| !is_kept_folder).unwrap_or(top).into())
    }

    fn stage_file(
        &self,
        CarriedPath { path, content, merged, is_git_settings, .. }: &CarriedPath,
        after: &Node,
        staged: &Path,
    ) -> io::Result<()> {
        let rules = self.record.rules.as_ref().ok_or(io::ErrorKind::NotFound)?;
        if let Some((_, text)) = merged {
            return fs::write(staged, text);
        }
        // What the model has not seen must not come into its view, wherever the real file is.
        let is_real = !content.starts_with(self.own_folder());
        let is_unchanged = || {
            Node::at(content, false)
                .ok()
                .flatten()
                .is_some_and(|now| after.is_held_by(&now, content, &Progress::default()))
        };
        if is_real && !is_unchanged() {
            return Err(io::Error::other("you have changed it since"));
        }
        if after.kind == Kind::Link {
            return symlink(fs::read_link(content)?, staged);
        }
        if *is_git_settings && let Some(settings) = logins::read(content) {
            return fs::write(staged, self.hide_logins(&settings)?);
        }
        // A set holds the index without the marks that keep git from minding the covers.
        if let Some(mut index) = Some(content).filter(|_| self.record.is_git_index(path)).and_then(|it| Index::read(it))
        {
            index.mark(true, |entry| rules.secrets.hides_as(entry.path(), false));
            return fs::write(staged, index.to_bytes());
        }
        copy::file(content, staged)?;
        acl::copy(content, staged);
        Ok(())
    }

    /// A secret that was moved or copied is staged as its cover, as it was then. `false` if that is closed, and so done.
    fn stage_cover(&mut self, carried: &CarriedPath, staged: &Path) -> io::Result<bool> {
        let real = carried.copy_of.as_ref().or(carried.moved_from.as_ref()).ok_or(io::ErrorKind::InvalidData)?;
        let secrets = self.record.rules.as_ref().ok_or(io::ErrorKind::NotFound)?.secrets.clone();
        let mut covers: Covers = self.record.covers.iter().map(|cover| (cover.path.clone(), cover.clone())).collect();
        if real.is_file() {
            self.cover_secret(&mut covers, real, &secrets);
        } else {
            self.add_closed_cover(&mut covers, real, true);
        }
        let cover = covers.get(real).cloned().ok_or_else(|| io::Error::other("what was moved there is gone"))?;
        self.record.covers = covers.into_values().collect();
        if let Some(stand_in) = &cover.stand_in {
            if carried.copy_of.is_some() && !carried.stays {
                self.record.findings.stand_ins_read.insert(real.clone());
                self.turn.copies_of_stand_ins.insert(carried.path.clone(), real.clone());
            }
            return copy::file(&stand_in.content, staged).map(|()| true);
        }
        if carried.copy_of.is_some() {
            return Err(not_open(real));
        }
        if cover.is_folder { fs::create_dir(staged) } else { File::create_new(staged)?.set_len(cover.size) }?;
        marks::set_real_path(staged, real)?;
        disk::set_time(staged, time::time_of(cover.modified))?;
        set_mode(staged, 0).map(|()| false)
    }

    /// `false` if it is staged as a placeholder, and so done.
    fn stage_moved_file(&mut self, carried: &CarriedPath, root: &Path, staged: &Path) -> io::Result<bool> {
        let real = carried.moved_from.as_ref().ok_or(io::ErrorKind::InvalidData)?;
        let status = real.symlink_metadata()?;
        if status.is_file() && status.len() >= placeholder::LARGE && real.starts_with(root) {
            return self.stage_placeholder(staged, real, &status).map(|()| false);
        }
        copy::file(real, staged).map(|()| true)
    }

    fn finish_path(&mut self, carried: &CarriedPath, after: &Node, staged: &Path) -> io::Result<()> {
        if let Some(first) = &after.same_as {
            return fs::hard_link(self.staged_to_link(carried, after, first)?, staged);
        }
        let is_dated = carried.merged.is_none() && (!after.is_folder() || !carried.stays || carried.is_time_set);
        disk::set_time(staged, if is_dated { after.modified } else { time::time_of(SystemTime::now()) })?;
        if after.kind == Kind::Link { Ok(()) } else { set_mode(staged, after.mode) }
    }

    /// The file that a hard link is to. A real one that the set leaves alone is staged for that.
    fn staged_to_link(&mut self, link: &CarriedPath, node: &Node, first: &Path) -> io::Result<PathBuf> {
        if let Some(staged) =
            self.staged_for(first).filter(|staged| staged.symlink_metadata().is_ok_and(|it| it.is_file()))
        {
            return Ok(staged);
        }
        let after = Node { same_as: None, ..node.clone() };
        let real = CarriedPath {
            path: first.into(),
            before: None,
            after: Some(after.clone()),
            content: first.into(),
            merged: None,
            moved_from: None,
            copy_of: None,
            stays: true,
            ..*link
        };
        let staged = self.stage_path(&real, first)?.ok_or(io::ErrorKind::NotFound)?;
        self.finish_path(&real, &after, &staged)?;
        Ok(staged)
    }

    /// They were named in the turn that made the set, or it would not hold them.
    fn keep_by_products_among(&mut self, paths: &[CarriedPath]) {
        let folders: HashSet<_> = paths.iter().flat_map(|carried| carried.path.ancestors()).collect();
        let is_one =
            |real: &&Path| self.staged_for(real).is_some_and(|it| it.is_dir() && by_product::is_staged(&it, real));
        let by_products: HashSet<_> = folders.into_iter().filter(is_one).collect();
        let is_in_one = |carried: &&CarriedPath| carried.path.ancestors().any(|above| by_products.contains(above));
        let is_file = |carried: &&CarriedPath| !carried.after.as_ref().is_some_and(Node::is_folder);
        self.record.named.extend(paths.iter().filter(is_in_one).filter(is_file).map(|carried| carried.path.clone()));
    }
}

fn not_open(path: &Path) -> io::Error {
    at(path)(io::Error::other("it is not open to the model now"))
}

/// A trace that leads each moved path to its place by way of a name of its own, since two may have changed places.
fn renames(paths: &[CarriedPath]) -> Vec<PathBuf> {
    let moves = paths.iter().filter_map(|carried| Some((carried.moved_from.clone()?, carried.path.clone())));
    let mut moves: Vec<_> =
        moves.enumerate().map(|(at, (from, to))| (from, PathBuf::from(at.to_string()), to)).collect();
    let arrivals: Vec<_> = moves.iter().flat_map(|(_, between, to)| [between.clone(), to.clone()]).collect();
    // What is in a folder leaves before the folder does.
    moves.sort_by(|one, other| other.0.cmp(&one.0));
    moves.into_iter().flat_map(|(from, between, _)| [from, between]).chain(arrivals).collect()
}
