//! Finding a GGUF file on Hugging Face, or on the mirror that `HF_ENDPOINT` names.

use serde::Deserialize;
use url::Url;

use super::LocalError;
use crate::{
    config::{Settings, parse_endpoint},
    net::{Download, Http, fetch_page},
};

const HUB: &str = "https://huggingface.co";
const USUAL_QUANTIZATION: &str = "Q4_K_M";
const MAX_FILES_NAMED: usize = 12;
const MAX_PAGES: usize = 100;
const MAX_LISTING_BYTES: usize = 32 << 20;
/// Words in the names of GGUF files that only go with a model: drafts for speculative decoding, and calibration data.
const COMPANIONS: [&str; 5] = ["mtp", "eagle3", "dflash", "dspark", "imatrix"];

pub struct Name<'a> {
    owner: &'a str,
    repository: &'a str,
    /// A file's path or a quantization.
    wanted: Option<&'a str>,
}

#[derive(Deserialize)]
struct Entry {
    path: String,
    lfs: Option<Content>,
}

#[derive(Deserialize)]
struct Content {
    /// Its SHA-256.
    oid: String,
    size: u64,
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim_start_matches("https://").trim_start_matches("huggingface.co/");
        let (owner, rest) = text.trim_start_matches("hf.co/").trim_end_matches('/').split_once('/')?;
        let (repository, wanted) = rest.split_once(['/', ':']).map_or((rest, None), |(name, rest)| (name, Some(rest)));
        // `models/small.gguf` is a mistyped path, and is not sent to the hub.
        let valid = is_plain(owner) && is_plain(repository) && !repository.ends_with(".gguf");
        valid.then_some(Self { owner, repository, wanted })
    }

    pub async fn resolve(&self, http: &Http, settings: &Settings) -> Result<Download, LocalError> {
        let name = format!("{}/{}", self.owner, self.repository);
        let hub = settings.variables.parse("HF_ENDPOINT", parse_endpoint)?;
        let hub = hub.as_ref().map_or(HUB, Url::as_str).trim_end_matches('/');
        let url = |path: String| Url::parse(&format!("{hub}/{path}")).map_err(|_| LocalError::Listing(name.clone()));
        let files = list(http, settings, &name, url(format!("api/models/{name}/tree/main?recursive=true"))?).await?;
        let (path, content) = self.pick(&name, files)?;
        Ok(Download {
            url: url(format!("{name}/resolve/main/{path}"))?,
            path: settings.home.join("models").join(&name).join(path),
            size: content.size,
            sha256: content.oid.to_lowercase(),
        })
    }

    fn pick(&self, name: &str, mut files: Vec<(String, Content)>) -> Result<(String, Content), LocalError> {
        files.retain(|(path, _)| !is_companion(path));
        // Elsewhere in a name, such a word may also describe a whole model, but then it is in the names of all.
        if files.iter().any(|(path, _)| !may_be_companion(path)) {
            files.retain(|(path, _)| !may_be_companion(path) || self.wanted == Some(path));
        }
        files.retain(|(path, _)| !is_piece(path));
        let wanted = self.wanted.unwrap_or(USUAL_QUANTIZATION);
        let endings = ['-', '.', '_'].map(|separator| format!("{separator}{}.gguf", wanted.to_lowercase()));
        let fits = |path: &str| path == wanted || endings.iter().any(|ending| path.to_lowercase().ends_with(ending));
        let only = (self.wanted.is_none() && files.len() == 1).then_some(0);
        match files.iter().position(|(path, _)| fits(path)).or(only) {
            Some(index) => Ok(files.swap_remove(index)),
            None if files.is_empty() => Err(LocalError::NoGguf(name.into())),
            None => {
                let mut names: Vec<_> = files.iter().take(MAX_FILES_NAMED).map(|(path, _)| path.as_str()).collect();
                names.extend((files.len() > MAX_FILES_NAMED).then_some("and more"));
                Err(LocalError::NoMatch { repository: name.into(), wanted: wanted.into(), files: names.join(", ") })
            }
        }
    }
}

