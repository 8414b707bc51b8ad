//! How a view is made.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ViewKind {
    /// Mounts, in namespaces of its own.
    #[default]
    Overlay,
    /// A copy, to which the supervisor leads the project's own paths.
    Copy,
    /// A copy under a path of its own, where no process can be traced.
    CopyElsewhere,
}

impl ViewKind {
    pub fn is_copy(self) -> bool {
        self != Self::Overlay
    }

    pub fn keeps_paths(self) -> bool {
        self != Self::CopyElsewhere
    }
}
