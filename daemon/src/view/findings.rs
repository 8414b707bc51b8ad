//! What only the moment after a call can tell.

use std::{collections::BTreeSet, fs::Metadata, ops::Range, path::PathBuf, time::SystemTime};

use serde::{Deserialize, Serialize};

use crate::{
    domain::stored_path,
    files::time::{TICK, Version},
};

/// What the model can do about a file that is in use.
pub const IN_USE: &str = "Another program has it open for writing, so only a command on the real file can change it \
                          safely: use offer_command if you have it, or tell the user the command";

/// What a call has staged that will not be applied, and that the model has not been told of yet.
#[derive(Default)]
pub struct Noticed {
    pub by_products: Vec<PathBuf>,
    pub never_applied: Vec<PathBuf>,
    /// Toolchains, and paths beside an open one.
    pub unopened: Vec<PathBuf>,
    /// Whether it has changed a file that another program is writing to.
    pub touches_file_in_use: bool,
    pub in_use: Vec<PathBuf>,
    pub cut_short: Vec<PathBuf>,
    /// The covered files that git tracks, whether or not the call has touched them.
    pub tracked_secrets: Vec<PathBuf>,
    /// Those of them that it has replaced.
    pub rewritten_secrets: Vec<PathBuf>,
    /// Those of them that the user has edited since they were last added.
    pub overlooked_edits: Vec<PathBuf>,
    /// Git folders whose refs the user has packed meanwhile.
    pub repacked: Vec<PathBuf>,
    /// Refs that the user has changed, and that a staged file of many refs shows as they were.
    pub outdated_refs: Vec<PathBuf>,
    /// Files of git's settings that show without their logins.
    pub hidden_logins: Vec<PathBuf>,
    pub may_have_blinded_a_hook: bool,
    /// Commit graphs and the like.
    pub git_shortcuts: Vec<PathBuf>,
    /// The secrets whose stand-ins it has read, and the files that it has made of those.
    pub stand_ins_read: Vec<PathBuf>,
    pub with_filler: Vec<PathBuf>,
    /// Secrets that it has given a name that is not hidden, or has moved and changed.
    pub unmovable: Vec<PathBuf>,
    /// Folders that could not be searched for secrets, and that it has opened.
    pub unsearched: Vec<PathBuf>,
    /// What its links lead to, and is not kept.
    pub dropped_targets: Vec<PathBuf>,
    /// Files with several names that it has written in place.
    pub hard_linked: Vec<PathBuf>,
    /// Those that it has changed, and then removed or replaced.
    pub lost_link_changes: Vec<PathBuf>,
    pub has_parted_links: bool,
    /// Secrets that it has deleted, and that stay because their backup has only a stand-in.
    pub unsaved: Vec<PathBuf>,
    /// The files that it has left directly in its own `/tmp`.
    pub in_tmp: Vec<PathBuf>,
    /// What it has written the path of a copy into.
    pub with_path_of_copy: Vec<PathBuf>,
    /// All that is staged, if the call added to it.
    pub grown_to: Option<u64>,
}

/// The latest call that could write.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub began: SystemTime,
    /// The size of what the model wrote for it. `None` for an edit, which is made to the file as it is.
    pub typed: Option<u64>,
    /// The size at which the kernel ends its writes.
    pub file_bytes: Option<u64>,
}

impl Default for Call {
    fn default() -> Self {
        Self { began: SystemTime::UNIX_EPOCH, typed: None, file_bytes: None }
    }
}

impl Call {
    pub fn may_have_made(&self, time: SystemTime) -> bool {
        // A command can give a file a time to which nothing can be added.
        time >= self.began - TICK
    }
}

/// Kept for the survey.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    /// Real files that another program was writing to when a call changed them. A database stands for its companions.
    #[serde(with = "stored_path::many")]
    pub in_use: BTreeSet<PathBuf>,
    /// Those of them whose changes have been taken out of the view.
    #[serde(with = "stored_path::many")]
    pub given_up: BTreeSet<PathBuf>,
    /// Whether a call had written to one of those, and not only deleted it.
    pub has_lost_write: bool,
    /// Whether changes were taken out of the view because a secret had appeared.
    pub has_dropped_work: bool,
    /// Whether a process that had been left running was ended in the middle of its work.
    pub has_unfinished_work: bool,
    /// Whether a call that changed refs was denied a file of the user's, where git has hooks.
    #[serde(default)]
    pub may_have_blinded_a_hook: bool,
    /// Whether the user's git packed its refs during a call that changed some.
    #[serde(default)]
    pub may_have_missed_refs: bool,
    #[serde(default, with = "stored_path::many")]
    pub stand_ins_read: BTreeSet<PathBuf>,
    /// When a process read one, or may have read a copy of one.
    #[serde(default)]
    pub times_of_reading: Vec<Range<SystemTime>>,
    #[serde(default)]
    pub has_copies_of_stand_ins: bool,
    /// The digests of the files that an earlier turn has made of stand-ins.
    #[serde(default)]
    pub earlier_filler: BTreeSet<String>,
    /// The secrets that git was told to add or to stash, and has not.
    #[serde(default, with = "stored_path::many")]
    pub left_out_of_git: BTreeSet<PathBuf>,
    /// Staged files, as a limit left them.
    pub cut_short: Vec<Version>,
    /// Why a write has failed, if that may have been to another file than those.
    pub failed_write: Option<FailedWrite>,
    /// Whether a call has changed, linked or removed one name of a file with several. The others do not show that.
    #[serde(default)]
    pub has_parted_links: bool,
    /// The secrets that had been read when a call made a file with filler, whatever has become of that file.
    #[serde(default, with = "stored_path::many")]
    pub backed_up_as_filler: BTreeSet<PathBuf>,
    /// The texts and links that name a copy by its own path, which will be gone.
    #[serde(default, with = "stored_path::many")]
    pub with_path_of_copy: BTreeSet<PathBuf>,
    /// Real files and folders that a copy lacked, and whose places a command has moved or removed.
    #[serde(default, with = "stored_path::many")]
    pub uncopied_losses: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy, Serialize, Deserialize, strum::Display)]
pub enum FailedWrite {
    #[strum(to_string = "No space left on the disk of ASH_HOME")]
    FullDisk,
    #[strum(to_string = "A file grew past changes.max_bytes")]
    TooLarge,
    #[strum(to_string = "A file was too large to be copied within changes.max_bytes")]
    NoRoomToCopy,
}

impl Findings {
    pub fn has_lost_any(&self) -> bool {
        self.has_dropped_work || !self.cut_short.is_empty() || !self.given_up.is_empty() || !self.in_use.is_empty()
    }

    /// A tool such as `xz` gives its output an older time, so a new file's birth counts too.
    pub fn is_written_while_reading(&self, staged: &Metadata, is_a_copy_of_a_real_one: bool) -> bool {
        let born = staged.created().ok().filter(|_| !is_a_copy_of_a_real_one);
        let mut times = staged.modified().into_iter().chain(born);
        times.any(|time| self.times_of_reading.iter().any(|span| span.contains(&time)))
    }
}
