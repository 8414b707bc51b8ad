//! Reflection, built only when it is called. Few callers use it, and decoding its descriptors would slow every start.

use std::{
    future::{Ready, ready},
    task::{Context, Poll},
};

use futures_util::future::Either;
use tonic::{
    Status,
    body::Body,
    codegen::{Service, http},
    server::NamedService,
};
use tonic_reflection::server::{Builder, Error};

pub fn builder() -> Builder<'static> {
    Builder::configure()
        .register_encoded_file_descriptor_set(ash_proto::DESCRIPTORS)
        .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
}

#[derive(Clone)]
pub struct BuiltForEachCall<S>(pub fn() -> Result<S, Error>);

impl<S: NamedService> NamedService for BuiltForEachCall<S> {
    const NAME: &'static str = S::NAME;
}

impl<S> Service<http::Request<Body>> for BuiltForEachCall<S>
where
    S: Service<http::Request<Body>, Response = http::Response<Body>>,
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<S::Response, S::Error>>>;

    /// A generated server is always ready.
    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        match self.0() {
            Ok(mut server) => Either::Left(server.call(request)),
            Err(error) => Either::Right(ready(Ok(Status::internal(error.to_string()).into_http()))),
        }
    }
}
