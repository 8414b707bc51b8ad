//! Why a file tool has failed.

use std::{io, path::PathBuf};

use super::{
    Outcome,
    look_alike::{Near, quoted},
};

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("there is no such file")]
    Missing,
    #[error("there is no such file, but one has a name like it")]
    Misnamed(PathBuf),
    #[error("the file is not UTF-8 text")]
    NotText,
    #[error("the file is neither text nor a PNG, JPEG, GIF or WebP image")]
    Binary,
    #[error("the file has only {0} lines")]
    TooShort(usize),
    #[error("the image is over {0}; make a smaller copy")]
    LargeImage(String),
    #[error("strict mode shows the model no image that the user did not attach")]
    UncheckedImage,
    #[error("old_text is empty, and the file is not")]
    NothingToMatch,
    #[error("old_text and new_text are the same")]
    NoChange,
    #[error("old_text matches {0} times, and must match once")]
    Matches(usize),
    #[error("old_text differs from line {} in its spaces or in look-alike characters", .0.line)]
    NearMiss(Near),
    #[error("old_text holds a mask or a cut marker, which is not in the file. Match the text on one side of it")]
    MarkerInMatch,
    #[error("{0}")]
    Workspace(&'static str),
}

impl FileError {
    pub fn into_outcome(self) -> Outcome {
        let advice = match &self {
            Self::Misnamed(path) => format!("[As JSON, its path is: {}]", quoted(&path.to_string_lossy())),
            Self::NearMiss(near) => format!("[Nothing was changed. As JSON, the file has: {}]", near.quoted),
            _ => return Outcome::failed(self),
        };
        Outcome::failed(self).with_note(advice)
    }
}
