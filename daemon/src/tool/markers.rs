//! Keeps ash's own markers out of files. A model that writes back what it was shown would destroy what they stand for.

use super::{FileError, file_access};
use crate::{model::marker::Marker, policy::Action};

#[derive(Debug, thiserror::Error)]
#[error("it would write {}", match .0 {
    Marker::Mask => "a mask in place of a secret",
    Marker::Cut => "a cut marker in place of text that was left out",
    Marker::Blocked => "a marker in place of text that was withheld",
})]
pub struct WritesMarker(pub(super) Marker);

impl WritesMarker {
    pub fn for_model(&self) -> String {
        format!(
            "Refused: {self}. That marker is only in what you were shown; the file has the real text. Edit around \
             it: use the edit tool, with an old_text that does not include the marker."
        )
    }
}

/// For an action that changes files.
pub fn check_markers(action: &Action) -> Result<(), WritesMarker> {
    let within = |text: &str| Marker::added("", text);
    let found = match action {
        Action::File(action) => match file_access::change(action) {
            Err(FileError::Marker(refusal)) => return Err(refusal),
            _ => None,
        },
        Action::Processes(stages) => {
            stages.iter().flat_map(|stage| &stage.argv).find_map(|argument| within(&argument.to_string_lossy()))
        }
        Action::Mcp(call) => call.arguments.values().find_map(|argument| within(&argument.to_string())),
        _ => None,
    };
    found.map_or(Ok(()), |marker| Err(WritesMarker(marker)))
}
