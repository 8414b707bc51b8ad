//! `ash chat`.

mod completion;
pub mod entry;

use std::{
    env,
    io::{self, IsTerminal, Write},
    os::unix::process::ExitStatusExt,
    path::PathBuf,
};

use ash_proto::v1::{File, Start, Usage, start::Conversation};
use ash_shared::{
    home::{Home, user_home},
    terminal_text::{reveal_line, strip},
};
use completion::Completion;
use entry::{Entry, Verb};

use super::{ask, changes, models};
use crate::{
    clipboard,
    error::Error,
    failed::Failed,
    flags::{ConversationFlags, Format, RunFlags},
    input,
    interrupt::Interrupt,
    line_editor::{self, Hooks},
    offer, output,
    preconnect::Preconnect,
    render::{recorder::Recorder, screen},
    run::run,
    terminal,
};

const INTERRUPTED: i32 = 130;

struct Chat {
    /// The next request, but for its words.
    next: Start,
    /// The last request, as `/retry` sends it.
    last: Option<Start>,
    answer: String,
    /// The model that was last asked.
    model: String,
    /// For each question. `None` if its run did not say.
    usage: Vec<Option<Usage>>,
    failed: Option<Failed>,
    history: PathBuf,
}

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
    let mut chat = Chat {
        next: Start { conversation: ask::conversation(conversation), ..ask::start(flags)? },
        last: None,
        answer: String::new(),
        model: flags.model.clone().unwrap_or_default(),
        usage: Vec::new(),
        failed: None,
        history: home.join("chat_history"),
    };
    output::notice("Ctrl-C stops an answer, Ctrl-D leaves, /help lists the commands");
    if chat.next.prompt.is_some() {
        chat.ask(String::new()).await?;
        if chat.next.prompt.is_some() {
            return Err(Error::Chat("its prompt file could not be used"));
        }
    }
    loop {
        let (completion, preconnect) = (Completion::default(), Preconnect::to(&chat.next.model));
        let typing = |line: &str| {
            if line.trim_start().starts_with(|first| !matches!(first, '/' | '!')) {
                preconnect.nudge();
            }
        };
        let hooks = Hooks { complete: &|line, cursor| completion.at(line, cursor), typing: &typing };
        let text = match line_editor::read_with("› ", &chat.history, hooks) {
            Err(Error::Interrupted) => continue,
            text => text?.unwrap_or("/exit".into()),
        };
        let entry = entry::parse(&text);
        // Only the daemon can find the secrets in other entries.
        if matches!(entry, Ok(Entry::Command(verb, _)) if verb != Verb::Exit) {
            line_editor::remember(&text, &chat.history);
        }
        let done = match entry {
            Ok(Entry::Nothing) => Ok(()),
            Ok(Entry::Question) => chat.ask(text).await,
            Ok(Entry::Command(Verb::Exit, _)) => return Ok(()),
            Ok(Entry::Command(verb, argument)) => chat.obey(verb, argument).await,
            Ok(Entry::Shell(command)) => chat.run_in_shell(command, text.starts_with(' ')),
            Err(error) => Err(error),
        };
        go_on_after(done)?;
    }
}

/// An entry that fails or is interrupted does not end the chat.
fn go_on_after(done: Result<(), Error>) -> Result<(), Error> {
    match done {
        Err(error @ Error::Stdout(_)) => return Err(error),
        Err(error) => output::report(&error),
        Ok(()) => {}
    }
    Ok(())
}

impl Chat {
    async fn ask(&mut self, words: String) -> Result<(), Error> {
        let mut request = Start { words: words.clone(), ..self.next.clone() };
        if let Some(failed) = &mut self.failed {
            request.attachments.extend(failed.is_meant_by(&words).then(|| failed.attachment()).flatten());
            failed.is_previous = false;
        }
        let recorder = self.send(request).await?;
        // A paste is kept only once the daemon has looked at it for secrets.
        if recorder.conversation.is_some() || !words.contains('\n') {
            line_editor::remember(recorder.masked_words.as_ref().unwrap_or(&words), &self.history);
        }
        Ok(())
    }

    async fn send(&mut self, mut request: Start) -> Result<Recorder, Error> {
        let mut recorder = Recorder::default();
        let ended = run(request.clone(), &mut recorder).await;
        if let Some(id) = &recorder.conversation {
            self.next.conversation = Some(Conversation::Named(id.clone()));
            self.next.attachments.retain(|file| !request.attachments.contains(file));
            self.next.prompt = None;
            (self.answer, self.model) = (recorder.answer.clone(), recorder.model.clone());
            self.usage.push(recorder.usage);
            // A question that the daemon turned away left no answer to replace.
            request.retry = true;
        }
        self.last = Some(request);
        go_on_after(ended)?;
        output::write("\n").map(|()| recorder)
    }

    async fn obey(&mut self, verb: Verb, argument: &str) -> Result<(), Error> {
        match verb {
            Verb::Help => output::write(&entry::help())?,
            Verb::Model => self.choose_model(argument).await?,
            Verb::Retry => self.retry().await?,
            Verb::Undo => changes::undo(changes::Confirmed::asking(argument).map_err(refusal)?).await?,
            Verb::Usage => self.show_usage()?,
            Verb::Attach => self.attach(argument)?,
            Verb::Copy => self.copy()?,
            Verb::New => {
                (self.next.conversation, self.last, self.failed) = (Some(Conversation::Fresh(true)), None, None);
                self.next.attachments.iter().for_each(announce);
            }
            Verb::Exit => {}
        }
        Ok(())
    }

