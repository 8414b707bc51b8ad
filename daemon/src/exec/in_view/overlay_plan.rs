//! All that goes into one overlay. Two calls can share an overlay only if they would have made the same one.

use std::path::{Path, PathBuf};

use super::{Cover, Layer, Layout, Replacement};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OverlayPlan {
    pub layer: Layer,
    pub covers: Vec<Cover>,
    pub replacements: Vec<Replacement>,
    pub foreign: Vec<PathBuf>,
    /// Those that a cover or a split layer would not show, each with whether it is a folder.
    pub mount_points: Vec<(PathBuf, bool)>,
}

/// How well a mounted overlay serves a later call.
#[derive(Debug, PartialEq, Eq)]
pub enum Fit {
    Exact,
    /// It shows nothing that it must not, but these paths are as they were when it was mounted.
    Outdated(Vec<PathBuf>),
    /// It must be mounted anew.
    Wrong,
}

impl Layout {
    pub fn overlay_plans(&self) -> Vec<OverlayPlan> {
        let mut plans: Vec<_> =
            self.layers.iter().map(|layer| OverlayPlan { layer: layer.clone(), ..OverlayPlan::default() }).collect();
        let holding = |path: &Path| self.layers.iter().rposition(|it| path != it.root && path.starts_with(&it.root));
        for cover in &self.covers {
            if let Some(at) = holding(&cover.path) {
                plans[at].covers.push(cover.clone());
            }
        }
        for replacement in &self.replacements {
            if let Some(at) = holding(&replacement.path) {
                plans[at].replacements.push(replacement.clone());
            }
        }
        for folder in &self.foreign {
            if let Some(at) = holding(folder) {
                plans[at].foreign.push(folder.clone());
            }
        }
        let folders = self.layers.iter().map(|layer| &layer.root).chain(&self.scratch).map(|path| (path, true));
        for (path, is_folder) in folders.chain(self.files.iter().map(|path| (path, false))) {
            let nearest = holding(path);
            for (at, plan) in plans.iter_mut().enumerate() {
                let is_covered = plan.covers.iter().any(|cover| cover.is_folder && path.starts_with(&cover.path));
                if is_covered || (plan.layer.only.is_some() && nearest == Some(at)) {
                    plan.mount_points.push((path.clone(), is_folder));
                }
            }
        }
        plans
    }
}

impl OverlayPlan {
    /// Where the supervisor keeps the overlay on `root` mounted between calls.
    pub fn mounted_at(work_folder: &Path, root: &Path, is_writable: bool) -> PathBuf {
        let key = ash_shared::sha256(root.as_os_str().as_encoded_bytes());
        work_folder.join("memory").join(format!("{}-{is_writable}", &key[..16])).join("merged")
    }

    pub fn is_for_same_layer(&self, other: &Self) -> bool {
        self.layer.root == other.layer.root && self.layer.upper == other.layer.upper
    }

    /// The content of replacements and stand-ins does not count, as that is renewed in a mounted overlay. `exists` is asked of real paths.
    pub fn fit(&self, wanted: &Self, exists: impl Fn(&Path) -> bool) -> Fit {
        let has_cover = |plan: &Self, cover: &Cover| {
            let found = plan.covers.binary_search_by(|it| it.path.cmp(&cover.path));
            let kind = |cover: &Cover| (cover.is_folder, cover.is_closed());
            found.is_ok_and(|at| kind(&plan.covers[at]) == kind(cover))
        };
        let spare: Vec<_> = self.covers.iter().filter(|it| !has_cover(wanted, it)).map(|it| it.path.clone()).collect();
        if (self.layer.is_split, &self.layer.only) != (wanted.layer.is_split, &wanted.layer.only)
            || !wanted.covers.iter().all(|cover| has_cover(self, cover))
            || !wanted.mount_points.iter().all(|point| self.mount_points.contains(point))
            || spare.iter().any(|path| exists(path))
        {
            return Fit::Wrong;
        }
        let mut outdated = spare;
        if self.layer.copied != wanted.layer.copied || self.foreign != wanted.foreign {
            outdated.push(self.layer.root.clone());
        }
        if outdated.is_empty() { Fit::Exact } else { Fit::Outdated(outdated) }
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    fn cover(path: &str) -> Cover {
        let is_folder = path.ends_with('/');
        Cover {
            path: path.into(),
            is_folder,
            is_secret: true,
            modified: SystemTime::UNIX_EPOCH,
            size: 0,
            stand_in: None,
            is_listed: false,
        }
    }

    fn plan(covers: &str) -> OverlayPlan {
        OverlayPlan { covers: covers.split_whitespace().map(cover).collect(), ..OverlayPlan::default() }
    }

    #[test]
    fn an_overlay_is_shared_only_if_it_hides_and_shows_the_same() {
        for (mounted, wanted, fit) in [
            ("/p/a /p/b", "/p/a /p/b", Fit::Exact),
            ("/p/a", "/p/a /p/b", Fit::Wrong),
            ("/p/a /p/b", "/p/a", Fit::Wrong),
            ("/p/a", "/p/a/", Fit::Wrong),
            ("/p/a /p/gone", "/p/a", Fit::Outdated(vec!["/p/gone".into()])),
        ] {
            assert_eq!(plan(mounted).fit(&plan(wanted), |path| !path.ends_with("gone")), fit, "{mounted}, {wanted}");
        }
    }

    #[test]
    fn each_overlay_gets_what_lies_in_it_and_in_no_inner_one() {
        let layer = |root: &str| Layer { root: root.into(), ..Layer::default() };
        let layout = Layout {
            layers: vec![layer("/h"), layer("/h/p")],
            covers: vec![cover("/h/.ash/"), cover("/h/p/.env")],
            scratch: Some("/h/.ash/scratch".into()),
            ..Layout::default()
        };
        let outer = OverlayPlan {
            layer: layer("/h"),
            mount_points: vec![("/h/.ash/scratch".into(), true)],
            ..plan("/h/.ash/")
        };
        assert_eq!(layout.overlay_plans(), [outer, OverlayPlan { layer: layer("/h/p"), ..plan("/h/p/.env") }]);
    }
}
