//! The flags that several commands share.

use std::path::PathBuf;

use ash_proto::v1::Controls;
use clap::{Args, builder::NonEmptyStringValueParser};

pub const EFFECTS: [&str; 5] = ["read-outside", "network", "persist", "write", "git"];
const EFFORTS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

#[derive(Debug, Default, Args)]
pub struct Question {
    #[command(flatten)]
    pub run: RunFlags,
    #[command(flatten)]
    pub conversation: ConversationFlags,
    /// Print one JSON object: the answer, conversation, model, usage, tool calls and changes
    #[arg(long)]
    pub json: bool,
    /// Exit 0 if the answer is yes, 5 if it is no, and 3 if it is neither
    #[arg(long, conflicts_with_all = ["schema", "detach"])]
    pub yes_no: bool,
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
    #[command(flatten)]
    pub controls: ControlFlags,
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
    /// Run this bash command on the changes before they are real; no grant applies them until it passes
    #[arg(long, value_name = "COMMAND", conflicts_with = "no_tools", value_parser = command)]
    pub check: Option<String>,
    /// Offer the model no tools
    #[arg(long)]
    pub no_tools: bool,
    /// Keep no history of this question
    #[arg(long)]
    pub no_save: bool,
}

#[derive(Debug, Default, Args)]
pub struct ControlFlags {
    /// How hard the model reasons
    #[arg(long, value_name = "LEVEL", ignore_case = true, value_parser = EFFORTS)]
    effort: Option<String>,
    /// How freely it chooses words, from 0 to 2
    #[arg(long, value_name = "NUMBER")]
    temperature: Option<f64>,
    /// The most tokens in one reply, with its reasoning
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
}

impl From<&ControlFlags> for Controls {
    fn from(flags: &ControlFlags) -> Self {
        Self { effort: flags.effort.clone(), temperature: flags.temperature, max_tokens: flags.max_tokens }
    }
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

/// An empty one, as from a variable that is not set, would prove nothing.
pub fn command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("the command is empty") } else { Ok(text.trim().into()) }
}