    async fn choose_model(&mut self, name: &str) -> Result<(), Error> {
        if name.contains(char::is_whitespace) {
            return Err(refusal("a model's name is one word. /model lists them"));
        }
        if !name.is_empty() {
            (self.next.model, self.model) = (name.into(), name.into());
        }
        let current = if self.model.is_empty() { "the configured model" } else { &self.model };
        output::notice(&format!("questions go to {current}"));
        if name.is_empty() { models::execute(None, Format { json: false }).await } else { Ok(()) }
    }

    async fn retry(&mut self) -> Result<(), Error> {
        let mut request = self.last.clone().ok_or_else(|| refusal("there is no question to ask again"))?;
        let added =
            Vec::from_iter(self.next.attachments.iter().filter(|file| !request.attachments.contains(file)).cloned());
        request.attachments.extend(added);
        let (model, conversation) = (self.next.model.clone(), self.next.conversation.clone());
        self.send(Start { model, conversation, ..request }).await.map(drop)
    }

    fn show_usage(&self) -> Result<(), Error> {
        let last = self.usage.last().ok_or_else(|| refusal("nothing has been asked yet. For all chats: ash usage"))?;
        output::line(&format!("Last answer: {}\nThis chat:   {}", total(&[*last]), total(&self.usage)))
    }

    /// The path may be quoted or escaped, as it is after Tab or when a file is dropped on the terminal.
    fn attach(&mut self, typed: &str) -> Result<(), Error> {
        let unquoted = ['\'', '"'].iter().find_map(|quote| typed.strip_prefix(*quote)?.strip_suffix(*quote));
        let path = unquoted.map_or_else(|| rustyline::completion::unescape(typed, Some('\\')), Into::into);
        if path.is_empty() {
            return Err(refusal("name a file, as in: /attach notes.txt"));
        }
        let path = PathBuf::from(&*path);
        let path = path.strip_prefix("~").ok().and_then(|rest| Some(user_home()?.join(rest))).unwrap_or(path);
        // A pipe or a device could hold the chat up for good.
        if path.exists() && !path.is_file() {
            return Err(refusal(&format!("{} is not an ordinary file", path.display())));
        }
        for file in input::read_files(&[path])? {
            announce(&file);
            self.next.attachments.retain(|earlier| earlier.name != file.name);
            self.next.attachments.push(file);
        }
        Ok(())
    }

    fn copy(&self) -> Result<(), Error> {
        // A control sequence could end a bracketed paste early, and so run the rest.
        let answer = strip(self.answer.trim());
        if answer.is_empty() {
            return Err(refusal("there is no answer to copy"));
        }
        output::notice(&match clipboard::copy(&answer)? {
            Some(program) => format!("copied, with {program}"),
            None => "asked the terminal to copy it. If it did not, install wl-clipboard or xclip".into(),
        });
        Ok(())
    }

    fn run_in_shell(&mut self, command: &str, is_private: bool) -> Result<(), Error> {
        // Ctrl-C is for the command.
        let interrupt = Interrupt::catch()?;
        let mut process = offer::in_shell(command);
        let status = process.status().map_err(Error::file("run", process.get_program()))?;
        drop(interrupt);
        // The editor clears the cursor's row. These spaces wrap to a new one only if output has left it unfinished.
        if let Ok(mut terminal) = terminal::device() {
            let columns = screen::columns(&terminal);
            let _ = write!(terminal, "{:columns$}\r\x1b[K", "");
        }
        let code = status.code().unwrap_or(128 + status.signal().unwrap_or(0));
        if code != 0 {
            output::notice(&format!("exit {code}"));
        }
        if code != 0 && code != INTERRUPTED && !is_private {
            let folder = env::current_dir().unwrap_or_default().to_string_lossy().into();
            self.failed = Some(Failed {
                sign: if command.starts_with(' ') { "! " } else { "!" },
                command: command.trim_start().into(),
                status: code.to_string(),
                folder,
                is_previous: true,
            });
        } else if let Some(failed) = &mut self.failed {
            failed.is_previous = false;
        }
        Ok(())
    }
}

fn announce(file: &File) {
    output::notice(&format!("{} goes with the next question", reveal_line(&file.name)));
}

fn refusal(text: &str) -> Error {
    Error::ChatEntry(text.into())
}

fn total(runs: &[Option<Usage>]) -> String {
    let known = || runs.iter().flatten();
    let sum = |count: fn(&Usage) -> u64| known().map(count).fold(0, u64::saturating_add);
    let (input, cached, output) = (sum(|it| it.input_tokens), sum(|it| it.cached_tokens), sum(|it| it.output_tokens));
    let cost = runs.iter().map(|usage| (*usage)?.cost).sum::<Option<f64>>();
    let at_least = if runs.contains(&None) { "at least " } else { "" };
    format!(
        "{at_least}{input} tokens in ({cached} cached), {output} out, {}",
        cost.map_or("cost unknown".into(), ash_shared::dollars)
    )
}
