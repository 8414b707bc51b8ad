//! The overlays of a view. Each is mounted once, in the supervisor's own folder, and stays until the view ends.

use std::{
    fs::{self, File},
    io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use nix::mount::{MsFlags, mount};
use rustix::mount::{FsPickFlags, fsconfig_reconfigure, fsconfig_set_flag, fspick};

use super::{Fit, Layer, Layout, OverlayPlan, lower::Lower, placeholder, places::open_exactly};
use crate::files::{tree::set_mode, way_to};

const INERT: MsFlags = MsFlags::MS_NOSUID.union(MsFlags::MS_NODEV);

pub struct Overlays {
    work_folder: PathBuf,
    /// In memory. No call may see it.
    pub folder: PathBuf,
    mounted: Vec<Mounted>,
}

pub struct Mounted {
    plan: OverlayPlan,
    lower: Lower,
    pub path: PathBuf,
    /// Another overlay on the same folders, from which moved files are mounted.
    second: Option<PathBuf>,
}

impl Mounted {
    /// Real files that are to be mounted on their empty copies.
    pub fn too_big(&self) -> &[PathBuf] {
        &self.lower.too_big
    }
}

impl Overlays {
    pub fn new(work_folder: &Path) -> io::Result<Self> {
        mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)
            .map_err(|error| io::Error::other(format!("mounts are refused ({error})")))?;
        let folder = work_folder.join("memory");
        fs::create_dir_all(&folder)?;
        mount(Some("tmpfs"), &folder, Some("tmpfs"), INERT, Some("mode=700"))?;
        let overlays = Self { work_folder: work_folder.into(), folder, mounted: Vec::new() };
        File::create(overlays.blank(false))?;
        fs::create_dir(overlays.blank(true))?;
        set_mode(&overlays.blank(false), 0)?;
        set_mode(&overlays.blank(true), 0)?;
        Ok(overlays)
    }

    /// An empty file or folder that nothing can open.
    pub fn blank(&self, is_folder: bool) -> PathBuf {
        self.folder.join(if is_folder { "folder" } else { "file" })
    }

    pub fn of(&self, layer: &Layer) -> Option<&Mounted> {
        self.mounted.iter().find(|it| it.plan.layer.root == layer.root && it.plan.layer.upper == layer.upper)
    }

    pub fn provide(&mut self, layout: &Layout) -> io::Result<()> {
        for plan in layout.overlay_plans() {
            let root = plan.layer.root.clone();
            let is_optional = plan.layer.is_optional;
            match self.mounted.iter_mut().find(|mounted| mounted.plan.is_for_same_layer(&plan)) {
                Some(mounted) => mounted.refresh(plan)?,
                None => match self.mount(plan) {
                    Ok(mounted) => self.mounted.push(mounted),
                    Err(_) if is_optional => {}
                    Err(error) => {
                        return Err(io::Error::other(format!("{} cannot be overlaid ({error})", root.display())));
                    }
                },
            }
        }
        Ok(())
    }

    fn mount(&self, plan: OverlayPlan) -> io::Result<Mounted> {
        let Layer { root, upper, .. } = &plan.layer;
        let path = OverlayPlan::mounted_at(&self.work_folder, root, upper.is_some());
        let lower = Lower::build(&plan, &self.folder.join(random_name()))?;
        mount_overlay(&plan.layer, &lower, upper.as_deref(), &path, &self.work_folder)?;
        Ok(Mounted { plan, lower, path, second: None })
    }

    /// Where the second overlay on `root` is. It is mounted when it is first needed.
    pub fn second(&mut self, root: &Path) -> io::Result<PathBuf> {
        let is_it = |it: &&mut Mounted| it.plan.layer.root == root && it.plan.layer.upper.is_some();
        let Mounted { plan, lower, second, .. } = self.mounted.iter_mut().find(is_it).ok_or(io::ErrorKind::NotFound)?;
        if let Some(path) = second {
            return Ok(path.clone());
        }
        let upper = placeholder::writes_beside(plan.layer.upper.as_ref().ok_or(io::ErrorKind::NotFound)?);
        fs::create_dir_all(&upper)?;
        let path = self.folder.join(random_name());
        mount_overlay(&plan.layer, lower, Some(&upper), &path, &self.work_folder)?;
        Ok(second.insert(path).clone())
    }
}

fn random_name() -> String {
    format!("{:016x}", fastrand::u64(..))
}

fn mount_overlay(
    layer: &Layer,
    lower: &Lower,
    upper: Option<&Path>,
    path: &Path,
    work_folder: &Path,
) -> io::Result<()> {
    fs::create_dir_all(path)?;
    // A descriptor's name needs no escaping in a mount's options.
    let name = |folder: &OwnedFd| way_to(folder).display().to_string();
    let mut lowers = vec![open_exactly(&lower.shown)?, open_exactly(&lower.stops)?];
    if !layer.is_split {
        lowers.push(open_exactly(&layer.root)?);
    }
    // Without `xino`, a file has another device than its folder, and `du -x` passes over it.
    let mut options =
        format!("userxattr,index=off,xino=on,lowerdir={}", Vec::from_iter(lowers.iter().map(name)).join(":"));
    let mut written = Vec::new();
    if let Some(upper) = upper {
        let work = work_folder.join(random_name());
        fs::create_dir(&work)?;
        written = vec![open_exactly(upper)?, open_exactly(&work)?];
        // Without `volatile`, unmounting syncs the whole disk.
        options += &format!(",volatile,upperdir={},workdir={}", name(&written[0]), name(&written[1]));
    }
    // With `noatime`, reading a staged file writes nothing.
    mount(Some("overlay"), path, Some("overlay"), INERT | MsFlags::MS_NOATIME, Some(options.as_str()))?;
    drop(written);
    Ok(())
}

impl Mounted {
    fn refresh(&mut self, wanted: OverlayPlan) -> io::Result<()> {
        // The daemon has checked more. This much decides what can be read.
        if self.plan.fit(&wanted, |_| false) == Fit::Wrong {
            return Err(io::Error::other(format!("the overlay on {} is out of date", wanted.layer.root.display())));
        }
        self.lower.renew_stand_ins(&mut self.plan.covers, &wanted.covers)?;
        let unchanged = self.plan.replacements == wanted.replacements;
        let (old, new) =
            if unchanged { (&[][..], &[][..]) } else { (&self.plan.replacements[..], &wanted.replacements[..]) };
        self.lower.put_replacements(old, new)?;
        self.plan.replacements = wanted.replacements;
        for path in [&self.path].into_iter().chain(&self.second) {
            forget_names(path, self.plan.layer.upper.is_some())?;
        }
        Ok(())
    }
}

/// An overlay remembers each name that it has looked up. Reconfiguring it forgets all but those that are in use.
pub fn forget_names(overlay: &Path, is_writable: bool) -> io::Result<()> {
    let overlay = fspick(open_exactly(overlay)?, "", FsPickFlags::FSPICK_CLOEXEC | FsPickFlags::FSPICK_EMPTY_PATH)?;
    if !is_writable {
        // Or the kernel takes this for a request to make it writable.
        fsconfig_set_flag(&overlay, "ro")?;
    }
    Ok(fsconfig_reconfigure(overlay)?)
}
