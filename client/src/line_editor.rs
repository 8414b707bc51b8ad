//! Reads one entry, with editing. A paste of several lines stays one entry.

use std::path::Path;

use rustyline::{Behavior, Config, DefaultEditor, error::ReadlineError};

use crate::error::Error;

/// `None` at the end of input; `Error::Interrupted` on Ctrl-C.
///
/// The editor lives for one entry only, since it takes over SIGINT while it exists.
pub fn read(prompt: &str, initial: &str, history: Option<&Path>) -> Result<Option<String>, Error> {
    let failed = |error| Error::Terminal(std::io::Error::other(error));
    let config = Config::builder().behavior(Behavior::PreferTerm).history_ignore_space(true).max_history_size(1000);
    let mut editor = DefaultEditor::with_config(config.map_err(failed)?.build()).map_err(failed)?;
    // History is a convenience: an entry is worth reading without it.
    let _ = history.map(|file| editor.load_history(file));
    match editor.readline_with_initial(prompt, (initial, "")) {
        Ok(entry) => {
            let _ = history.map(|file| editor.add_history_entry(&entry).and_then(|_| editor.append_history(file)));
            Ok(Some(entry))
        }
        Err(ReadlineError::Eof) => Ok(None),
        Err(ReadlineError::Interrupted) => Err(Error::Interrupted),
        Err(error) => Err(failed(error)),
    }
}
