//! The definition of the command line. Help, completions and the man page are made from it.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, builder::NonEmptyStringValueParser};

use crate::commands::{
    audit, completions, daemon, history, inbox, init, install, jobs, mcp, policy, prompts, route, runs, setup, snooze,
    venv,
};

pub const EXAMPLES: &str = "\
Ask a question in your terminal. A language model answers it, looking around the machine if it must.

Examples:
  ash what is using the disk space here
  git diff | ash review this
  ash -c and in the parent folder
  ash cmd find files over 100 MB
  ash fix";

pub const EFFECTS: [&str; 4] = ["read-outside", "network", "persist", "write"];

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
        /// What you wanted, or anything else to add
        #[arg(trailing_var_arg = true)]
        words: Vec<String>,
    },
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

#[derive(Debug, Default, Args)]
pub struct Question {
    #[command(flatten)]
    pub run: RunFlags,
    #[command(flatten)]
    pub conversation: ConversationFlags,
    /// Print one JSON object: the answer, conversation, model, usage and tool calls
    #[arg(long)]
    pub json: bool,
    /// Print the request and send nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the run's id and return; the answer goes to the inbox
    #[arg(long, conflicts_with = "dry_run")]
    pub detach: bool,
    /// Leave standard input alone
    #[arg(short, long)]
    pub no_stdin: bool,
    /// The question. Flags end at its first word
    #[arg(trailing_var_arg = true)]
    pub words: Vec<String>,
}

/// How a question is put to the model.
#[derive(Debug, Default, Args)]
pub struct RunFlags {
    /// The model for this run
    #[arg(short, long, value_name = "[PROVIDER/]MODEL")]
    pub model: Option<String>,
    /// Replace the system prompt
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
    /// Begin with this prompt file: a name, or a path that ends in .md
    #[arg(short, long, value_name = "NAME")]
    pub prompt: Option<String>,
    /// A parameter of the prompt file; may be repeated
    #[arg(long, value_name = "KEY=VALUE", requires = "prompt", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Attach a text file, an image or a PDF; may be repeated
    #[arg(short, long, value_name = "PATH")]
    pub attach: Vec<PathBuf>,
    /// Answer in JSON that is valid under this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    /// Mask no secrets in input and tool results
    #[arg(long)]
    pub no_redact: bool,
    /// Allow these effects without asking
    #[arg(long, value_name = "EFFECT", value_delimiter = ',', ignore_case = true, value_parser = EFFECTS)]
    pub grant: Vec<String>,
    /// Offer the model no tools
    #[arg(long)]
    pub no_tools: bool,
    /// Keep no history of this question
    #[arg(long)]
    pub no_save: bool,
}

#[derive(Debug, Default, Args)]
#[group(multiple = false)]
pub struct ConversationFlags {
    /// Continue this shell's conversation, else the latest
    #[arg(short = 'c', long = "continue")]
    pub resume: bool,
    /// Continue or start the conversation with this name
    #[arg(short = 's', long = "conversation", value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub named: Option<String>,
    /// Start a fresh conversation
    #[arg(long = "new")]
    pub fresh: bool,
}

#[derive(Clone, Copy, Debug, Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((name.trim().into(), value.into()))
}
