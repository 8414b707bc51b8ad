//! How a request fails, and what the user can do about it.

use std::time::Duration;

use ash_shared::terminal_text::{shorten, strip};
use humantime::format_duration;

use super::{
    rejection::{Class, Rejection},
    reply::MAX_CALLS,
};
use crate::{
    config::Target,
    net::{self, NetError},
};

const MAX_MESSAGE_CHARS: usize = 400;

#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("the key holds characters that a header cannot carry")]
    BadKey,
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("closed the connection without an answer: {0}")]
    Dropped(String),
    #[error("cannot take {0}")]
    Unsupported(String),
    #[error("was silent for {}", format_duration(*.0))]
    Silent(Duration),
    #[error("{0}")]
    Rejected(Rejection),
    #[error("ended its answer early{}", .0.as_ref().map_or(String::new(), |cause| format!(" ({cause})")))]
    Cut(Option<String>),
    #[error("sent {0} in place of an answer")]
    Malformed(&'static str),
    #[error("sent an answer that does not end")]
    Endless,
    #[error("sent more than {MAX_CALLS} tool calls in one reply, so none of them was run")]
    TooManyCalls,
    /// One event, or a reply that is not streamed. It is not parsed, so what it holds is not known.
    #[error("sent too much in one piece to be read, such as thousands of tool calls")]
    Oversized,
}

impl ProviderError {
    pub fn class(&self) -> Class {
        match self {
            Self::Dropped(_) | Self::Cut(_) => Class::Transient(None),
            // Waiting does not mend a certificate.
            Self::Unreachable(cause) if net::certificate_advice(cause).is_none() => Class::Unreachable,
            Self::Unsupported(_) => Class::Unsupported,
            Self::Rejected(rejection) => rejection.class(),
            Self::Net(_)
            | Self::BadKey
            | Self::Unreachable(_)
            | Self::Silent(_)
            | Self::Malformed(_)
            | Self::Endless
            | Self::TooManyCalls
            | Self::Oversized => Class::Fatal,
        }
    }

    /// The context window that an overflow names, in tokens.
    pub fn window(&self) -> Option<u64> {
        if let Self::Rejected(rejection) = self { rejection.window() } else { None }
    }

    /// Whether the same request would be refused again.
    pub fn is_final_refusal(&self) -> bool {
        matches!(self, Self::Rejected(Rejection { status: Some(_), .. })) && self.class() == Class::Fatal
    }

    /// Whether a reply had begun, even if none of it could be shown.
    pub fn is_mid_reply(&self) -> bool {
        matches!(self, Self::Cut(_) | Self::Endless | Self::TooManyCalls | Self::Oversized)
    }

    /// Whether another key might succeed.
    pub fn is_about_key(&self) -> bool {
        match self {
            Self::Rejected(rejection) => rejection.is_about_key(),
            other => matches!(other, Self::BadKey),
        }
    }

    /// What failed, why, and what to do, in a line that never holds the key.
    pub fn explain(&self, target: &Target) -> String {
        // Stripped first, or a control character inside the key would hide it; masked before it is shortened.
        let cause = strip(&self.to_string());
        let aws = target.aws.iter().flat_map(|aws| [Some(&aws.secret_key), aws.session_token.as_ref()]).flatten();
        let cause = target.key.iter().chain(aws).fold(cause, |cause, secret| secret.mask_in(&cause));
        let cause = shorten(&cause.split_whitespace().collect::<Vec<_>>().join(" "), MAX_MESSAGE_CHARS);
        let subject = if matches!(self, Self::Net(_) | Self::BadKey) { String::new() } else { target.origin() + " " };
        format!("{subject}{}{}", cause.trim_end_matches('.'), self.advice(target))
    }

    fn advice(&self, target: &Target) -> String {
        let advice = match self {
            Self::Net(_) => "",
            Self::Unsupported(_) => ". Leave it out, or choose another model",
            Self::BadKey => ". Copy the key again",
            Self::Unreachable(cause) if let Some(advice) = net::certificate_advice(cause) => {
                return format!(". {advice}");
            }
            Self::Unreachable(_) => ". Check that the server is running, and that AI_ENDPOINT or config.toml names it",
            Self::Silent(_) => ". Ask again, or raise AI_TIMEOUT",
            Self::Cut(_) | Self::Dropped(_) | Self::Endless => ". Ask again",
            Self::TooManyCalls | Self::Oversized => ". Ask again, or try another model",
            Self::Malformed(_) => ". Check that the endpoint is the provider's API address",
            Self::Rejected(rejection) => match rejection.status {
                Some(300..=399) => ". Redirects are not followed: set the endpoint to the final address",
                _ if rejection.is_about_key() && !target.key_advice.is_empty() => {
                    return format!(". {}", target.key_advice);
                }
                _ if rejection.is_out_of_quota() => ". Check the account's quota and billing",
                _ if self.class() == Class::Overflow => {
                    ". Send less, leave out the tools with --no-tools, or choose a model with a larger context window"
                }
                _ if self.class() == Class::NoModel => ". Check the model's name: ash models",
                _ if self.class() == Class::BadCall => ". Ask again, or try another model",
                Some(404 | 405) => ". Check the endpoint and the model's name",
                _ if matches!(self.class(), Class::Transient(_) | Class::RateLimited(_)) => ". Try again later",
                _ => "",
            },
        };
        advice.into()
    }
}
