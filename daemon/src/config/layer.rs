//! A variable's value, and the layer that it comes from.

use super::{
    error::{ConfigError, Source},
    value::Expected,
};

pub struct Setting {
    pub value: String,
    pub place: Source,
}

/// Where settings come from, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    ConfigFile,
    EnvFile,
    Environment,
    Flag,
}

impl Setting {
    pub fn layer(&self) -> Layer {
        if self.place == Source::Environment { Layer::Environment } else { Layer::EnvFile }
    }

    pub fn parse<T>(&self, name: &str, parser: impl Fn(&str) -> Result<T, Expected>) -> Result<T, ConfigError> {
        parser(&self.value).map_err(|Expected(expected)| ConfigError::Value {
            name: name.into(),
            place: self.place.clone(),
            expected,
        })
    }
}
