//! Why no connection can be made.

use std::{error::Error, path::PathBuf};

use crate::policy::EgressRefusal;

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("found no trusted certificates. Install your system's ca-certificates package, or set SSL_CERT_FILE")]
    NoRoots,
    #[error("there is no certificate in PEM form in {0}. Correct SSL_CERT_FILE or SSL_CERT_DIR")]
    NoneListed(PathBuf),
    #[error("cannot set up an HTTP client: {0}")]
    Setup(String),
    #[error(transparent)]
    Refused(#[from] EgressRefusal),
    #[error("the proxy variable (HTTPS_PROXY or ALL_PROXY) is not an http or https URL")]
    Proxy,
}

/// The innermost cause, which says "connection refused" where the outer ones say "error sending request".
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
