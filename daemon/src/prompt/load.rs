//! Loads a prompt file with everything that it includes, so that all can be checked before anything runs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use ash_shared::private;

use super::{
    PromptError, catalogue,
    error::Source,
    front_matter::{self, FrontMatter},
};
use crate::{
    config::Settings,
    domain::unify_line_ends,
    paths::secrets::{Secrets, canonical, is_named_as_secret},
    template::{
        fault::Fault,
        scan::{Features, scan},
        tree::Tree,
        value::Value,
    },
};

const MAX_FILES: usize = 256;
const MAX_TOTAL_BYTES: usize = 8 << 20;
/// Whatever `prompts.max_include_depth` says: the stack is finite.
const MAX_DEPTH: usize = 32;

pub struct Template {
    pub source: Source,
    /// Canonical. `None` if it is built in.
    pub path: Option<PathBuf>,
    /// Whether it is in the user's own folder, and nobody else can write it.
    pub own: bool,
    pub front: FrontMatter,
    pub front_bytes: usize,
    pub tree: Tree,
    pub includes: Vec<Template>,
}

pub struct PromptFile {
    pub(super) top: Template,
    pub(super) fence: Fence,
}

/// Where `include` and `insert` may read.
pub struct Fence {
    prompts: PathBuf,
    folders: Vec<PathBuf>,
    secrets: Secrets,
}

impl Fence {
    /// Where `written` leads from the file at `from`, after symlinks.
    pub fn resolve(&self, written: &str, from: Option<&Path>) -> Result<PathBuf, String> {
        let folder = from.and_then(Path::parent).unwrap_or(&self.prompts);
        let path = folder.join(written).canonicalize().map_err(|error| format!("cannot read {written}: {error}"))?;
        let is_secret = match path.strip_prefix(&self.prompts) {
            Ok(inside) => Secrets::default().hides(&Path::new("/").join(inside)),
            Err(_) => self.secrets.hides(&path) || crate::paths::is_kernel(&path),
        };
        if is_secret || is_named_as_secret(written, path.is_dir()) {
            return Err(format!("{written} is, or leads to, a secret"));
        }
        let inside = self.folders.iter().any(|folder| path.starts_with(folder));
        inside
            .then_some(path)
            .ok_or_else(|| format!("{written} leads outside the prompt's folder, prompts/ and the current folder"))
    }

    /// By where it really is: a link in `prompts/` may lead to a file that a `git pull` changes.
    fn is_own(&self, path: &Path) -> bool {
        let is_private = |path: &Path| path.metadata().is_ok_and(|metadata| !private::others_can_write(&metadata));
        path.canonicalize().is_ok_and(|real| {
            real.starts_with(&self.prompts)
                && real.ancestors().take_while(|step| step.starts_with(&self.prompts)).all(is_private)
        })
    }
}

struct Loader<'a> {
    settings: &'a Settings,
    fence: &'a Fence,
    within: Vec<PathBuf>,
    files: usize,
    bytes: usize,
}

impl Loader<'_> {
    fn load(&mut self, source: Source, given: Option<PathBuf>, shell_allowed: bool) -> Result<Template, PromptError> {
        let config = &self.settings.file.prompts;
        let (front, start) = front_matter::split(&source.text).map_err(|fault| source.locate(fault))?;
        let choose = |own: Option<bool>, default| own.filter(|_| !config.locked).unwrap_or(default);
        let features =
            Features { shell: shell_allowed && choose(front.shell, config.shell), erb: choose(front.erb, config.erb) };
        let mut tree =
            scan(&source.text, start, features).and_then(Tree::build).map_err(|fault| source.locate(fault))?;
        tree.powers.extend(
            front.schema.as_ref().and_then(|schema| schema.as_str()).map(|path| format!("reads the schema {path}")),
        );
        let (own, path) = (given.as_deref().is_none_or(|path| self.fence.is_own(path)), canonical(given).pop());

        self.within.push(path.clone().unwrap_or_default());
        let mut includes = Vec::new();
        for (at, written) in &tree.includes {
            let (included, text) =
                self.open(written, path.as_deref()).map_err(|problem| source.locate(Fault { at: *at, problem }))?;
            let chain = format!("\n  included from {}{}", source.place(*at), source.chain);
            let source = Source { name: included.display().to_string(), text: unify_line_ends(&text), chain };
            includes.push(self.load(source, Some(included), features.shell)?);
        }
        self.within.pop();
        Ok(Template { source, path, own, front, front_bytes: start, tree, includes })
    }

    fn open(&mut self, written: &str, from: Option<&Path>) -> Result<(PathBuf, String), String> {
        let (path, depth) =
            (self.fence.resolve(written, from)?, self.settings.file.prompts.max_include_depth.min(MAX_DEPTH));
        if self.within.contains(&path) {
            return Err(format!("{written} includes itself, in a cycle"));
        }
        if self.within.len() > depth {
            return Err(format!("includes nest more than {depth} deep (prompts.max_include_depth)"));
        }
        let text = catalogue::read(&path).map_err(|problem| format!("cannot include {written}: {problem}"))?;
        (self.files, self.bytes) = (self.files + 1, self.bytes + text.len());
        if self.files > MAX_FILES || self.bytes > MAX_TOTAL_BYTES {
            return Err(format!("a prompt may include at most {MAX_FILES} files, of 8 MiB in all"));
        }
        Ok((path, text))
    }
}

