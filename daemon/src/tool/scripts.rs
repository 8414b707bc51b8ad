//! The user's scripts and plugins that describe themselves with `--ai-docs`, offered as typed tools.
//!
//! A description only shapes the arguments. The call is then a command like any other, with the effects that the user's
//! config gives it.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::Duration,
};

use ash_shared::{
    private,
    terminal_text::{shorten, strip},
};
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value};
use tokio::task::block_in_place;

use super::{CallError, Toolbox, command, definition::Tool};
use crate::{
    config::Settings,
    domain::{self, Json, ToolSpec},
    exec::{Bounds, Ending},
    paths::{Facts, RealDisk},
    policy::{self, Action, Scope},
    view::{Kind, Runner, Scratch},
};

const BOUNDS: Bounds = Bounds { timeout: Duration::from_secs(3), output_max: 64 << 10 };
const MAX_DESCRIPTION_CHARS: usize = 1000;
const AT_ONCE: usize = 8;

/// Changes whenever the file does, and spares hashing it for each question.
type Stamp = (u64, u64, i64, i64);

#[derive(Default)]
pub struct Scripts {
    /// What each file printed.
    known: Mutex<HashMap<PathBuf, (Stamp, String)>>,
}

impl Scripts {
    /// `programs` are the user's own that are allowed, each with its name.
    pub async fn offer(
        &self,
        programs: BTreeMap<String, PathBuf>,
        tools: &mut Toolbox,
        settings: &Settings,
        notices: &mut Vec<String>,
    ) {
        let ask = |(name, path): (String, PathBuf)| async move { (self.docs(&name, &path, settings).await, name) };
        let asking: Vec<_> = programs.into_iter().map(ask).collect();
        for (printed, name) in stream::iter(asking).buffered(AT_ONCE).collect::<Vec<_>>().await {
            let tool = match printed {
                None => continue,
                Some(Err(why)) => Err(why),
                Some(Ok(text)) => {
                    // Most scripts do not know the flag, and stay plain commands.
                    let Ok(docs) = serde_json::from_str(&text) else { continue };
                    typed_tool(&name, &docs)
                }
            };
            let added = tool.and_then(|tool| tools.add(tool).then_some(()).ok_or("its name is taken".into()));
            notices.extend(
                added
                    .err()
                    .map(|why| format!("{name} --ai-docs is ignored, as {why}; it is still offered as a command")),
            );
        }
    }

    /// As [`ask`], but a script that had to be stopped is reported once, and then counts as having printed nothing.
    async fn docs(&self, name: &str, path: &Path, settings: &Settings) -> Option<Result<String, String>> {
        let stamp = block_in_place(|| path.metadata())
            .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
            .ok()?;
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, printed)) = known().get(path).filter(|(seen, _)| *seen == stamp) {
            return Some(Ok(printed.clone()));
        }
        let folder = settings.home.join("cache/ai-docs");
        let cached = folder.join(ash_shared::sha256(block_in_place(|| fs::read(path)).ok()?));
        let printed = match block_in_place(|| fs::read_to_string(&cached)) {
            Ok(printed) => Ok(printed),
            Err(_) => {
                let printed = ask(name, settings).await?;
                // Only a description is worth keeping: a failure may have been the interpreter's.
                if let Ok(printed) = &printed
                    && printed.trim_start().starts_with('{')
                {
                    let _ = block_in_place(|| {
                        private::create_folder(&folder).and_then(|()| private::replace(&cached, printed.as_bytes()))
                    });
                }
                printed
            }
        };
        known().insert(path.into(), (stamp, printed.clone().unwrap_or_default()));
        Some(printed)
    }
}

/// What it prints for `--ai-docs`, or why it was stopped. `None` if it cannot be asked safely.
async fn ask(name: &str, settings: &Settings) -> Option<Result<String, String>> {
    let scratch = Scratch::of(&settings.home, &domain::conversation_id());
    let Action::Processes(processes) = block_in_place(|| {
        policy::describe(name, &Scope::new(settings, Facts::gather(settings, scratch.path(), None), &RealDisk))
    })?
    .into_action() else {
        return None;
    };
    let output =
        Runner { settings, scratch: &scratch, view: None, progress: &Default::default(), watch: &Default::default() }
            .run(processes, &Kind::Programs, BOUNDS)
            .await;
    let _ = block_in_place(|| scratch.remove());
    let output = output.ok()?.output;
    Some(match output.ending {
        Ending::Exited => Ok(output.stdout.whole().unwrap_or_default()),
        Ending::TimedOut => Err(format!("it took over {} s", BOUNDS.timeout.as_secs())),
        Ending::Lost | Ending::Stopped | Ending::Withheld => Err("it was killed".into()),
        Ending::Flooded => Err("it printed too much".into()),
    })
}

pub(super) fn typed_tool(program: &str, docs: &Map<String, Value>) -> Result<Tool, String> {
    let is_plain = |name: &str| {
        name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let text = |field| docs.get(field).and_then(Value::as_str).ok_or(format!("it has no {field}"));
    let name = Some(text("name")?).filter(|name| is_plain(name) && !name.starts_with("mcp_"));
    let name = name.ok_or("its name must be up to 64 letters, digits, _ or -, and not start with mcp_")?;
    let mut schema = docs.get("input_schema").and_then(Value::as_object).ok_or("it has no input_schema")?.clone();
    if !schema.get("properties").and_then(Value::as_object).is_none_or(|flags| flags.keys().all(|flag| is_plain(flag)))
    {
        return Err("a property's name cannot be a flag".into());
    }
    // Or the model could make up flags.
    schema.shift_remove("patternProperties");
    schema.extend([("type".into(), "object".into()), ("additionalProperties".into(), false.into())]);
    let description = shorten(&strip(text("description")?), MAX_DESCRIPTION_CHARS);
    let program = program.to_owned();
    Tool::with_schema(
        ToolSpec { name: name.into(), description, schema: Json::Parsed(Value::Object(schema).into()) },
        move |arguments| {
            let flags = arguments.as_object().ok_or(CallError::Invalid("the arguments must be an object"))?;
            if flags.values().any(looks_like_a_flag) {
                return Err(CallError::Invalid(
                    "a text value may not start with -, as the script could take it for a flag",
                ));
            }
            command::parsed(vec![
                [program.clone()].into_iter().chain(flags.iter().flat_map(|(name, value)| flag(name, value))).collect(),
            ])
        },
    )
}

fn looks_like_a_flag(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.starts_with('-'))
        || value.as_array().is_some_and(|items| items.iter().any(looks_like_a_flag))
}

fn flag(name: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Null | Value::Bool(false) => Vec::new(),
        Value::Bool(true) => vec![format!("--{name}")],
        Value::Array(items) => items.iter().flat_map(|item| flag(name, item)).collect(),
        Value::String(text) => vec![format!("--{name}"), text.clone()],
        other => vec![format!("--{name}"), other.to_string()],
    }
}
