//! Says what each entry of a copy's folder is to be made from, as an overlay would choose it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ffi::OsString,
    io,
    path::Path,
};

use rustix::fs::FileType;

use super::redirects::left_out_of;
use crate::{
    exec::in_view::{Cover, Layer, Layout},
    files::{open_folder::OpenFolder, status::Status},
    view::overlay::marks,
};

/// What lies beneath anything that is staged.
pub enum Lower<'a> {
    Real(Status),
    Cover(&'a Cover),
    /// With the file that is shown.
    Replacement(&'a Path),
}

#[derive(Default)]
pub struct Source<'a> {
    pub lower: Option<Lower<'a>>,
    pub staged: Option<Status>,
    pub is_blank: bool,
}

enum Special<'a> {
    Cover(&'a Cover),
    Replacement(&'a Path),
    Blank,
    LeftOut,
}

/// What a layout puts in place of real files, by their folders.
pub struct Sources<'a> {
    layer: &'a Layer,
    special: HashMap<&'a Path, Vec<(OsString, Special<'a>)>>,
    listed: HashSet<&'a Path>,
    put_back: HashSet<&'a Path>,
}

impl<'a> Sources<'a> {
    /// `own_folder` is `ASH_HOME`, which a copy must never take in, as it lies there itself.
    pub fn of(layout: &'a Layout, layer: &'a Layer, own_folder: &'a Path, left_out: &'a [OsString]) -> Self {
        let mut sources = Self { layer, special: HashMap::new(), listed: HashSet::new(), put_back: HashSet::new() };
        left_out.iter().for_each(|path| sources.add(path.as_ref(), Special::LeftOut));
        layout.replacements.iter().for_each(|it| sources.add(&it.path, Special::Replacement(&it.content)));
        layout.covers.iter().for_each(|cover| sources.add(&cover.path, Special::Cover(cover)));
        sources.listed = layout.covers.iter().filter(|cover| cover.is_listed).map(|it| it.path.as_path()).collect();
        let copied = layout.layers.iter().filter(|other| other.upper.is_some()).map(|other| &other.root);
        copied.chain(&layout.blanked).for_each(|path| sources.add(path, Special::Blank));
        // What is put back there must be listed too.
        let put_back = layout.layers.iter().map(|other| &other.root).chain(&layout.files).chain(&layout.scratch);
        sources.put_back = put_back.filter_map(|path| left_out_of(layer, path)).collect();
        sources.put_back.clone().into_iter().for_each(|path| sources.add(path, Special::Blank));
        if !layout.covers.iter().any(|cover| own_folder.starts_with(&cover.path) && cover.is_closed()) {
            sources.add(own_folder, Special::Blank);
        }
        sources
    }

    fn add(&mut self, path: &'a Path, special: Special<'a>) {
        if let Some((folder, name)) =
            path.parent().zip(path.file_name()).filter(|it| it.0.starts_with(&self.layer.root))
        {
            self.special.entry(folder).or_default().push((name.into(), special));
        }
    }

    /// For the folder at `path`. `real` is `None` if nothing real shows there.
    pub fn within(
        &self,
        path: &Path,
        real: Option<&OpenFolder>,
        staged: Option<&OpenFolder>,
    ) -> io::Result<BTreeMap<OsString, Source<'a>>> {
        let mut listed = real.map_or(Ok(Vec::new()), OpenFolder::list)?;
        if self.listed.contains(path) {
            listed.retain(|(_, status)| status.kind() == FileType::Symlink);
        }
        if let Some(only) = self.layer.only.as_ref().filter(|_| path == self.layer.root) {
            listed.retain(|(name, _)| only.contains(name) || self.put_back.contains(&*path.join(name)));
        }
        let as_source = |status| Source { lower: Some(Lower::Real(status)), ..Source::default() };
        let mut sources: BTreeMap<_, _> = listed.into_iter().map(|(name, status)| (name, as_source(status))).collect();
        let special = self.special.get(path).map_or(&[][..], Vec::as_slice);
        for (name, special) in special.iter().filter(|_| real.is_some()) {
            match special {
                Special::Cover(cover) => sources.entry(name.clone()).or_default().lower = Some(Lower::Cover(cover)),
                Special::Replacement(file) => {
                    sources.entry(name.clone()).or_default().lower = Some(Lower::Replacement(file));
                }
                Special::LeftOut => _ = sources.remove(name),
                Special::Blank => {}
            }
        }
        for (name, status) in staged.map_or(Ok(Vec::new()), OpenFolder::list)? {
            if marks::is_plain_whiteout(status.mode) {
                sources.remove(&name);
            } else {
                sources.entry(name).or_default().staged = Some(status);
            }
        }
        for (name, _) in special.iter().filter(|(_, special)| matches!(special, Special::Blank)) {
            sources.entry(name.clone()).and_modify(|source| source.is_blank = true);
        }
        Ok(sources)
    }
}

impl Source<'_> {
    /// The room that its copy takes, if that is of something real.
    pub fn real_bytes(&self) -> Option<u64> {
        match &self.lower {
            Some(Lower::Real(real)) if self.staged.is_none() && !self.is_blank => Some(real.bytes),
            _ => None,
        }
    }

    pub fn is_folder(&self) -> bool {
        self.staged.map_or_else(|| self.lower.as_ref().is_some_and(Lower::is_folder), |staged| staged.is_folder())
    }
}

impl Lower<'_> {
    pub fn is_folder(&self) -> bool {
        match self {
            Self::Real(status) => status.is_folder(),
            Self::Cover(cover) => cover.is_folder,
            Self::Replacement(_) => false,
        }
    }
}
