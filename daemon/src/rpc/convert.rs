//! Conversions that more than one service needs.

use std::{ffi::OsString, os::unix::ffi::OsStringExt};

use ash_proto::v1 as proto;
use jiff::Timestamp;
use tonic::{Code, Status};

use crate::{
    config::{Caller, ConfigError},
    domain::{Controls, Effect, Effects, Effort, Money, Usage},
    failure::{Failure, Severity},
    store::StoreError,
};

pub fn caller(caller: Option<proto::Caller>) -> Result<Caller, Status> {
    let proto::Caller { cwd, env, time_zone, raw_cwd, raw_env, umask } =
        caller.ok_or_else(|| Status::invalid_argument("caller is missing"))?;
    let cwd = raw_cwd.map_or(cwd.into(), OsString::from_vec).into();
    let raw_env = raw_env.into_iter().map(|(name, value)| (name, OsString::from_vec(value))).collect();
    Ok(Caller { cwd, env, raw_env, time_zone, umask, pin: None })
}

pub fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// In proto3 an empty string is an absent one.
pub fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

impl From<Usage> for proto::Usage {
    fn from(usage: Usage) -> Self {
        let cost = usage.cost.known().map(Money::dollars);
        Self { input_tokens: usage.input, output_tokens: usage.output, cached_tokens: usage.cached, cost }
    }
}

impl From<Controls> for proto::Controls {
    fn from(Controls { effort, temperature, max_tokens }: Controls) -> Self {
        Self { effort: effort.map(|effort| effort.name().into()), temperature, max_tokens }
    }
}

pub fn controls(controls: Option<proto::Controls>) -> Result<Controls, Status> {
    let proto::Controls { effort, temperature, max_tokens } = controls.unwrap_or_default();
    let effort = effort.map(|name| name.trim().parse()).transpose();
    let problem = match effort {
        Err(_) => format!("the effort must be {}", Effort::NAMES),
        _ if temperature.is_some_and(|it| !Controls::TEMPERATURES.contains(&it)) => {
            "the temperature must be from 0 to 2".into()
        }
        _ if max_tokens == Some(0) => "the limit on tokens must be at least 1".into(),
        Ok(effort) => return Ok(Controls { effort, temperature, max_tokens }),
    };
    Err(Status::invalid_argument(problem))
}

impl From<Failure> for Status {
    fn from(failure: Failure) -> Self {
        let code = match failure.severity() {
            Severity::Invalid => Code::InvalidArgument,
            Severity::Refused => Code::ResourceExhausted,
            Severity::Interrupted => Code::Cancelled,
            Severity::Failed | Severity::Incomplete => Code::Internal,
        };
        // It travels in a header, and a long one would break the connection.
        Self::new(code, ash_shared::terminal_text::shorten(&failure.to_string(), 1500))
    }
}

impl From<StoreError> for Status {
    fn from(error: StoreError) -> Self {
        Failure::from(error).into()
    }
}

impl From<ConfigError> for Status {
    fn from(error: ConfigError) -> Self {
        Failure::from(error).into()
    }
}

pub fn grants(names: &[String]) -> Result<Effects, Status> {
    let effects = names.iter().map(|name| Effect::granted(name)).collect::<Option<_>>();
    effects.ok_or_else(|| Status::invalid_argument(format!("each grant must be git, {}", Effect::GRANTABLE)))
}

pub fn prompt(call: proto::PromptCall) -> crate::domain::PromptCall {
    crate::domain::PromptCall { name: call.name, set: call.set.into_iter().collect() }
}
