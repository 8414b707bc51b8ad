//! The daemon's one memory of folders: what each held when it was listed, and whether it has changed since.
//!
//! It holds no rules, so searches with different secrets share it.

mod folder;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

pub use folder::{Budget, Folder, NotListed};
pub use watch::secret_names_since;

const REMEMBERED_FOLDERS: usize = 120_000;
/// What a tree counts for beside its folders, so that there are never very many.
const TREE_COST: usize = 100;
const UNUSED_TIME: Duration = Duration::from_secs(1800);

/// The latest first.
static TREES: Mutex<VecDeque<Remembered>> = Mutex::new(VecDeque::new());

struct Remembered {
    root: PathBuf,
    is_top_only: bool,
    used: Instant,
    tree: Arc<Tree>,
}

/// Each has a lock of its own, so a hung mount holds up only those who search it.
struct Tree {
    top: Mutex<Folder>,
    folders: AtomicUsize,
}

/// Lends the tree at `root` to `walk`, which returns how many folders it has met. Every change that was made before
/// this call is seen by [`Folder::refresh`].
///
/// A look at the top alone has a tree of its own, so that it never waits for a long search.
pub fn with_tree(root: &Path, is_top_only: bool, walk: impl FnOnce(&mut Folder) -> usize) {
    let tree = find_or_add(root, is_top_only);
    let mut top = tree.top.lock().unwrap_or_else(|poisoned| {
        tree.top.clear_poison();
        let mut top = poisoned.into_inner();
        *top = Folder::new(root.into(), 0);
        top
    });
    watch::take_events();
    tree.folders.fetch_max(walk(&mut top), Ordering::Relaxed);
}

/// For a daemon with nothing to do: gives back every watch, and forgets the trees that have gone unused.
pub fn rest() {
    watch::stop();
    let forgotten = take_stale(&mut trees());
    drop(forgotten);
}

fn find_or_add(root: &Path, is_top_only: bool) -> Arc<Tree> {
    let mut trees = trees();
    let is_it = |known: &Remembered| known.is_top_only == is_top_only && known.root.as_os_str() == root.as_os_str();
    let tree = match trees.iter().position(is_it).and_then(|at| trees.remove(at)) {
        Some(known) => known.tree,
        None => Arc::new(Tree { top: Mutex::new(Folder::new(root.into(), 0)), folders: AtomicUsize::new(0) }),
    };
    trees.push_front(Remembered { root: root.into(), is_top_only, used: Instant::now(), tree: tree.clone() });
    let forgotten = take_stale(&mut trees);
    // Freeing a big tree takes a while, and nobody need wait for that.
    drop(trees);
    drop(forgotten);
    tree
}

/// The latest always stays.
fn take_stale(trees: &mut VecDeque<Remembered>) -> VecDeque<Remembered> {
    let now = Instant::now();
    let mut folders = 0;
    for at in 0..trees.len() {
        folders += trees[at].tree.folders.load(Ordering::Relaxed) + TREE_COST;
        if at > 0 && (folders > REMEMBERED_FOLDERS || now - trees[at].used > UNUSED_TIME) {
            return trees.split_off(at);
        }
    }
    VecDeque::new()
}

fn trees() -> MutexGuard<'static, VecDeque<Remembered>> {
    TREES.lock().unwrap_or_else(PoisonError::into_inner)
}
