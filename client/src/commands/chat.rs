//! `ash chat`.

use std::{
    io::{self, IsTerminal},
    path::Path,
};

use ash_proto::v1::{Start, start::Conversation};
use ash_shared::home::Home;

use super::ask;
use crate::{
    error::Error,
    flags::{ConversationFlags, RunFlags},
    line_editor, output,
    render::recorder::Recorder,
    run::run,
};

pub async fn execute(flags: &RunFlags, conversation: &ConversationFlags) -> Result<(), Error> {
    if flags.no_save {
        return Err(Error::Chat(
            "its turns build on the stored conversation, so it cannot take --no-save. Use 'ash history rm' afterwards",
        ));
    }
    if !io::stdin().is_terminal() {
        return Err(Error::Chat("it needs a terminal. In a script, use: ash ask -s NAME QUESTION"));
    }
    let home = Home::locate()?;
    home.prepare()?;
    let history = home.join("chat_history");
    let mut next = Start { conversation: ask::conversation(conversation), ..ask::start(flags)? };
    output::notice("Ctrl-C stops an answer, Ctrl-D leaves, /new starts afresh");
    if next.prompt.is_some() {
        turn(String::new(), &mut next, &history).await?;
        if next.prompt.is_some() {
            return Err(Error::Chat("its prompt file could not be used"));
        }
    }
    loop {
        let words = match line_editor::read("› ", "", Some(&history)) {
            Err(Error::Interrupted) => continue,
            entry => entry?.unwrap_or("/exit".into()),
        };
        match words.trim() {
            "" => {}
            "/exit" | "/quit" | "exit" | "quit" => return Ok(()),
            "/new" => next.conversation = Some(Conversation::Fresh(true)),
            _ => turn(words, &mut next, &history).await?,
        }
    }
}

/// A turn that fails or is interrupted does not end the chat.
async fn turn(words: String, next: &mut Start, history: &Path) -> Result<(), Error> {
    let mut recorder = Recorder::default();
    let ended = run(Start { words: words.clone(), ..next.clone() }, &mut recorder).await;
    // A paste is kept only once the daemon has looked at it for secrets.
    if recorder.conversation.is_some() || !words.contains('\n') {
        line_editor::remember(recorder.masked_words.as_ref().unwrap_or(&words), history);
    }
    match ended {
        Err(error @ Error::Stdout(_)) => return Err(error),
        Err(error) => output::report(&error),
        Ok(()) => {}
    }
    if let Some(id) = recorder.conversation {
        next.conversation = Some(Conversation::Named(id));
        (next.attachments, next.prompt) = Default::default();
    }
    output::write("\n")
}
