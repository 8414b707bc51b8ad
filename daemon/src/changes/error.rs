//! Why a change set cannot be made, applied or taken back.

use std::{io, path::PathBuf};

use ash_shared::terminal_text::reveal_line;

use super::apply::{Direction, Obstacles};
use crate::{domain::ChangeStatus, files::names, store::StoreError};

#[derive(Debug, thiserror::Error)]
pub enum ChangeError {
    #[error("nothing was changed, as {obstacles}. {}", way_on(id, *direction, *has_rest))]
    Conflict { id: String, direction: Direction, obstacles: Box<Obstacles>, has_rest: bool },
    #[error("nothing was changed, as other files would now be taken than you were shown. Run the command again")]
    NotAsShown,
    #[error("nothing was changed, as git no longer has all the commits and files that these name: {}", names(.0))]
    MissingObjects(Vec<PathBuf>),
    #[error(
        "set {id} was interrupted and is rolled back, but for what you have changed since: {}. Where that replaced a \
         file, the old one is beside it, with .ash-{id} added to its name",
        names(paths)
    )]
    Overtaken { id: String, paths: Vec<PathBuf> },
    #[error("nothing was changed: {source}. Put that right, then: ash {} {id}", direction.command())]
    Failed { id: String, direction: Direction, source: io::Error },
    #[error("nothing was changed: {0}. Put that right, then run the command again")]
    Undivided(io::Error),
    #[error("nothing was changed, as it could not be written to the audit log: {source}. Then: ash {} {id}", direction.command())]
    Unaudited { id: String, direction: Direction, source: StoreError },
    #[error(
        "set {id} was interrupted, and cannot be rolled back: {source}. The files that it had taken away are in {}. Put \
         that right, then: ash doctor", kept.display()
    )]
    Stuck { id: String, kept: PathBuf, source: io::Error },
    #[error(
        "the changes cannot be reviewed now: {source}. They are kept as the pending set {id}. Put that right, then: ash \
         changes apply {id}"
    )]
    Unsealed { id: String, source: io::Error },
    #[error("set {id} is damaged: {source}. To remove it, with the files that it keeps: ash changes discard {id}")]
    Damaged { id: String, source: io::Error },
    #[error(
        "the newest set, {0}, is damaged, and may be the one that you mean. To use another, give its id. See: ash changes list"
    )]
    DamagedNewest(String),
    #[error(
        "set {id} is damaged, and was interrupted half way: {source}. The files that it had taken away are in {}, under \
         numbers. Copy back those that you miss, then delete that folder", kept.display()
    )]
    DamagedHalfWay { id: String, kept: PathBuf, source: io::Error },
    #[error("cannot use the stored change sets: {0}")]
    Storage(#[from] io::Error),
    #[error("there is no change set '{}'. See: ash changes list", reveal_line(.0))]
    Unknown(String),
    #[error(
        "set {id} is now part of set {heir}, with the changes of a later turn. To review and apply: ash changes apply {heir}"
    )]
    Included { id: String, heir: String },
    #[error("nothing was changed, as a turn is going on from set {0}. When that has ended, see: ash changes list")]
    Lent(String),
    #[error("{0}")]
    NotStaged(io::Error),
    #[error("set {0} turned out to change nothing, and is gone")]
    Empty(String),
    #[error("this project has no {0}change set. See: ash changes list")]
    NoneHere(&'static str),
    #[error(
        "this project has no pending or undone change set. To apply the one that you discarded: ash changes apply {0}"
    )]
    OnlyDiscarded(String),
    #[error("set {id} changes nothing at {}. See: ash changes show {id}", names(paths))]
    NotInSet { id: String, paths: Vec<PathBuf> },
    #[error("this project has no {word}change set that changes {}. See: ash changes list", names(paths))]
    NoneWith { word: &'static str, paths: Vec<PathBuf> },
    #[error("this folder has no {word}change set, but one above it has. For that one: ash {command} {id}")]
    OnlyAbove { word: &'static str, command: &'static str, id: String },
    #[error("set {id} is {status}, so it cannot be {wanted}")]
    WrongStatus { id: String, status: ChangeStatus, wanted: ChangeStatus },
    #[error("the files of set {0} are no longer kept (changes.max_bytes, or ash changes purge)")]
    NotKept(String),
    #[error(
        "set {0} is sensitive, so it must be read and answered with 'yes'. On a terminal, run: ash changes apply {0}"
    )]
    Sensitive(String),
}

fn way_on(id: &str, direction: Direction, has_rest: bool) -> String {
    match has_rest {
        true => format!("To go on with the other files: ash {} {id} --skip-conflicts", direction.command()),
        false => format!(
            "See its changes with 'ash changes show {id}'. Once nothing is in their way: ash {} {id}",
            direction.command()
        ),
    }
}

impl ChangeError {
    pub fn is_refusal(&self) -> bool {
        matches!(
            self,
            Self::Conflict { .. }
                | Self::NotAsShown
                | Self::MissingObjects(_)
                | Self::NotKept(_)
                | Self::Lent(_)
                | Self::Sensitive(_)
        )
    }

    /// For the audit.
    pub fn outcome(&self) -> &'static str {
        if matches!(self, Self::Conflict { .. }) { "not done: files had changed" } else { "failed" }
    }

    pub fn is_mistake(&self) -> bool {
        matches!(
            self,
            Self::Unknown(_)
                | Self::Included { .. }
                | Self::Empty(_)
                | Self::NoneHere(_)
                | Self::OnlyDiscarded(_)
                | Self::NotInSet { .. }
                | Self::NoneWith { .. }
                | Self::OnlyAbove { .. }
                | Self::WrongStatus { .. }
        )
    }
}
