//! `ash setup`.

use std::io::{self, IsTerminal};

use ash_proto::v1::{Caller, ChooseRequest, LocalRequest, SetupOption, setup_client::SetupClient};
use ash_shared::terminal_text::reveal_line;
use clap::Args;

use crate::{
    caller,
    connect::{self, Link},
    error::Error,
    output,
    terminal::Terminal,
};

type Client = SetupClient<Link>;

#[derive(Debug, Args)]
pub struct Setup {
    /// A known provider, such as openai or ollama, or your own name for one at --endpoint
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The server's address
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// The model to use from now on
    #[arg(short, long)]
    model: Option<String>,
    /// The name of the variable that holds the key. The key itself is never saved
    #[arg(long, value_name = "VARIABLE")]
    key_env: Option<String>,
    /// The server's wire format [default: the provider's, else openai]
    #[arg(long)]
    kind: Option<String>,
    /// Run a model on this machine: a GGUF file, or OWNER/REPO[:QUANTIZATION] on Hugging Face [default: Qwen3 4B]
    #[arg(long, value_name = "MODEL", num_args = 0..=1, default_missing_value = "")]
    #[arg(conflicts_with_all = ["provider", "endpoint", "model", "key_env", "kind"])]
    local: Option<String>,
    /// Download without asking first
    #[arg(short, long)]
    yes: bool,
}

pub async fn execute(setup: Setup) -> Result<(), Error> {
    let flags = [setup.provider, setup.endpoint, setup.model, setup.key_env, setup.kind];
    let guided = setup.local.is_none() && flags.iter().all(Option::is_none);
    let mut terminal = io::stdin().is_terminal().then(Terminal::open).flatten();
    if guided && terminal.is_none() {
        return Err(Error::NoTerminalForSetup);
    }
    let (caller, mut client) = (caller::describe()?, Client::new(connect::daemon().await?));
    let choice = match (setup.local, &mut terminal) {
        (Some(source), _) => Choice::Local(source),
        (None, Some(terminal)) if guided => guide(&mut client, &caller, terminal).await?,
        (None, _) => {
            let [provider, endpoint, model, key_env, kind] = flags.map(Option::unwrap_or_default);
            Choice::Provider(Box::new(ChooseRequest { caller: None, provider, endpoint, model, key_env, kind }))
        }
    };
    let caller = Some(caller);
    let notices = match choice {
        Choice::Provider(request) => client.choose(ChooseRequest { caller, ..*request }).await?.into_inner().notices,
        Choice::Local(source) => {
            install(&mut client, LocalRequest { caller, source }, terminal.filter(|_| !setup.yes)).await?
        }
    };
    notices.iter().for_each(|notice| output::notice(notice));
    Ok(())
}

enum Choice {
    Provider(Box<ChooseRequest>),
    Local(String),
}

async fn guide(client: &mut Client, caller: &Caller, terminal: &mut Terminal) -> Result<Choice, Error> {
    let options = client.list_options(caller.clone()).await?.into_inner().options;
    let (ready, others): (Vec<_>, Vec<_>) = options.iter().partition(|option| !option.found.is_empty());
    let mut menu = String::from("Where should answers come from?\n");
    for option in &ready {
        menu += &format!("  {:<9}  {}\n", reveal_line(&option.provider), reveal_line(&option.found));
    }
    let others: Vec<_> = others.iter().map(|option| reveal_line(&option.provider)).collect();
    menu += "  local      download a model and run it on this machine\n  other      a server at an address of yours\n";
    menu += &format!("  or one of: {}\n", others.join(", "));
    output::write_stderr(&menu);

    let suggestion = ready.first().map_or("local", |option| &option.provider);
    let (option, key_env) = loop {
        match ask(terminal, "Provider", suggestion)?.to_lowercase().as_str() {
            "local" => return Ok(Choice::Local(String::new())),
            "other" => {
                let endpoint = ask(terminal, "Address, such as http://127.0.0.1:8080/v1", "")?;
                let key_env = ask(terminal, "Name of the variable that holds its key, if it needs one", "")?;
                break (SetupOption { endpoint, ..Default::default() }, key_env);
            }
            name => match options.iter().find(|option| option.provider.eq_ignore_ascii_case(name)) {
                Some(option) => break (option.clone(), String::new()),
                None => output::write_stderr("Type one of the names above.\n"),
            },
        }
    };
    let SetupOption { provider, endpoint, model, .. } = option;
    let model = ask(terminal, "Model", &model)?;
    Ok(Choice::Provider(Box::new(ChooseRequest { provider, endpoint, model, key_env, ..Default::default() })))
}

fn ask(terminal: &mut Terminal, question: &str, default: &str) -> Result<String, Error> {
    let hint = if default.is_empty() { String::new() } else { format!(" [{}]", reveal_line(default)) };
    let answer = terminal.ask(&format!("{question}{hint}: "))?.ok_or(Error::Declined)?;
    Ok(if answer.is_empty() { default.into() } else { answer })
}

async fn install(client: &mut Client, request: LocalRequest, terminal: Option<Terminal>) -> Result<Vec<String>, Error> {
    let plan = client.plan_local(request.clone()).await?.into_inner();
    if plan.missing_bytes > 0 {
        let (total, missing) = (size(plan.total_bytes), size(plan.missing_bytes));
        let left = if plan.missing_bytes < plan.total_bytes { format!(" ({missing} left)") } else { String::new() };
        output::notice(&format!("{} is {total} to download{left}, into {}", plan.name, plan.path));
        if let Some(mut terminal) = terminal
            && !matches!(ask(&mut terminal, "Download it?", "yes")?.to_lowercase().as_str(), "y" | "yes")
        {
            return Err(Error::Declined);
        }
    }
    let (mut updates, mut meter) = (client.install_local(request).await?.into_inner(), Meter::default());
    while let Some(update) = updates.message().await? {
        match update.finished {
            Some(finished) => return Ok(finished.notices),
            None => meter.show(update.done_bytes, update.total_bytes),
        }
    }
    Err(Error::Abandoned { partial: false })
}

/// One line that is redrawn on a terminal; elsewhere, a line for each tenth.
#[derive(Default)]
struct Meter {
    tenths: u64,
    drawn: bool,
}

impl Meter {
    fn show(&mut self, done: u64, total: u64) {
        let percent = done.saturating_mul(100) / total.max(1);
        let line = format!("{percent}% of {}{}", size(total), if done == total { ", verifying" } else { "" });
        if io::stderr().is_terminal() {
            output::write_stderr(&format!("\rash: {line}"));
            self.drawn = true;
        } else if percent / 10 > self.tenths {
            output::notice(&line);
            self.tenths = percent / 10;
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        if self.drawn {
            output::write_stderr("\n");
        }
    }
}

fn size(bytes: u64) -> String {
    let unit = [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")].into_iter().find(|(unit, _)| bytes as f64 >= *unit);
    unit.map_or(format!("{bytes} bytes"), |(unit, name)| format!("{:.1} {name}", bytes as f64 / unit))
}
