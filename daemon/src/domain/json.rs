//! JSON that is only ever written. Every question offers a dozen tools, and as a `Value` they would cost more time
//! and memory than the rest of the request.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Json<'a> {
    Text(&'a str),
    Flag(bool),
    List(Vec<Json<'a>>),
    #[serde(serialize_with = "members")]
    Object(Vec<(&'a str, Json<'a>)>),
    Borrowed(&'a Json<'a>),
    Parsed(Arc<Value>),
}

impl<'a> Json<'a> {
    pub fn object(members: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Self::Object(members.into_iter().collect())
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect())
    }
}

fn members<S: Serializer>(members: &[(&str, Json)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(members.iter().map(|(name, value)| (name, value)))
}
