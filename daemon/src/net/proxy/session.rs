//! One connection from the view. Each request on it is parsed, judged and written anew, so none can ride on another.

use std::{io, os::fd::AsFd, sync::Arc};

use http_body_util::Either;
use hyper::{
    HeaderMap, Method, Request, Response, StatusCode, Uri, Version,
    body::Incoming,
    client::conn::http1::{self as client, SendRequest},
    header::{self, HeaderName, HeaderValue},
    server::conn::http1 as server,
    service::service_fn,
    upgrade::OnUpgrade,
};
use hyper_util::{client::proxy::matcher::Intercept, rt::TokioIo};
use tokio::{net::TcpStream, sync::Mutex};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    Topic,
    dial::{NO_LOGIN, Proxy, Unreached},
    stream::Stream,
    tunnel::{self, Side},
};
use crate::{
    net::cause,
    policy::hosts::{Destination, Target},
};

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
    let socket = client.as_fd().try_clone_to_owned();
    let session = Mutex::new(Session::default());
    let answer =
        |request| async { session.lock().await.answer(request, &proxy).await.ok_or(io::Error::other("hung up")) };
    let mut builder = server::Builder::new();
    builder.preserve_header_case(true).max_buf_size(MAX_HEAD_BYTES);
    let _ = builder.serve_connection(TokioIo::new(client), service_fn(answer)).with_upgrades().await;
    if let Some((upgrade, far)) = session.into_inner().tunnel
        && let Ok(near) = upgrade.await
    {
        let near = Side { stream: Box::new(TokioIo::new(near)), socket: socket.ok() };
        tunnel::run(near, Side { stream: far, socket: None }, &CancellationToken::new()).await;
    }
}

impl Session {
    /// `None` to hang up, as the other end did. A client knows when it may then try again.
    async fn answer(&mut self, mut request: Request<Incoming>, proxy: &Proxy) -> Option<Reply> {
        let Some(destination) = destination(&request) else {
            return Some(own_reply(
                StatusCode::BAD_REQUEST,
                "this proxy takes CONNECT HOST:PORT, or a whole http:// URL",
            ));
        };
        let answered = match *request.method() {
            Method::CONNECT => proxy.dial(&destination, true).await.map(|(far, _)| self.open_tunnel(&mut request, far)),
            _ => self.forward(request, &destination, proxy).await,
        };
        let target = Target::Host(destination);
        let (why, while_connecting) = match answered {
            Ok(reply) => return reply,
            Err(Unreached::Refused(why)) => {
                return Some(own_reply(StatusCode::FORBIDDEN, &format!("{target} is refused: {why}")));
            }
            Err(Unreached::Failed(why)) => (why, false),
            Err(Unreached::NotConnected(why)) => (why, true),
        };
        let reply = own_reply(StatusCode::BAD_GATEWAY, &format!("{target}: {why}"));
        let _ = proxy.ask(&target, Topic::Failure { why, while_connecting }).await;
        Some(reply)
    }

    fn open_tunnel(&mut self, request: &mut Request<Incoming>, far: Stream) -> Option<Reply> {
        self.tunnel = Some((hyper::upgrade::on(request), far));
        Some(Response::new(Either::Right(String::new())))
    }

    async fn forward(
        &mut self,
        request: Request<Incoming>,
        to: &Destination,
        proxy: &Proxy,
    ) -> Result<Option<Reply>, Unreached> {
        let mut usable = self.kept.take().filter(|kept| kept.destination == *to);
        if let Some(kept) = &mut usable {
            proxy.ask(&Target::Host(to.clone()), Topic::Request(to.address())).await.map_err(Unreached::Refused)?;
            if kept.sender.ready().await.is_err() {
                usable = None;
            }
        }
        let is_reused = usable.is_some();
        let kept = self.kept.insert(match usable {
            Some(kept) => kept,
            None => open(to, proxy).await?,
        });
        let request = rewrite(request, to, kept.upstream.as_ref()).map_err(|error| Unreached::Failed(cause(&error)))?;
        let mut response = match kept.sender.send_request(request).await {
            // The host itself may have said so, and then it was reached.
            Ok(response)
                if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED && kept.upstream.is_some() =>
            {
                return Err(Unreached::Failed(NO_LOGIN.into()));
            }
            Ok(response) => response,
            Err(_) if is_reused => return Ok(None),
            Err(error) => return Err(Unreached::Failed(format!("{}. It may have been received", cause(&error)))),
        };
        strip(response.headers_mut());
        *response.version_mut() = Version::HTTP_11;
        Ok(Some(match kept.upstream.as_ref().and_then(Intercept::basic_auth) {
            Some(_) if response.status().as_u16() >= 400 => withhold(&response),
            _ => response.map(Either::Left),
        }))
    }
}

/// A proxy's error page may quote the request, with the user's login in it.
fn withhold(response: &Response<Incoming>) -> Reply {
    let status = response.status();
    let mut reply = own_reply(status, &format!("{status}. The page is withheld, as it came through the user's proxy"));
    for name in [header::WWW_AUTHENTICATE, header::RETRY_AFTER] {
        response.headers().get_all(&name).iter().for_each(|value| _ = reply.headers_mut().append(&name, value.clone()));
    }
    reply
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
pub(super) fn destination<Body>(request: &Request<Body>) -> Option<Destination> {
    let uri = request.uri();
    let usual_port = match *request.method() {
        Method::CONNECT => None,
        Method::TRACE => return None,
        _ => (uri.scheme_str()? == "http").then_some(Some(80))?,
    };
    // To `Uri`, a port that is not a number in range is no port at all.
    let port = match uri.authority()?.as_str().rsplit('@').next()?.strip_prefix(uri.host()?)? {
        "" | ":" => usual_port?,
        rest => rest.strip_prefix(':').filter(|digits| !digits.starts_with('+'))?.parse().ok()?,
    };
    Destination::new(uri.host()?, port)
}

/// It names the host that was judged, and no other.
pub(super) fn rewrite<Body>(
    mut request: Request<Body>,
    to: &Destination,
    upstream: Option<&Intercept>,
) -> Result<Request<Body>, hyper::http::Error> {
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

/// The headers that a message says are for this hop alone. Those that tell where its body ends must go on with the body.
fn named_for_one_hop(headers: &HeaderMap) -> Vec<HeaderName> {
    let lists = ["connection", "proxy-connection"].into_iter().flat_map(|name| headers.get_all(name));
    let words = lists.flat_map(|list| list.as_bytes().split(|&byte| byte == b','));
    let names = words.filter_map(|word| HeaderName::from_bytes(word.trim_ascii()).ok());
    names.filter(|name| name != header::CONTENT_LENGTH && name != header::TRANSFER_ENCODING).collect()
}

fn strip(headers: &mut HeaderMap) {
    named_for_one_hop(headers).into_iter().for_each(|name| _ = headers.remove(name));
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
