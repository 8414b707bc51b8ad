//! Finds prompts by name or path, and reads them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use super::{PromptError, error::Source, front_matter};
use crate::{config::Settings, domain};

pub const MAX_FILE_BYTES: u64 = 1 << 20;

/// In the order of `ash_shared::BUILT_IN_PROMPTS`.
const BUILT_IN: [&str; ash_shared::BUILT_IN_PROMPTS.len()] = [
    include_str!("built_in/commit.md"),
    include_str!("built_in/explain-error.md"),
    include_str!("built_in/review.md"),
    include_str!("built_in/summarise-log.md"),
];

pub struct Entry {
    pub name: String,
    pub description: String,
    /// `None` if it is built in.
    pub path: Option<PathBuf>,
}

pub fn entries(settings: &Settings) -> Vec<Entry> {
    let describe = |name: &str| {
        let (source, path) = find(name, settings)?;
        let description = front_matter::split(&source.text).map_err(|fault| source.locate(fault))?.0.description;
        Ok::<_, PromptError>((description.unwrap_or_default(), path))
    };
    let described: BTreeMap<_, _> =
        settings.home.prompt_names().into_iter().map(|name| (name.clone(), describe(&name))).collect();
    let entry = |(name, described): (String, Result<_, PromptError>)| {
        let (description, path) = described.unwrap_or_else(|error| {
            (format!("broken: {error}"), Some(settings.home.join("prompts").join(format!("{name}.md"))))
        });
        Entry { name, description, path }
    };
    described.into_iter().map(entry).collect()
}

pub fn source(name: &str, settings: &Settings) -> Result<String, PromptError> {
    Ok(find(name, settings)?.0.text)
}

/// With its path, unless it is built in.
pub fn find(name: &str, settings: &Settings) -> Result<(Source, Option<PathBuf>), PromptError> {
    let is_path = Path::new(name).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"));
    let path = if is_path {
        settings.caller.cwd.join(settings.caller.expand_home(name))
    } else {
        settings.home.join("prompts").join(format!("{name}.md"))
    };
    if path.symlink_metadata().is_ok() {
        let text = read(&path).map_err(|problem| PromptError::At(format!("{}: {problem}", path.display())))?;
        return Ok((
            Source { name: path.display().to_string(), text: domain::unify_line_ends(&text), chain: String::new() },
            Some(path),
        ));
    }
    let built_in = ash_shared::BUILT_IN_PROMPTS.iter().zip(BUILT_IN).find(|(known, _)| **known == name);
    let (_, text) = built_in.ok_or_else(|| PromptError::Unknown(ash_shared::terminal_text::shorten(name, 200)))?;
    Ok((
        Source { name: format!("{}{name}", super::error::BUILT_IN_PREFIX), text: text.into(), chain: String::new() },
        None,
    ))
}

pub fn read(path: &Path) -> Result<String, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        return Err("it is not a regular file of at most 1 MiB".into());
    }
    match domain::decode(&fs::read(path).map_err(|error| error.to_string())?) {
        (text, false) if !text.contains('\0') => Ok(text),
        _ => Err("it is not text. Save it as UTF-8".into()),
    }
}
