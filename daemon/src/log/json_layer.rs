//! Turns each event into one line of JSON, and under systemd into a record of the journal too.

use std::fmt;

use serde_json::{Map, Value};
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{Layer, layer::Context};

use super::{journal::Journal, request::REQUEST, writer::FILE};

pub struct JsonLayer {
    pub journal: Option<Journal>,
}

impl<S: Subscriber> Layer<S> for JsonLayer {
    fn on_event(&self, event: &Event, _: Context<S>) {
        let level = *event.metadata().level();
        let mut fields = Fields(Map::new());
        event.record(&mut fields);
        if let Some(journal) = &self.journal {
            journal.send(level, &fields.0);
        }
        let mut line = Map::new();
        line.insert("time".into(), format!("{:.3}", jiff::Timestamp::now()).into());
        line.insert("level".into(), level.as_str().to_lowercase().into());
        line.extend(fields.0);
        let line = Value::Object(line).to_string();
        let in_request = REQUEST.try_with(|request| request.record(&line)).is_ok();
        if let Some(file) = FILE.get() {
            file.append(line);
            if !in_request || level != Level::INFO {
                file.hurry();
            }
        }
    }
}

struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, field: &Field, value: impl Into<Value>) {
        self.0.insert(field.name().into(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field, format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field, value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field, value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field, value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field, value);
    }
}
