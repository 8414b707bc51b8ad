//! Adds layers to a layout: those that a mount splits another into, and those that put back what a cover would hide.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
};

use super::{
    covers::Covers,
    mount_table::{holds_a_mount, mount_points},
    tops::{TMP, Tops},
};
use crate::{
    domain::change_time,
    exec::{
        StillOpen,
        in_view::{Layer, Layout},
    },
    paths::{
        is_kernel,
        search::{Extent, Found, search},
        secrets::Secrets,
    },
};

pub type Layers = BTreeMap<PathBuf, Layer>;

/// With one for each folder of a layer that must be split.
pub fn add_layers(
    top: Layer,
    layers: &mut Layers,
    mounts: &[PathBuf],
    is_covered: impl Fn(&PathBuf) -> bool,
) -> io::Result<()> {
    let mut waiting = vec![top];
    while let Some(mut layer) = waiting.pop() {
        layer.is_split = layer.only.is_some() || holds_a_mount(&layer.root, mounts);
        if layer.is_split {
            for entry in fs::read_dir(&layer.root)?.flatten() {
                let is_shown = layer.only.as_ref().is_none_or(|only| only.contains(&entry.file_name()));
                let Some(status) = entry.metadata().ok().filter(|_| is_shown) else { continue };
                let path = entry.path();
                let mut hash = DefaultHasher::new();
                (&path, (!status.is_dir()).then(|| change_time(&status))).hash(&mut hash);
                layer.copied ^= hash.finish();
                if status.is_dir() && !is_covered(&path) && !is_kernel(&path) {
                    waiting.push(Layer { root: path, is_optional: true, ..Layer::default() });
                }
            }
        }
        layers.insert(layer.root.clone(), layer);
    }
    Ok(())
}

/// Mounts, read-only, what the processes may read and the view would cover. Returns what must be covered in that.
pub fn put_back(
    layout: &mut Layout,
    layers: &mut Layers,
    tops: &Tops,
    secrets: &Secrets,
    covers: &Covers,
    linked: &[PathBuf],
    open: &[StillOpen],
) -> io::Result<Found> {
    let mut carried = BTreeSet::new();
    let mut within = Found { linked: linked.into(), ..Found::default() };
    for open in open {
        let searched = open.searched.iter().filter(|path| !linked.iter().any(|secret| path.starts_with(secret)));
        let searched = searched.map(|path| (path, Some(false)));
        let programs = open.programs.iter().map(|path| (path, Some(true)));
        for (path, shallow) in searched.chain(programs).chain(open.trusted.iter().map(|path| (path, None))) {
            // What shows is read through its covers, and /tmp itself stays the view's own.
            if !is_out_of_sight(path, layers, covers, layout.private.is_some())
                || path == Path::new(TMP)
                || (shallow == Some(false) && tops.shows(path, secrets))
                || (covers.get(path).is_some_and(|cover| cover.is_secret) && !secrets.hides(path))
            {
                continue;
            }
            if !path.is_dir() {
                if path.exists() && !layout.files.contains(path) {
                    layout.files.push(path.clone());
                }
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
    let mounts = if carried.is_empty() { Vec::new() } else { mount_points() };
    let mut read_only = Layers::new();
    for root in carried {
        add_layers(Layer { root, is_optional: true, ..Layer::default() }, &mut read_only, &mounts, is_covered)?;
    }
    read_only.into_iter().for_each(|(root, layer)| _ = layers.entry(root).or_insert(layer));
    Ok(within)
}

/// Whether the view has a cover, or nothing, in place of this path or of a folder on the way to it.
pub fn is_out_of_sight(path: &Path, layers: &Layers, covers: &Covers, has_own_tmp: bool) -> bool {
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

pub fn is_left_out(path: &Path, layers: &Layers) -> bool {
    let only = path.parent().and_then(|parent| layers.get(parent)?.only.as_ref());
    only.is_some_and(|only| !only.iter().any(|name| Some(&**name) == path.file_name()))
}
