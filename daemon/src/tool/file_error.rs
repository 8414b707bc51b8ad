//! Why a file tool has failed.

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("there is no such file")]
    Missing,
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
    #[error("old_text matches {0} times, and must match once")]
    Matches(usize),
    #[error("old_text holds a mask or a cut marker, which is not in the file. Match the text on one side of it")]
    MarkerInMatch,
    #[error("{0}")]
    Workspace(&'static str),
}
