//! Says where each path of a layout leads, once its layers are copied.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{
    exec::in_view::{Copies, Layer, Layout, Redirect, Target},
    files::open_folder::OpenFolder,
    view::overlay::key,
};

pub const COPIES: &str = "copies";

/// It holds the copy of `root`, and its listing.
pub fn folder_for(work_folder: &Path, root: &Path) -> PathBuf {
    work_folder.join(COPIES).join(&key(root)[..16])
}

/// The copy has the name of its original, which some tools go by.
pub fn host_for(work_folder: &Path, root: &Path) -> PathBuf {
    folder_for(work_folder, root).join("files").join(root.file_name().unwrap_or_default())
}

/// `uncopied` are the files that show closed in the copies.
pub fn of(layout: &Layout, uncopied: Vec<PathBuf>, keeps_paths: bool) -> io::Result<Copies> {
    let redirect = |seen: &Path, host: PathBuf, target| Redirect { seen: seen.into(), host, target };
    let (copied, read_only): (Vec<_>, Vec<_>) = layout.layers.iter().partition(|layer| layer.upper.is_some());
    let roots: Vec<_> = copied.iter().map(|layer| layer.root.clone()).collect();
    let mut all: Vec<_> =
        roots.iter().map(|root| redirect(root, host_for(&layout.work_folder, root), Target::Copy)).collect();
    let temporary = layout.make_temporary_places()?;
    all.extend(temporary.into_iter().map(|(host, seen)| Redirect { seen, host, target: Target::Temporary }));
    let own = Copies::new(all.clone(), keeps_paths);
    let is_copied = |path: &Path| {
        let inner_root = read_only.iter().map(|layer| &layer.root).filter(|root| path.starts_with(root)).max();
        own.holding(path).is_some_and(|it| it.target == Target::Copy && inner_root.is_none_or(|root| *root < it.seen))
    };
    let replaced = layout.replacements.iter().filter(|file| !is_copied(&file.path)).chain(&layout.replaced_files);
    all.extend(replaced.clone().map(|file| redirect(&file.path, file.content.clone(), Target::Replacement)));
    let real = read_only.iter().map(|layer| &layer.root).chain(&layout.files).chain(&layout.scratch);
    all.extend(real.map(|path| redirect(path, path.clone(), Target::Real)));
    let mut on_the_way = Vec::new();
    for inner in &all {
        let Some(outer) = inner.seen.parent().and_then(|folder| own.holding(folder)) else { continue };
        if outer.target == Target::Temporary {
            make_way(outer, inner)?;
            continue;
        }
        // Nothing can be looked up in a folder that is closed or left out. The real one gives away only names.
        let cover = layout.covers.iter().find(|cover| cover.is_closed() && inner.seen.starts_with(&cover.path));
        let left_out = copied.iter().find(|layer| layer.root == outer.seen).and_then(|it| left_out_of(it, &inner.seen));
        on_the_way.extend(left_out.or(cover.map(|cover| &*cover.path)));
    }
    // A program that reads only names is told the true ones.
    let closed = layout.covers.iter().filter(|cover| cover.is_closed() && !layout.is_covered);
    on_the_way.extend(closed.map(|cover| &*cover.path).filter(|path| own.host(path).symlink_metadata().is_ok()));
    let on_the_way: Vec<_> = on_the_way.into_iter().map(|path| redirect(path, path.into(), Target::Real)).collect();
    let mut copies = Copies::new([all, on_the_way, hide_hosts(layout, &own)?].concat(), keeps_paths);
    let is_put_back = |path: &&PathBuf| read_only.iter().any(|layer| layer.root == **path);
    let covered = layout
        .covers
        .iter()
        .map(|cover| &cover.path)
        .filter(|path| !is_put_back(path))
        .chain(&layout.blanked)
        .filter(|path| !is_copied(path));
    copies.closed = roots.iter().chain(covered).chain(replaced.map(|file| &file.path)).cloned().collect();
    let blanked = layout.blanked.iter().filter(|path| is_copied(path)).cloned();
    let real = copies.all(Target::Real).chain(copies.all(Target::Temporary)).map(|it| it.seen.clone());
    let real: Vec<_> = real.filter(|path| !layout.files.contains(path)).collect();
    copies.fixed = roots.into_iter().chain(blanked).chain(real).collect();
    copies.uncopied = uncopied;
    Ok(copies)
}

/// A program that walked into a host would leave it by another way, and count all of it twice. So the work folder shows
/// as empty. A program that has learnt a host's path can still use it.
fn hide_hosts(layout: &Layout, own: &Copies) -> io::Result<Vec<Redirect>> {
    let empty = layout.work_folder.join("empty");
    std::fs::create_dir_all(&empty)?;
    let hosts = own.all(Target::Copy).chain(own.all(Target::Temporary));
    let mut all: Vec<_> =
        hosts.map(|it| Redirect { seen: it.host.clone(), host: it.host.clone(), target: Target::Real }).collect();
    all.push(Redirect { seen: layout.work_folder.clone(), host: empty, target: Target::Replacement });
    Ok(all)
}

/// The entry of a layer that `inner` is or lies in, if the layer shows only others.
pub fn left_out_of<'a>(layer: &Layer, inner: &'a Path) -> Option<&'a Path> {
    let entry = inner.ancestors().find(|above| above.parent() == Some(&layer.root))?;
    layer.only.as_ref()?.iter().all(|name| Some(&**name) != entry.file_name()).then_some(entry)
}

/// So that a program which looks at each folder of a path finds them all.
fn make_way(temporary: &Redirect, inner: &Redirect) -> io::Result<()> {
    let way = inner.seen.strip_prefix(&temporary.seen).unwrap_or(Path::new(""));
    let folders = if inner.host.is_dir() { way } else { way.parent().unwrap_or(way) };
    let mut folder = OpenFolder::open(&temporary.host)?;
    for name in folders {
        let Ok(next) = folder.enter(name).or_else(|_| folder.create_folder(name)) else { break };
        folder = next;
    }
    Ok(())
}
