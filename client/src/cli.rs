//! The command line, and which file carries out each command. Help, completions and the man page are made from it.

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    commands::{
        ask, audit, changes, chat, cmd, completions, daemon, doctor, fix, history, inbox, init, install, jobs, mcp,
        models, policy, prompts, route, runs, setup, snooze, usage, venv,
    },
    error::Error,
    flags::{ConversationFlags, Format, Question, RunFlags},
};

const EXAMPLES: &str = "\
Ask in your terminal. A language model answers or does the work, and you review and can undo what it changes.

Examples:
  ash what is using the disk space here
  git diff | ash review this
  ash -c and in the parent folder
  ash rename these photos by date
  ash undo
  ash cmd find files over 100 MB
  ash fix";

const EXIT_CODES: &str = "\
Exit codes: 0 a whole answer, 1 failure, 2 usage or settings, 3 incomplete answer, 4 refused by a limit or policy.
In scripts write 'ash ask ...' or quote the question, as later releases may add commands.";

#[derive(Debug, Parser)]
#[command(
    name = "ash",
    version,
    about = EXAMPLES,
    after_help = EXIT_CODES,
    override_usage = "ash [FLAGS] WORDS...\n       ash COMMAND ...",
    args_conflicts_with_subcommands = true,
    max_term_width = 120
)]
pub struct Cli {
    #[command(flatten)]
    pub question: Question,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Ask a question, whatever its first word
    Ask(Question),
    /// Hold a conversation, with line editing
    Chat {
        #[command(flatten)]
        run: RunFlags,
        #[command(flatten)]
        conversation: ConversationFlags,
    },
    /// Propose one shell command, to run, edit, have explained or cancel
    Cmd {
        #[command(flatten)]
        run: RunFlags,
        /// Leave standard input alone
        #[arg(short, long)]
        no_stdin: bool,
        /// What the command should do
        #[arg(required = true, trailing_var_arg = true)]
        words: Vec<String>,
    },
    /// Explain this shell's last failed command, and propose a correction
    Fix {
        #[command(flatten)]
        run: RunFlags,
        /// Leave standard input alone
        #[arg(short, long)]
        no_stdin: bool,
        /// What you wanted from that command. If none has just failed, the whole line is a question
        #[arg(trailing_var_arg = true)]
        words: Vec<String>,
    },
    /// List, show, apply or discard what turns have changed
    #[command(subcommand)]
    Changes(changes::Changes),
    /// Take back an applied set of changes
    Undo(changes::Confirmed),
    /// Print the completion script for a shell
    Completions {
        /// The shell
        #[arg(value_parser = completions::shells())]
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Manual,
    /// List, show, search, remove or export conversations
    #[command(subcommand)]
    History(history::History),
    /// Show the answers of jobs and detached runs, and mark them read
    Inbox(inbox::Inbox),
    /// List, follow or cancel the runs that are going
    #[command(subcommand)]
    Runs(runs::Runs),
    /// Schedule prompts, and manage them
    #[command(subcommand)]
    Jobs(jobs::Jobs),
    /// Add, list or remove MCP servers
    #[command(subcommand)]
    Mcp(mcp::Mcp),
    /// List, show, render or trust prompt files
    #[command(subcommand)]
    Prompts(prompts::Prompts),
    /// Show tokens used, by day, model and job
    Usage {
        /// How many days back; 0 is all
        #[arg(long, default_value_t = 30)]
        days: u32,
        #[command(flatten)]
        format: Format,
    },
    /// List a provider's models
    Models {
        /// Its name [default: the one in use]
        provider: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Show or change what the model may run
    #[command(subcommand)]
    Policy(policy::Policy),
    /// List tool calls and decisions, or verify that record
    Audit(audit::Audit),
    /// Choose a provider and model, or get a model to run on this machine
    Setup(setup::Setup),
    /// Print "ask" or "shell" for each line: where it would go if typed at the prompt
    Route(route::Route),
    /// Add the hook to your shell, so that questions can be typed at its prompt
    Install(install::Install),
    /// Remove the hook from your shells, and the service
    Uninstall(install::Install),
    /// Print the hook for a shell
    Init {
        /// The shell
        #[arg(ignore_case = true)]
        shell: init::Shell,
    },
    /// Leave every typed line to the shell for a while
    Snooze {
        /// How long, or 'off'
        #[arg(value_name = "DURATION", default_value = "5m", value_parser = snooze::parse)]
        pause: std::time::Duration,
    },
    /// Check the files, daemon, settings, sandbox and provider, and name each fix
    Doctor(Format),
    /// Manage the Python environment that tools use
    #[command(subcommand)]
    Venv(venv::Venv),
    /// Start, stop or inspect the daemon
    #[command(subcommand)]
    Daemon(daemon::Daemon),
}

pub async fn dispatch(command: Command) -> Result<(), Error> {
    match command {
        Command::Ask(question) => ask::execute(question).await,
        Command::Chat { run, conversation } => chat::execute(&run, &conversation).await,
        Command::Cmd { run, no_stdin, words } => cmd::execute(&run, no_stdin, &words).await,
        Command::Fix { run, no_stdin, words } => fix::execute(run, no_stdin, &words).await,
        Command::Changes(command) => changes::execute(command).await,
        Command::Undo(confirmed) => changes::undo(confirmed).await,
        Command::Completions { shell } => completions::completions(shell, &Cli::command()),
        Command::Manual => completions::manual(Cli::command(), EXAMPLES),
        Command::History(command) => history::execute(command).await,
        Command::Inbox(inbox) => inbox::execute(inbox).await,
        Command::Runs(command) => runs::execute(command).await,
        Command::Jobs(command) => jobs::execute(command).await,
        Command::Mcp(command) => mcp::execute(command).await,
        Command::Prompts(command) => prompts::execute(command).await,
        Command::Usage { days, format } => usage::execute(days, format).await,
        Command::Models { provider, format } => models::execute(provider, format).await,
        Command::Policy(command) => policy::execute(command).await,
        Command::Audit(command) => audit::execute(command).await,
        Command::Setup(setup) => setup::execute(setup).await,
        Command::Route(route) => route::execute(route),
        Command::Install(options) => install::install(&options).await,
        Command::Uninstall(options) => install::uninstall(&options),
        Command::Init { shell } => init::execute(shell, &Cli::command()),
        Command::Snooze { pause } => snooze::execute(pause),
        Command::Doctor(format) => doctor::execute(format).await,
        Command::Venv(command) => venv::execute(&command),
        Command::Daemon(command) => daemon::execute(command).await,
    }
}
