//! The Landlock ruleset: files on every ABI, then TCP, signals and Unix sockets as the kernel learns them.

use std::{
    io,
    os::fd::BorrowedFd,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope, make_bitflags,
};

use super::walk::{Met, Purpose, Walk};
use crate::{exec::namespace::Entered, policy::Confinement};

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | Execute});
const WRITE_FILE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{WriteFile | Truncate});
/// No devices, sockets, FIFOs or symlinks.
const WRITE_FOLDER: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer});
/// In a view, where what is written is not real.
const STAGE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | Execute | WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer
        | MakeSym | MakeFifo | MakeSock | ResolveUnix | IoctlDev});

/// With the secrets that it met.
pub fn ruleset(
    grants: &Confinement,
    view: Option<&Entered>,
    unreached: &mut bool,
) -> io::Result<(RulesetCreated, Met)> {
    let abi = ABI::from(i32::try_from(grants.abi).unwrap_or(i32::MAX));
    let mut ruleset = create(abi, grants.network || view.is_some_and(|view| view.view.private.is_some()))
        .map_err(io::Error::other)?;
    let mut met = Met::default();
    let mut open = |purpose,
                    on_folder: BitFlags<AccessFs>,
                    on_file: BitFlags<AccessFs>,
                    visit: &dyn Fn(&mut Walk) -> io::Result<()>| {
        let mut grant = |descriptor: BorrowedFd, is_folder: bool| {
            let access = if is_folder { on_folder } else { on_file } & AccessFs::from_all(abi);
            (&mut ruleset).add_rule(PathBeneath::new(descriptor, access)).map(drop).map_err(io::Error::other)
        };
        let mut walk = Walk::new(&grants.secrets, purpose, &mut grant);
        visit(&mut walk)?;
        *unreached |= walk.ran_out();
        met.links.append(&mut walk.met.links);
        met.secrets.append(&mut walk.met.secrets);
        io::Result::Ok(())
    };
    let whole = |paths: &'static [&str]| {
        move |walk: &mut Walk| paths.iter().try_for_each(|path| walk.whole(Path::new(path), &[]))
    };
    let read_write = WRITE_FILE | AccessFs::ReadFile;
    let masked: Vec<_> = view.filter(|view| view.view.is_masked).into_iter().flat_map(Entered::layers).collect();

    open(Purpose::Reading, AccessFs::ReadDir.into(), BitFlags::EMPTY, &whole(&["/"]))?;
    open(Purpose::Reading, READ, READ, &whole(&["/dev/zero", "/dev/random", "/dev/urandom"]))?;
    open(Purpose::Writing, read_write, read_write, &whole(&["/dev/null"]))?;
    let in_scratch = if grants.installs { READ | WRITE_FOLDER | AccessFs::MakeSym } else { READ | WRITE_FOLDER };
    let own = grants.temporary.as_ref().unwrap_or(&grants.scratch);
    open(Purpose::Writing, in_scratch, read_write, &|walk| walk.whole(own, &[]))?;
    if grants.temporary.is_some() {
        open(Purpose::Writing, WRITE_FOLDER, WRITE_FILE, &|walk| walk.whole(&grants.scratch, &[]))?;
    }
    open(Purpose::Reading, READ, READ, &|walk| {
        let holes = grants.secrets.listed().chain(&grants.secrets.homes).chain(&grants.searched);
        let holes: Vec<_> = holes.map(AsRef::as_ref).collect();
        // A toolchain may hold many holes, and its overlay has masked them.
        let is_masked = |path: &Path| masked.iter().any(|layer| path.starts_with(&layer.root));
        grants.trusted.iter().try_for_each(|path| walk.whole(path, if is_masked(path) { &[] } else { &holes }))?;
        masked.iter().for_each(|layer| walk.trust(&layer.root));
        grants.searched.iter().try_for_each(|path| walk.search(path))?;
        walk.stay_shallow();
        grants.programs.iter().try_for_each(|path| walk.search(path))
    })?;
    if let Some(project) = &grants.writable {
        open(Purpose::Writing, WRITE_FOLDER, WRITE_FILE, &|walk| walk.search(project))?;
    }
    if let Some(Entered { view, temporary, .. }) = view {
        let layers = masked.iter().filter(|layer| grants.stages && layer.upper.is_some());
        let terminals = view.private.as_ref().map(|_| PathBuf::from("/dev/ptmx"));
        let places: Vec<_> = layers.map(|layer| &layer.root).chain(temporary).chain(&terminals).collect();
        open(Purpose::Writing, STAGE, read_write | AccessFs::IoctlDev, &|walk| {
            places.iter().try_for_each(|place| walk.whole(place, &[]))
        })?;
    }
    Ok((ruleset, met))
}

fn create(abi: ABI, has_network: bool) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(abi))?;
    if !has_network && !AccessNet::from_all(abi).is_empty() {
        ruleset = ruleset.handle_access(AccessNet::from_all(abi))?;
    }
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    ruleset.create()
}

pub fn enforce(ruleset: RulesetCreated) -> io::Result<()> {
    match ruleset.restrict_self() {
        Ok(status) if status.ruleset == RulesetStatus::FullyEnforced => Ok(()),
        _ => Err(io::Error::from_raw_os_error(libc::ENOTSUP)),
    }
}