/// The repository's GGUF files, from all pages. A part of them could lack the best match.
async fn list(http: &Http, settings: &Settings, name: &str, first: Url) -> Result<Vec<(String, Content)>, LocalError> {
    let unreadable = || LocalError::Listing(name.into());
    let mut files = Vec::new();
    let mut bytes = 0;
    let mut asked = Vec::new();
    let mut url = first.clone();
    while asked.len() < MAX_PAGES && bytes < MAX_LISTING_BYTES && !asked.contains(&url) {
        let page = fetch_page(http, settings, url.clone()).await?;
        bytes += page.body.len();
        let entries: Vec<Entry> = serde_json::from_slice(&page.body).map_err(|_| unreadable())?;
        let large = entries.into_iter().filter_map(|entry| Some((entry.path, entry.lfs?)));
        files.extend(large.filter(|(path, _)| path.ends_with(".gguf") && path.split('/').all(is_plain)));
        let Some(next) = page.next else { return Ok(files) };
        asked.push(url);
        url = next.ok().and_then(|next| on_the_same_hub(next, &first)).ok_or_else(unreadable)?;
    }
    Err(LocalError::EndlessListing(name.into()))
}

/// A mirror may pass on the link of the hub behind it. Then the mirror is asked for that page.
fn on_the_same_hub(next: Url, first: &Url) -> Option<Url> {
    if next.origin() == first.origin() {
        return Some(next);
    }
    let mut mirrored = first.clone();
    mirrored.set_query(next.query());
    (next.path().starts_with("/api/models/") && first.path().ends_with(next.path())).then_some(mirrored)
}

/// Safe as one step of both a URL and a file's path.
fn is_plain(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// One of the files of a split model.
fn is_piece(path: &str) -> bool {
    path.contains("-of-0")
}

/// An image projector, a draft model or calibration data.
fn is_companion(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let first_word = name.split(['-', '_', '.']).next().unwrap_or_default();
    COMPANIONS.contains(&first_word) || name.ends_with(".imatrix.gguf") || path.to_lowercase().contains("mmproj")
}

fn may_be_companion(path: &str) -> bool {
    path.to_lowercase().split(['-', '_', '.', '/']).any(|word| COMPANIONS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_only_goes_with_a_model_is_not_taken_for_it() {
        for (asked, listed, picked) in [
            ("a/b", "mtp-b-Q4_K_M b-Q4_K_M", Some("b-Q4_K_M")),
            ("a/b", "EAGLE3-b-Q4_K_M dflash-b-Q4_K_M imatrix_b b.imatrix mmproj-F16 b-Q8_0", Some("b-Q8_0")),
            ("a/b", "MTP/b-Q4_K_M b-mtp-Q4_K_M b-Q4_K_M", Some("b-Q4_K_M")),
            ("a/b", "mtp-b-Q4_K_M", None),
            ("a/b", "b-mtp-Q4_K_M b-Q4_K_M-00001-of-00002", None),
            ("a/b:Q8_0", "b-MTP-Q8_0 b-Q4_K_M", None),
            ("a/b", "b-MTP-Q8_0 b-MTP-Q4_K_M", Some("b-MTP-Q4_K_M")),
            ("a/b/b-MTP-Q8_0.gguf", "b-Q8_0 b-MTP-Q8_0", Some("b-MTP-Q8_0")),
            ("a/b", "smtp-b-Q4_K_M b-Q8_0", Some("smtp-b-Q4_K_M")),
        ] {
            let file = |name| (format!("{name}.gguf"), Content { oid: String::new(), size: 0 });
            let found = Name::parse(asked).unwrap().pick("a/b", listed.split(' ').map(file).collect());
            assert_eq!(found.ok().map(|(path, _)| path), picked.map(|name| format!("{name}.gguf")), "{listed}");
        }
    }
}
