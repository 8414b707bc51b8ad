//! Why a path is left out of a change set.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Reason {
    #[strum(to_string = "it is setuid or setgid")]
    Setuid,
    #[strum(to_string = "it is a device, a FIFO or a socket")]
    Special,
    #[strum(to_string = "it holds ash's own files")]
    Own,
    #[strum(to_string = "a secret file is never rewritten")]
    SecretRewritten,
    #[strum(to_string = "a secret may be moved only to a secret's name")]
    SecretRenamed,
    #[strum(to_string = "a copy of what is closed to the model would be blank")]
    SecretCopied,
    #[strum(to_string = "the backup of this secret has only its stand-in, or lacks it")]
    SecretUnsaved,
    #[strum(to_string = "git would have stored a secret's stand-in")]
    StandInCommitted,
    #[strum(to_string = "it could not be searched for secrets, so the model saw it empty")]
    Unsearched,
    #[strum(to_string = "the file that was moved there is gone, or is hidden now")]
    Vanished,
    #[strum(to_string = "it was moved from a path that was not opened")]
    Unopened,
    #[strum(to_string = "you may not change it")]
    NotPermitted,
    #[strum(to_string = "its move was cut short")]
    HalfMoved,
    #[strum(to_string = "it was cut short while it was being written")]
    CutShort,
    #[strum(to_string = "another program has it open for writing")]
    InUse,
    #[strum(to_string = "another program wrote to it while the model had it open")]
    Busy,
    #[strum(to_string = "its path is too long")]
    TooDeep,
    #[strum(to_string = "it is a subvolume, and cannot go while its files change")]
    Subvolume,
    #[strum(to_string = "it is not the git object that its name says")]
    Forged,
    #[strum(to_string = "ash deletes no object of git's")]
    ObjectDeleted,
    #[strum(to_string = "git would believe it over its objects, and works without it")]
    Shortcut,
    #[strum(to_string = "git would write it into a later conflict, unseen")]
    Resolution,
    #[strum(to_string = "its worktree is still there")]
    WorktreeInUse,
    #[strum(to_string = "it has a hidden login in a place where that could be read")]
    LoginExposed,
    #[strum(to_string = "it goes with another that is left out")]
    Dependant,
}