impl PromptFile {
    pub fn load(name: &str, settings: &Settings) -> Result<Self, PromptError> {
        let (source, path) = catalogue::find(name, settings)?;
        Self::from_source(source, path, settings)
    }

    pub(super) fn from_source(source: Source, path: Option<PathBuf>, settings: &Settings) -> Result<Self, PromptError> {
        let prompts = canonical([settings.home.join("prompts")]).pop().unwrap_or_else(|| settings.home.join("prompts"));
        let own_folder = canonical(path.clone()).pop().and_then(|path| Some(path.parent()?.to_owned()));
        let folders = canonical([prompts.clone(), settings.caller.cwd.clone()].into_iter().chain(own_folder));
        let fence = Fence { prompts, folders, secrets: Secrets::gather(settings, &settings.caller.cwd) };
        let top =
            Loader { settings, fence: &fence, within: Vec::new(), files: 0, bytes: 0 }.load(source, path, true)?;
        Ok(Self { top, fence })
    }

    pub fn front(&self) -> &FrontMatter {
        &self.top.front
    }

    /// The JSON Schema that its front matter gives.
    pub fn schema(&self) -> Result<Option<Vec<u8>>, PromptError> {
        let read = |written: &str| {
            self.fence.resolve(written, self.top.path.as_deref()).and_then(|path| catalogue::read(&path))
        };
        let text = self
            .top
            .front
            .schema
            .as_ref()
            .map(|schema| schema.as_str().map_or_else(|| Ok(schema.to_string()), read))
            .transpose();
        let at = self.top.source.text.find("schema").unwrap_or(0);
        text.map(|text| text.map(String::into_bytes)).map_err(|problem| self.top.source.locate(Fault { at, problem }))
    }

    /// Reports every required parameter that has no value, or else one of the wrong type.
    pub fn check_parameters(&self, set: &BTreeMap<String, String>) -> Result<(), PromptError> {
        fn check(
            template: &Template,
            mut values: BTreeMap<String, Value>,
            set: &BTreeMap<String, String>,
            missing: &mut BTreeSet<String>,
        ) -> Result<(), PromptError> {
            template.apply_defaults(&mut values, set)?;
            let declared = template.front.parameters.iter().map(|(name, _)| name);
            missing.extend(declared.filter(|name| !values.contains_key(*name)).cloned());
            values.extend(template.tree.loop_names.iter().map(|name| (name.clone(), Value::Nil)));
            template.includes.iter().try_for_each(|included| check(included, values.clone(), set, missing))
        }
        let mut missing = BTreeSet::new();
        check(&self.top, BTreeMap::new(), set, &mut missing)?;
        if missing.is_empty() { Ok(()) } else { Err(PromptError::Missing(missing.into_iter().collect())) }
    }
}

impl Template {
    /// Gives a value to each of its parameters that an including file has not.
    pub fn apply_defaults(
        &self,
        values: &mut BTreeMap<String, Value>,
        set: &BTreeMap<String, String>,
    ) -> Result<(), PromptError> {
        for (name, default) in &self.front.parameters {
            let wrong = |expected| {
                PromptError::At(format!(
                    "--set {name} must be {expected}, like its default in {}. A default in quotes takes any text",
                    self.source.name
                ))
            };
            match set.get(name) {
                _ if values.contains_key(name) => {}
                Some(given) => {
                    _ = values.insert(name.clone(), front_matter::typed_like(default, given).map_err(wrong)?)
                }
                None if default.is_nil() => {}
                None => _ = values.insert(name.clone(), default.clone()),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    const PARTS: &str = "<% <%= <%- <%# <%% %> -%> $( ) ( $ ${ } \\ \n ``` ~~~ <!-- --> --- if else end case when x \
                         .each do | é \" ' [ ] . ! || 1 - include : A";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 20_000, ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_parsed_or_refused_with_its_place(parts in vec(select(PARTS.split(' ').chain([" "]).collect::<Vec<_>>()), 0..16)) {
            let source = Source { name: "f".into(), text: parts.concat(), chain: String::new() };
            let tokens = front_matter::split(&source.text).and_then(|(_, start)| scan(&source.text, start, Features { shell: true, erb: true }));
            if let Err(fault) = tokens.and_then(Tree::build) {
                prop_assert!(fault.at <= source.text.len() && source.locate(fault).to_string().starts_with("f:"));
            }
        }
    }
}
