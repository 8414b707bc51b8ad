//! Reads one entry, with editing. A paste of several lines stays one entry.

use std::path::Path;

use rustyline::{
    Behavior, Config, DefaultEditor,
    error::ReadlineError,
    history::{FileHistory, History},
};

use crate::error::Error;

/// `None` at the end of input; `Error::Interrupted` on Ctrl-C.
///
/// The editor lives for one entry only, since it takes over SIGINT while it exists.
pub fn read(prompt: &str, initial: &str, history: Option<&Path>) -> Result<Option<String>, Error> {
    let failed = |error| Error::Terminal(std::io::Error::other(error));
    let mut editor = DefaultEditor::with_config(config().map_err(failed)?).map_err(failed)?;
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
    Ok(Config::builder().behavior(Behavior::PreferTerm).history_ignore_space(true).max_history_size(1000)?.build())
}
