//! Brings the stored record of a view up to date.

use std::io;

use serde_json::{Value, json};

use crate::view::findings::{Call, Findings};

/// The records from before there was a number count as 1.
pub const FORMAT: u32 = 2;

pub fn upgraded(mut record: Value) -> io::Result<Value> {
    match record.get("format").map(Value::as_u64) {
        None => {
            // Nothing says that its last call was looked at.
            let added = json!({
                "format": FORMAT, "first_used": null, "named": [], "continued": null, "is_unchecked": true,
                "call": Call::default(), "findings": Findings::default(),
            });
            add_missing(&mut record, added);
        }
        Some(Some(format)) if format == u64::from(FORMAT) => {}
        Some(_) => return Err(io::Error::other("a newer ash made it")),
    }
    Ok(record)
}

fn add_missing(record: &mut Value, added: Value) {
    if let (Value::Object(record), Value::Object(added)) = (record, added) {
        for (name, value) in added {
            add_missing(record.entry(name).or_insert(value.clone()), value);
        }
    }
}
