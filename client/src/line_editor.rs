//! Reads one entry, with editing. A paste of several lines stays one entry.

use std::path::Path;

use rustyline::{
    Behavior, CompletionType, Config, Editor, Helper,
    error::ReadlineError,
    history::{FileHistory, History},
};

use crate::error::Error;

/// `None` at the end of input; `Error::Interrupted` on Ctrl-C.
pub fn read(prompt: &str, initial: &str) -> Result<Option<String>, Error> {
    edit(prompt, initial, None, ())
}

/// As [`read`], with earlier entries and completion.
pub fn read_with(prompt: &str, history: &Path, completion: impl Helper) -> Result<Option<String>, Error> {
    edit(prompt, "", Some(history), completion)
}

/// The editor lives for one entry only, since it takes over SIGINT while it exists.
fn edit(prompt: &str, initial: &str, history: Option<&Path>, helper: impl Helper) -> Result<Option<String>, Error> {
    let failed = |error| Error::Terminal(std::io::Error::other(error));
    let mut editor = Editor::<_, FileHistory>::with_config(config().map_err(failed)?).map_err(failed)?;
    editor.set_helper(Some(helper));
    // History is a convenience: an entry is worth reading without it.
    let _ = history.map(|file| editor.load_history(file));
    match editor.readline_with_initial(prompt, (initial, "")) {
        Ok(entry) => Ok(Some(entry)),
        Err(ReadlineError::Eof) => Ok(None),
        Err(ReadlineError::Interrupted) => Err(Error::Interrupted),
        Err(error) => Err(failed(error)),
    }
}

/// Adds an entry to a history file, if it can.
pub fn remember(entry: &str, file: &Path) {
    let _ = config().and_then(|config| {
        let mut history = FileHistory::with_config(&config);
        let _ = history.load(file);
        history.add(entry).and_then(|_| history.append(file))
    });
}

fn config() -> Result<Config, ReadlineError> {
    let builder = Config::builder().behavior(Behavior::PreferTerm).completion_type(CompletionType::List);
    Ok(builder.history_ignore_space(true).max_history_size(1000)?.build())
}
