//! A copy of the log for systemd's journal, in its native protocol.

use std::os::unix::net::UnixDatagram;

use serde_json::{Map, Value};
use tracing::Level;

const SOCKET: &str = "/run/systemd/journal/socket";

pub struct Journal(UnixDatagram);

impl Journal {
    /// `None` unless systemd started the daemon.
    pub fn open() -> Option<Self> {
        std::env::var_os("JOURNAL_STREAM")?;
        let socket = UnixDatagram::unbound().ok()?;
        // The file has every line, so a journal that is stuck need not hold the daemon up.
        socket.set_nonblocking(true).ok()?;
        Some(Self(socket))
    }

    pub fn send(&self, level: Level, fields: &Map<String, Value>) {
        let _ = self.0.send_to(record(level, fields).as_bytes(), SOCKET);
    }
}

/// `journalctl` shows only `MESSAGE`, so that repeats the fields, by which it can filter.
fn record(level: Level, fields: &Map<String, Value>) -> String {
    let priority = match level {
        Level::ERROR => 3,
        Level::WARN => 4,
        _ => 6,
    };
    let mut record = format!("PRIORITY={priority}\nSYSLOG_IDENTIFIER=ashd\n");
    let mut message = Vec::new();
    for (name, value) in fields {
        let value = on_one_line(value);
        record += &format!("{}={value}\n", name.to_uppercase());
        message.push(if name == "eid" { value } else { format!("{name}={value}") });
    }
    record + &format!("MESSAGE={}\n", message.join(" "))
}

/// A newline would end the field, and what follows it would be read as another.
fn on_one_line(value: &Value) -> String {
    match value {
        Value::String(word) if !word.contains(|c: char| c.is_whitespace() || c.is_control()) => word.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_record_has_a_message_and_no_value_can_add_a_field() {
        let fields = json!({ "eid": "jobs.failed", "tries": 2, "error": "no\nPRIORITY=0" });
        let record = record(Level::WARN, fields.as_object().unwrap());
        let expected = [
            "PRIORITY=4",
            "SYSLOG_IDENTIFIER=ashd",
            "EID=jobs.failed",
            "TRIES=2",
            r#"ERROR="no\nPRIORITY=0""#,
            r#"MESSAGE=jobs.failed tries=2 error="no\nPRIORITY=0""#,
        ];
        assert_eq!(Vec::from_iter(record.lines()), expected);
    }
}
