//! The Landlock ruleset: files on every ABI, then TCP, signals and Unix sockets as the kernel learns them.

use std::{
    io,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, make_bitflags,
};

use super::tree::{self, Root};
use crate::{
    exec::{
        holes::{Holes, Tree},
        in_view::{Copies, Entered, Target},
    },
    policy::Confinement,
};

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | Execute});
const WRITE_FILE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{WriteFile | Truncate});
/// No devices, sockets, FIFOs or symlinks.
const WRITE_FOLDER: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer});
/// In a view, where what is written is not real.
const STAGE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadDir | ReadFile | Execute | WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer
        | MakeSym | MakeFifo | MakeSock | ResolveUnix | IoctlDev});

/// What a rule allows.
#[derive(Clone, Copy)]
struct Allowed {
    on_folder: BitFlags<AccessFs>,
    on_file: BitFlags<AccessFs>,
}

const LISTING: Allowed = Allowed { on_folder: make_bitflags!(AccessFs::{ReadDir}), on_file: BitFlags::EMPTY };
const READING: Allowed = Allowed { on_folder: READ, on_file: READ };
const STAGING: Allowed =
    Allowed { on_folder: STAGE, on_file: make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | IoctlDev}) };
const WRITING: Allowed = Allowed { on_folder: WRITE_FOLDER, on_file: WRITE_FILE };

struct Rules {
    ruleset: RulesetCreated,
    known: BitFlags<AccessFs>,
}

impl Rules {
    fn add(&mut self, path: &Path, holes: &[&Path], root: Root, allowed: Allowed) -> io::Result<()> {
        tree::grant(path, holes, root, &mut |descriptor, is_folder| {
            let access = if is_folder { allowed.on_folder } else { allowed.on_file } & self.known;
            if access.is_empty() {
                return Ok(());
            }
            (&mut self.ruleset).add_rule(PathBeneath::new(descriptor, access)).map(drop).map_err(io::Error::other)
        })
    }

    fn add_whole(&mut self, path: impl AsRef<Path>, allowed: Allowed) -> io::Result<()> {
        self.add(path.as_ref(), &[], Root::Anything, allowed)
    }
}

pub fn ruleset(confinement: &Confinement, holes: &Holes, entered: Option<&Entered>) -> io::Result<RulesetCreated> {
    let abi = ABI::from(i32::try_from(confinement.abi).unwrap_or(i32::MAX));
    let network = match entered {
        Some(entered) if entered.layout.has_own_network() => Network::OfTheView,
        _ if confinement.network => Network::Open,
        _ => Network::Closed,
    };
    let ruleset = create(abi, network).map_err(io::Error::other)?;
    let mut rules = Rules { ruleset, known: AccessFs::from_all(abi) };
    let read_write = WRITE_FILE | AccessFs::ReadFile;

    let copies = entered.and_then(|entered| entered.layout.copies.as_ref());
    // Where a real path does not lead to the copy, it must not list the files as they were.
    let unlisted = copies.filter(|copies| !copies.keeps_paths).into_iter().flat_map(|copies| copies.all(Target::Copy));
    rules.add("/".as_ref(), &Vec::from_iter(unlisted.map(|copy| copy.seen.as_path())), Root::Anything, LISTING)?;
    for device in ["/dev/zero", "/dev/random", "/dev/urandom"] {
        rules.add_whole(device, READING)?;
    }
    rules.add_whole("/dev/null", Allowed { on_folder: read_write, on_file: read_write })?;

    let mut in_scratch = Allowed { on_folder: READ | WRITE_FOLDER, on_file: read_write };
    if confinement.installs {
        in_scratch.on_folder |= AccessFs::MakeSym;
    }
    if let Some(temporary) = &confinement.temporary {
        rules.add_whole(temporary, in_scratch)?;
        rules.add_whole(&confinement.scratch, WRITING)?;
    } else {
        rules.add_whole(&confinement.scratch, in_scratch)?;
    }

    match entered.zip(copies) {
        Some((entered, copies)) => rules.add_copies(confinement, holes, entered, copies)?,
        None => rules.add_trees(confinement, holes, entered)?,
    }
    Ok(rules.ruleset)
}

