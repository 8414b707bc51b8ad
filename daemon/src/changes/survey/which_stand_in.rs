//! Tells which secret a staged copy of a stand-in stands for.

use std::path::Path;

use super::Survey;
use crate::view::KnownStandIn;

/// The stand-in that a staged file with this digest is. `None` too if that could be either of two.
pub fn identify<'a>(survey: &'a Survey, path: &Path, digest: &str) -> Option<&'a KnownStandIn> {
    let record = survey.snapshot.record();
    // The latest version of each comes first.
    let alike: Vec<_> = record.stand_ins.iter().rev().filter(|known| known.stand_in.digest == digest).collect();
    let origin = alike.first().map(|_| survey.renames.origin(path))?;
    let is_unambiguous = |all: &[&KnownStandIn]| all.iter().all(|it| it.stand_in.number == all[0].stand_in.number);
    // One with no filler needs no other treatment than the real file would.
    let spread = alike.iter().filter(|it| !it.stand_in.is_exact && survey.snapshot.may_have_spread(it));
    let spread: Vec<_> = spread.copied().collect();
    if let Some(own) = alike.iter().find(|known| known.real == origin) {
        let is_itself = origin != path || spread.iter().all(|it| it.stand_in.number == own.stand_in.number);
        return is_itself.then_some(own);
    }
    let namesake = spread.iter().find(|known| known.real.file_name() == path.file_name());
    namesake.or(spread.first()).copied().filter(|_| is_unambiguous(&spread))
}
