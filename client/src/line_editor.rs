//! Reads one entry, with editing. A paste of several lines stays one entry.

use std::path::Path;

use rustyline::{
    Behavior, CompletionType, Config, Context, Editor, Helper,
    completion::{Completer, Pair},
    error::ReadlineError,
    highlight::Highlighter,
    hint::Hinter,
    history::{FileHistory, History},
    validate::Validator,
};

use crate::error::Error;

/// Given a line and the cursor, it returns where the word there begins and what that could be.
pub type Complete<'a> = &'a dyn Fn(&str, usize) -> rustyline::Result<(usize, Vec<Pair>)>;

/// One type for every use, as each further one would put another copy of the editor in the client.
pub struct Hooks<'a> {
    pub complete: Complete<'a>,
    /// Called with the line as it changes.
    pub typing: &'a dyn Fn(&str),
}

impl Completer for Hooks<'_> {
    type Candidate = Pair;

    fn complete(&self, line: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        (self.complete)(line, cursor)
    }
}
impl Hinter for Hooks<'_> {
    type Hint = String;

    fn hint(&self, line: &str, _: usize, _: &Context) -> Option<String> {
        (self.typing)(line);
        None
    }
}
impl Highlighter for Hooks<'_> {}
impl Validator for Hooks<'_> {}
impl Helper for Hooks<'_> {}

/// `None` at the end of input; `Error::Interrupted` on Ctrl-C.
pub fn read(prompt: &str, initial: &str) -> Result<Option<String>, Error> {
    edit(prompt, initial, None, None)
}

/// As [`read`], with earlier entries and completion.
pub fn read_with(prompt: &str, history: &Path, hooks: Hooks) -> Result<Option<String>, Error> {
    edit(prompt, "", Some(history), Some(hooks))
}

/// The editor lives for one entry only, since it takes over SIGINT while it exists.
fn edit(prompt: &str, initial: &str, history: Option<&Path>, hooks: Option<Hooks>) -> Result<Option<String>, Error> {
    let failed = |error| Error::Terminal(std::io::Error::other(error));
    let mut editor = Editor::<_, FileHistory>::with_config(config().map_err(failed)?).map_err(failed)?;
    editor.set_helper(hooks);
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
