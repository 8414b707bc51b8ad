//! One connection from the view. Each request on it is parsed, judged and written anew, so none can ride on another.

use std::{convert::Infallible, sync::Arc};

use http_body_util::Either;
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode, Uri, Version,
    body::Incoming,
    client::conn::http1::{self as client, SendRequest},
    header::{self, HeaderValue},
    server::conn::http1 as server,
    service::service_fn,
    upgrade::OnUpgrade,
};
use hyper_util::{client::proxy::matcher::Intercept, rt::TokioIo};
use tokio::{net::TcpStream, sync::Mutex};
use tokio_util::task::AbortOnDropHandle;

use super::{
    Proxy, Topic,
    dial::{NO_LOGIN, Stream, Unreached},
};
use crate::{net::cause, policy::hosts::Destination};

const MAX_HEAD_BYTES: usize = 64 << 10;
/// These are for one hop, or would have the next proxy show the request to its sender.
const NOT_PASSED: [&str; 10] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "upgrade",
    "expect",
    "max-forwards",
];

type Reply = Response<Either<Incoming, String>>;

#[derive(Default)]
struct Session {
    kept: Option<Kept>,
    tunnel: Option<(OnUpgrade, Stream)>,
}

/// The connection that served the last plain request.
struct Kept {
    destination: Destination,
    sender: SendRequest<Incoming>,
    upstream: Option<Intercept>,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

pub async fn serve(client: TcpStream, proxy: Arc<Proxy>) {
    let _ = client.set_nodelay(true);
    let session = Mutex::new(Session::default());
    let answer = |request| async { Ok::<_, Infallible>(session.lock().await.answer(request, &proxy).await) };
    let mut builder = server::Builder::new();
    builder.preserve_header_case(true).max_buf_size(MAX_HEAD_BYTES);
    let _ = builder.serve_connection(TokioIo::new(client), service_fn(answer)).with_upgrades().await;
    if let Some((upgrade, mut far)) = session.into_inner().tunnel
        && let Ok(near) = upgrade.await
    {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut far).await;
    }
}

impl Session {
    async fn answer(&mut self, mut request: Request<Incoming>, proxy: &Proxy) -> Reply {
        let Some(destination) = destination(&request) else {
            return own_reply(StatusCode::BAD_REQUEST, "this proxy takes CONNECT HOST:PORT, or a whole http:// URL");
        };
        let answered = if request.method() == Method::CONNECT {
            proxy.dial(&destination, true).await.map(|(far, _)| {
                self.tunnel = Some((hyper::upgrade::on(&mut request), far));
                Response::new(Either::Right(String::new()))
            })
        } else {
            self.forward(request, &destination, proxy).await
        };
        match answered {
            Ok(reply) => reply,
            Err(Unreached::Refused(why)) => {
                own_reply(StatusCode::FORBIDDEN, &format!("{destination} is refused: {why}"))
            }
            Err(Unreached::Failed(why)) => {
                let _ = proxy.ask(&destination, Topic::Failure(why.clone())).await;
                own_reply(StatusCode::BAD_GATEWAY, &format!("{destination} cannot be reached: {why}"))
            }
        }
    }

    async fn forward(
        &mut self,
        request: Request<Incoming>,
        to: &Destination,
        proxy: &Proxy,
    ) -> Result<Reply, Unreached> {
        let mut usable = self.kept.take().filter(|kept| kept.destination == *to);
        if let Some(kept) = &mut usable {
            proxy.ask(to, Topic::Request(to.address())).await.map_err(Unreached::Refused)?;
            if kept.sender.ready().await.is_err() {
                usable = None;
            }
        }
        let kept = self.kept.insert(match usable {
            Some(kept) => kept,
            None => open(to, proxy).await?,
        });
        let request = rewrite(request, to, kept.upstream.as_ref()).map_err(|error| Unreached::Failed(cause(&error)))?;
        let mut response = kept.sender.send_request(request).await.map_err(|error| Unreached::Failed(cause(&error)))?;
        let (status, has_login) =
            (response.status(), kept.upstream.as_ref().is_some_and(|it| it.basic_auth().is_some()));
        let is_json = response
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
        if status == StatusCode::PROXY_AUTHENTICATION_REQUIRED {
            return Err(Unreached::Failed(NO_LOGIN.into()));
        }
        // A proxy's error page may quote the request, with the login in it.
        if has_login && status.as_u16() >= 400 && !is_json {
            return Ok(own_reply(status, &format!("{status}, by way of the user's proxy")));
        }
        strip(response.headers_mut());
        *response.version_mut() = Version::HTTP_11;
        Ok(response.map(Either::Left))
    }
}

async fn open(destination: &Destination, proxy: &Proxy) -> Result<Kept, Unreached> {
    let (stream, upstream) = proxy.dial(destination, false).await?;
    let handshake = client::Builder::new().preserve_header_case(true).handshake(TokioIo::new(stream)).await;
    let (sender, driver) = handshake.map_err(|error| Unreached::Failed(cause(&error)))?;
    Ok(Kept {
        destination: destination.clone(),
        sender,
        upstream,
        _driver: AbortOnDropHandle::new(tokio::spawn(driver)),
    })
}

/// TRACE would echo the user's login.
fn destination(request: &Request<Incoming>) -> Option<Destination> {
    let uri = request.uri();
    let port = match *request.method() {
        Method::CONNECT => uri.port_u16()?,
        Method::TRACE => return None,
        _ => (uri.scheme_str()? == "http").then(|| uri.port_u16().unwrap_or(80))?,
    };
    Destination::new(uri.host()?, port)
}

/// It names the host that was judged, and no other.
fn rewrite(
    mut request: Request<Incoming>,
    to: &Destination,
    upstream: Option<&Intercept>,
) -> Result<Request<Incoming>, hyper::http::Error> {
    let authority = if to.port == 80 { to.host.to_string() } else { to.to_string() };
    let (path, query) = (request.uri().path(), request.uri().query().map(|query| format!("?{query}")));
    let origin = upstream.map(|_| format!("http://{authority}")).unwrap_or_default();
    *request.uri_mut() = Uri::try_from(format!("{origin}{path}{}", query.unwrap_or_default()))?;
    let headers = request.headers_mut();
    strip(headers);
    headers.insert(header::HOST, HeaderValue::try_from(authority)?);
    headers.extend(upstream.and_then(Intercept::basic_auth).map(|login| (header::PROXY_AUTHORIZATION, login.clone())));
    Ok(request)
}

fn strip(headers: &mut HeaderMap) {
    NOT_PASSED.into_iter().for_each(|name| _ = headers.remove(name));
    // With both, the next hop could find another end of the body than this one did.
    if headers.contains_key(header::TRANSFER_ENCODING) {
        headers.remove(header::CONTENT_LENGTH);
    }
}

fn own_reply(status: StatusCode, text: &str) -> Reply {
    let mut reply = Response::new(Either::Right(format!("ash: {text}\n")));
    *reply.status_mut() = status;
    reply.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    reply
}
