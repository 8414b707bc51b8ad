//! What a review stores for each file.

use serde::{Deserialize, Serialize};

use super::ignored::Ignored;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Details {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub diff: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ignored: Option<Ignored>,
}
