//! Fetching public files. These requests carry no key, so they alone may follow redirects.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use ash_shared::private;
use bytes::Bytes;
use reqwest::{Response, StatusCode, header};
use sha2::{Digest, Sha256};
use tokio::{task::block_in_place, time::timeout};
use url::Url;

use super::{Http, NetError, cause};
use crate::config::Settings;

const MAX_REDIRECTS: usize = 8;
const MAX_PAGE_BYTES: usize = 8 << 20;

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error("cannot reach {origin}: {cause}. Check your connection, then run this again")]
    Unreachable { origin: String, cause: String },
    #[error("{place} answered {status}. Check the name; a model that needs a login must be downloaded by hand")]
    Status { place: String, status: StatusCode },
    #[error("{0} redirects without end, or to an address that is not https")]
    Redirect(String),
    #[error("the download broke off: {0}. Run this again to resume it")]
    Cut(String),
    #[error("the server sent more than was expected, so it was discarded")]
    Oversized,
    #[error("the download does not match its published SHA-256, so it was discarded. Run this again")]
    Checksum,
    #[error("{0} is already being downloaded. Wait for that to finish")]
    Busy(PathBuf),
    #[error("cannot write {path}: {source}. Make room, then run this again")]
    File { path: PathBuf, source: io::Error },
}

pub struct Download {
    pub url: Url,
    /// Nothing appears here until it is verified.
    pub path: PathBuf,
    pub size: u64,
    pub sha256: String,
}

impl Download {
    pub fn missing_bytes(&self) -> u64 {
        if length(&self.path) == self.size { 0 } else { self.size.saturating_sub(length(&self.partial())) }
    }

    /// Carries on where an earlier attempt ended. `progress` is told how many bytes there are so far.
    pub async fn run(&self, http: &Http, settings: &Settings, progress: impl Fn(u64)) -> Result<(), DownloadError> {
        if length(&self.path) == self.size && self.is_intact(&self.path) {
            return Ok(());
        }
        let partial = self.partial();
        let unwritable = |source| DownloadError::File { path: partial.clone(), source };
        block_in_place(|| partial.parent().map_or(Ok(()), private::create_folder)).map_err(unwritable)?;
        let mut file = block_in_place(|| private::open_append(&partial)).map_err(unwritable)?;
        if matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock)) {
            return Err(DownloadError::Busy(self.path.clone()));
        }
        let mut done = length(&partial);
        if done < self.size {
            let mut response = get(http, settings, self.url.clone(), done).await?;
            if response.status() != StatusCode::PARTIAL_CONTENT {
                block_in_place(|| file.set_len(0)).map_err(unwritable)?;
                done = 0;
            }
            while let Some(chunk) = next_chunk(&mut response, settings.timeout).await? {
                done += chunk.len() as u64;
                if done > self.size {
                    block_in_place(|| fs::remove_file(&partial)).map_err(unwritable)?;
                    return Err(DownloadError::Oversized);
                }
                block_in_place(|| file.write_all(&chunk)).map_err(unwritable)?;
                progress(done);
            }
        }
        if done < self.size {
            return Err(DownloadError::Cut("it ended early".into()));
        }
        if !self.is_intact(&partial) {
            block_in_place(|| fs::remove_file(&partial)).map_err(unwritable)?;
            return Err(DownloadError::Checksum);
        }
        block_in_place(|| file.sync_all().and_then(|()| fs::rename(&partial, &self.path))).map_err(unwritable)
    }

    fn partial(&self) -> PathBuf {
        self.path.with_added_extension("part")
    }

    fn is_intact(&self, path: &Path) -> bool {
        block_in_place(|| sha256(path)).is_ok_and(|digest| digest == self.sha256)
    }
}

/// One page of a list. It fits in memory.
pub struct Page {
    pub body: Vec<u8>,
    /// As its `Link` header has it. That may lead anywhere, or be no address at all.
    pub next: Option<Result<Url, url::ParseError>>,
}

pub async fn fetch_page(http: &Http, settings: &Settings, url: Url) -> Result<Page, DownloadError> {
    let (mut response, mut body) = (get(http, settings, url, 0).await?, Vec::new());
    while let Some(chunk) = next_chunk(&mut response, settings.timeout).await? {
        body.extend(chunk);
        if body.len() > MAX_PAGE_BYTES {
            return Err(DownloadError::Oversized);
        }
    }
    let mut links = response.headers().get_all(header::LINK).iter();
    let next =
        links.find_map(|links| Some(response.url().join(next_link(&String::from_utf8_lossy(links.as_bytes()))?)));
    Ok(Page { body, next })
}

/// Of links such as `<a>; rel="prev", <b>; rel="next"`.
fn next_link(links: &str) -> Option<&str> {
    let is_next = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, kinds)| {
            let mut kinds = kinds.split(['"', ' ', '\t']);
            name.trim().eq_ignore_ascii_case("rel") && kinds.any(|kind| kind.eq_ignore_ascii_case("next"))
        })
    };
    let mut links = links.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split([';', ',']).any(is_next)).map(|(address, _)| address.trim())
}

async fn get(http: &Http, settings: &Settings, mut url: Url, offset: u64) -> Result<Response, DownloadError> {
    // A later hop's address may hold a signature, so errors name the first.
    let place = format!("{}{}", url.origin().ascii_serialization(), url.path());
    for _ in 0..=MAX_REDIRECTS {
        let mut request = http.client(&url, None, settings)?.get(url.clone());
        if offset > 0 {
            request = request.header(header::RANGE, format!("bytes={offset}-"));
        }
        let unreachable = |cause| DownloadError::Unreachable { origin: url.origin().ascii_serialization(), cause };
        let sent = timeout(settings.timeout, request.send()).await.map_err(|_| unreachable("no answer".into()))?;
        let response = sent.map_err(|error| unreachable(cause(&error)))?;
        match response.status() {
            status if status.is_success() => return Ok(response),
            status if status.is_redirection() => {}
            status => return Err(DownloadError::Status { place, status }),
        }
        let next = response.headers().get(header::LOCATION).and_then(|next| url.join(next.to_str().ok()?).ok());
        let Some(next) = next.filter(|next| next.scheme() == "https" || next.origin() == url.origin()) else { break };
        url = next;
    }
    Err(DownloadError::Redirect(place))
}

async fn next_chunk(response: &mut Response, patience: Duration) -> Result<Option<Bytes>, DownloadError> {
    let chunk = timeout(patience, response.chunk()).await.map_err(|_| DownloadError::Cut("it stalled".into()))?;
    chunk.map_err(|error| DownloadError::Cut(cause(&error)))
}

fn length(path: &Path) -> u64 {
    block_in_place(|| path.metadata()).map_or(0, |metadata| metadata.len())
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut block) = (File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
    while let length @ 1.. = io::Read::read(&mut file, &mut block)? {
        hasher.update(&block[..length]);
    }
    Ok(ash_shared::hex(&hasher.finalize()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_page_is_found_among_other_links() {
        for (links, next) in [
            (r#"<a?x=1,2>; rel="next""#, Some("a?x=1,2")),
            (r#"<a>; rel="prev", <b>;REL = Next, <c>; rel=last"#, Some("b")),
            (r#"<a>; title="next"; rel="last next""#, Some("a")),
            (r#"<a?rel=next>; rel="prev"; title="next""#, None),
            ("<", None),
        ] {
            assert_eq!(next_link(links), next, "{links}");
        }
    }
}
