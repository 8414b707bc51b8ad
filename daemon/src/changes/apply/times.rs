//! Dates the files of a set, so that build tools see what has changed, and in which order.
//!
//! The times are worked out once the files are in place, and set once that is committed. So a build that ran meanwhile
//! is older than they are, and a rollback has none to take back.

use std::{
    collections::{BTreeSet, HashMap},
    fs, io,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::{Direction, Sides, check::Merge};
use crate::{
    changes::Set,
    domain::stored_path,
    files::{
        at, disk, read_json,
        time::{self, TICK, Time, Version},
    },
    view::{node::Kind, texts::read_text},
};

const FILE: &str = "times.json";
/// Between files that were written one after the other.
const GAP: Duration = Duration::from_micros(1);

#[derive(Serialize, Deserialize)]
struct Dating {
    #[serde(with = "stored_path")]
    path: PathBuf,
    /// It keeps its time if it has been written since.
    file: Version,
    time: Time,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wanted {
    At(Time),
    /// Now, and after all that were written before this time.
    InOrder(Time),
    /// A merged file has an edit that nothing was built from.
    Last,
}

fn wanted(sides: &Sides, index: usize, merges: &HashMap<usize, Merge>) -> Option<Wanted> {
    let (entry, next) = (&sides.entries[index], sides.next(index)?);
    let origin = sides.origin(index).and_then(|origin| sides.now(origin));
    let keeps_its_time = origin.is_some_and(|origin| origin.modified == next.modified);
    if merges.contains_key(&entry.slot) {
        return Some(Wanted::Last);
    }
    if sides.direction == Direction::Apply {
        return match next.kind {
            _ if next.same_as.is_some() => None,
            _ if entry.is_time_set && (!keeps_its_time || (next.is_folder() && !sides.stays(index))) => {
                Some(Wanted::At(next.modified))
            }
            Kind::File | Kind::Link if !keeps_its_time => Some(Wanted::InOrder(next.modified)),
            _ => None,
        };
    }
    let has_other_content = sides.now(index).is_some_and(|now| !now.is_folder() && !now.has_same_content(next));
    // Of files that only move back, a photo must keep its date, and a source file must be built again.
    let is_news = has_other_content && (origin.is_none() || read_text(&entry.path).is_some());
    match next.kind {
        Kind::File | Kind::Link if is_news => Some(Wanted::InOrder(next.modified)),
        Kind::Folder if origin.is_none() || !sides.stays(index) => Some(Wanted::At(next.modified)),
        _ if origin.is_some() && !keeps_its_time => Some(Wanted::At(next.modified)),
        _ => None,
    }
}

/// The time of each entry that gets one, by its position, and the latest that is counted from now.
pub fn plan(sides: &Sides, merges: &HashMap<usize, Merge>) -> (Vec<(usize, Time)>, Option<SystemTime>) {
    let wanted: Vec<_> = sides.all().filter_map(|index| Some((index, wanted(sides, index, merges)?))).collect();
    let order: BTreeSet<_> =
        wanted.iter().map(|(_, wanted)| *wanted).filter(|it| !matches!(it, Wanted::At(_))).collect();
    let order = Vec::from_iter(order);
    let now = SystemTime::now();
    let time = |wanted| match (wanted, order.binary_search(&wanted)) {
        (Wanted::At(time), _) => time,
        (_, Ok(rank) | Err(rank)) => time::time_of(now + GAP * rank as u32),
    };
    let latest = (!order.is_empty()).then(|| now + GAP * order.len() as u32);
    (wanted.into_iter().map(|(index, wanted)| (index, time(wanted))).collect(), latest)
}

/// What the files are to be dated, which the set's next revision holds until they are.
pub struct Times {
    datings: Vec<Dating>,
    /// By the position of its entry.
    pub of_entries: Vec<(usize, Time)>,
    latest: Option<SystemTime>,
}

impl Times {
    /// The files must be in place.
    pub fn of(sides: &Sides, merges: &HashMap<usize, Merge>) -> Self {
        let (planned, latest) = plan(sides, merges);
        let mut times = Self { datings: Vec::new(), of_entries: Vec::new(), latest };
        for (index, time) in planned {
            let path = sides.path(index);
            if let Some(status) = path.symlink_metadata().ok().filter(|status| time::modified(status) != time) {
                times.datings.push(Dating { path: path.into(), file: Version::of(&status), time });
                times.of_entries.push((index, time));
            }
        }
        times
    }

    /// Returns the file, which is not synced yet.
    pub fn write(&self, next: &Set) -> io::Result<PathBuf> {
        let file = next.revision().join(FILE);
        fs::write(&file, serde_json::to_vec(&self.datings)?).map_err(at(&file)).map(|()| file)
    }

    /// Returns once any file that is written will be newer than these.
    pub fn wait(&self) {
        if let Some(left) = self.latest.and_then(|latest| (latest + TICK).duration_since(SystemTime::now()).ok()) {
            std::thread::sleep(left.min(Duration::from_secs(1)));
        }
    }
}

/// For a set whose revision is committed. It can be done again.
pub fn set(set: &Set) -> io::Result<()> {
    let file = set.revision().join(FILE);
    if !file.exists() {
        return Ok(());
    }
    for Dating { path, file, time } in read_json::<Vec<Dating>>(&file)? {
        if !path.symlink_metadata().is_ok_and(|status| Version::of(&status) == file) {
            continue;
        }
        match disk::set_time(&path, time) {
            // Only its owner may date a file.
            Err(error) if error.kind() != io::ErrorKind::PermissionDenied => return Err(at(&path)(error)),
            _ => {}
        }
    }
    Ok(())
}