impl Rules {
    fn add_trees(&mut self, confinement: &Confinement, holes: &Holes, entered: Option<&Entered>) -> io::Result<()> {
        // In these layers every secret has a cover, so they need no holes.
        let covered: Vec<_> =
            entered.filter(|entered| entered.layout.is_covered).into_iter().flat_map(Entered::layers).collect();
        let is_covered = |path: &Path| covered.iter().any(|layer| path.starts_with(&layer.root));
        for tree in &holes.trusted {
            let holes = if is_covered(&tree.root) { Vec::new() } else { all_holes(tree) };
            self.add(&tree.root, &holes, Root::Anything, READING)?;
        }
        for tree in holes.searched.iter().chain(&holes.programs) {
            let mut holes = all_holes(tree);
            holes.retain(|hole| !is_covered(&tree.root) && !hole.parent().is_some_and(is_covered));
            self.add(&tree.root, &holes, Root::OrdinaryFile, READING)?;
        }
        if let Some(tree) = &holes.writable {
            self.add(&tree.root, &all_holes(tree), Root::OrdinaryFile, WRITING)?;
        }
        if let Some(Entered { layout, temporary, .. }) = entered {
            let layers = covered.iter().filter(|layer| confinement.stages && layer.upper.is_some());
            for folder in layers.map(|layer| &layer.root).chain(temporary) {
                self.add_whole(folder, STAGING)?;
            }
            if layout.private.is_some() {
                self.add_whole("/dev/ptmx", STAGING)?;
            }
        }
        Ok(())
    }

    /// What has a copy is opened there, and closed where it is real.
    fn add_copies(
        &mut self,
        confinement: &Confinement,
        holes: &Holes,
        entered: &Entered,
        copies: &Copies,
    ) -> io::Result<()> {
        let trusted = holes.trusted.iter().map(|tree| (tree, Root::Anything));
        let others = holes.searched.iter().chain(&holes.programs).map(|tree| (tree, Root::OrdinaryFile));
        for (tree, root) in trusted.chain(others) {
            let is_copied = copies.is_copied(&tree.root);
            if is_copied {
                self.add_whole(copies.host(&tree.root), READING)?;
            } else {
                let closed = tree.holes.iter().chain(&copies.closed).map(PathBuf::as_path);
                self.add(&tree.root, &Vec::from_iter(closed), root, READING)?;
            }
            let is_open = |path: &Path| is_copied || !tree.holes.iter().any(|hole| path.starts_with(hole));
            for inner in copies.all(Target::Copy).chain(copies.all(Target::Replacement)) {
                if inner.seen.starts_with(&tree.root) && is_open(&inner.seen) {
                    self.add_whole(&inner.host, READING)?;
                }
            }
        }
        for copy in copies.all(Target::Copy) {
            self.add_whole(&copy.host, if confinement.stages { STAGING } else { LISTING })?;
        }
        entered.temporary.iter().try_for_each(|folder| self.add_whole(folder, STAGING))
    }
}

fn all_holes(tree: &Tree) -> Vec<&Path> {
    tree.holes.iter().map(AsRef::as_ref).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Network {
    Closed,
    Open,
    OfTheView,
}

fn create(abi: ABI, network: Network) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(abi))?;
    if network == Network::Closed && !AccessNet::from_all(abi).is_empty() {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    let mut scopes = Scope::from_all(abi);
    // Abstract sockets belong to a network, and the view's calls may reach each other's.
    if network == Network::OfTheView {
        scopes.remove(Scope::AbstractUnixSocket);
    }
    if !scopes.is_empty() {
        ruleset = ruleset.scope(scopes)?;
    }
    ruleset.create()
}

pub fn enforce(ruleset: RulesetCreated) -> io::Result<()> {
    match ruleset.restrict_self() {
        Ok(status) if status.ruleset == RulesetStatus::FullyEnforced => Ok(()),
        _ => Err(io::Error::from_raw_os_error(libc::ENOTSUP)),
    }
}
