//! Finding a GGUF file on Hugging Face, or on the mirror that `HF_ENDPOINT` names.

use serde::Deserialize;
use url::Url;

use super::LocalError;
use crate::{
    config::{Settings, parse_endpoint},
    net::{Download, Http, fetch_small},
};

const HUB: &str = "https://huggingface.co";
const USUAL_QUANTIZATION: &str = "Q4_K_M";
const MAX_FILES_NAMED: usize = 12;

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
        let listing = fetch_small(http, settings, url(format!("api/models/{name}/tree/main?recursive=true"))?).await?;
        let entries: Vec<Entry> = serde_json::from_slice(&listing).map_err(|_| LocalError::Listing(name.clone()))?;
        let files = entries.into_iter().filter_map(|entry| Some((entry.path, entry.lfs?)));
        let (path, content) = self.pick(&name, files.filter(|(path, _)| is_whole_model(path)).collect())?;
        Ok(Download {
            url: url(format!("{name}/resolve/main/{path}"))?,
            path: settings.home.join("models").join(&name).join(path),
            size: content.size,
            sha256: content.oid.to_lowercase(),
        })
    }

    fn pick(&self, name: &str, mut files: Vec<(String, Content)>) -> Result<(String, Content), LocalError> {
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

/// Safe as one step of both a URL and a file's path.
fn is_plain(part: &str) -> bool {
    part.starts_with(|c: char| c.is_ascii_alphanumeric())
        && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Not an image projector, nor one piece of a split model.
fn is_whole_model(path: &str) -> bool {
    path.ends_with(".gguf") && path.split('/').all(is_plain) && !path.contains("mmproj") && !path.contains("-of-0")
}
