//! One entry of a ref's log.

use serde::{Deserialize, Serialize};

use crate::git::names::is_hash;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogEntry {
    pub old: String,
    pub new: String,
    pub name: String,
    pub email: String,
    pub time: u64,
    /// As git writes it: 530 is +0530.
    pub zone: i16,
    pub message: String,
}

impl LogEntry {
    /// `None` for a line that git passes over.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let line = String::from_utf8_lossy(line.strip_suffix(b"\n")?);
        let (about, message) = line.split_once('\t').unwrap_or((&line, ""));
        let (old, rest) = about.split_once(' ')?;
        let (new, rest) = rest.split_once(' ')?;
        let (name, rest) = rest.split_once('<')?;
        let (email, rest) = rest.split_once("> ")?;
        let (time, zone) = rest.split_once(' ')?;
        let entry = Self {
            old: old.into(),
            new: new.into(),
            name: name.trim_end().into(),
            email: email.into(),
            time: time.parse().ok()?,
            zone: zone.parse().ok()?,
            message: message.into(),
        };
        (is_hash(old) && is_hash(new)).then_some(entry)
    }

    pub fn line(&self) -> String {
        let Self { old, new, name, email, time, zone, message } = self;
        let tab = if message.is_empty() { "" } else { "\t" };
        // A table may hold any text, which must stay on its line.
        format!("{old} {new} {name} <{email}> {time} {zone:+05}{tab}{message}").replace('\n', " ") + "\n"
    }

    /// Git rewrites the old value of an entry when it drops the one before.
    pub fn identity(&self) -> (&str, u64, &str) {
        (&self.new, self.time, &self.message)
    }
}

/// How many entries two logs begin with alike.
pub fn common_start<'a>(one: impl IntoIterator<Item = &'a LogEntry>, other: &[LogEntry]) -> usize {
    one.into_iter().zip(other).take_while(|(one, other)| one == other).count()
}
