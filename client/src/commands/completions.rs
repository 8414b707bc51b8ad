//! `ash completions` and `ash manual`, both made from the definition of the command line.

use clap::builder::PossibleValue;
use clap_complete::Shell;
use clap_mangen::Man;

use crate::{error::Error, output};

pub fn shells() -> impl clap::builder::TypedValueParser<Value = Shell> {
    use clap::builder::TypedValueParser;
    clap::builder::PossibleValuesParser::new(["bash", "zsh", "fish"].map(PossibleValue::new))
        .try_map(|name| name.parse())
}

pub fn completions(shell: Shell, whole: &clap::Command) -> Result<(), Error> {
    let mut script = Vec::new();
    // Without the question's words, which zsh's script would count as coming before a command.
    let flags = whole.get_arguments().filter(|argument| !argument.is_positional()).cloned();
    let mut cli = clap::Command::new("ash")
        .version(ash_shared::VERSION)
        .args(flags)
        .subcommands(whole.get_subcommands().cloned());
    cli = with_prompts(cli, prompt_names());
    clap_complete::generate(shell, &mut cli, "ash", &mut script);
    output::write(&String::from_utf8_lossy(&script))
}

/// Those that are safe to write into a script.
fn prompt_names() -> &'static [String] {
    let names = ash_shared::home::Home::locate().map(|home| home.prompt_names()).unwrap_or_default();
    Vec::from_iter(names.into_iter().filter(|name| name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))))
        .leak()
}

fn with_prompts(command: clap::Command, names: &'static [String]) -> clap::Command {
    let offer = |argument: clap::Arg| {
        if argument.get_id() == "prompt" {
            argument.value_parser(Vec::from_iter(names.iter().map(String::as_str)))
        } else {
            argument
        }
    };
    command.mut_args(offer).mut_subcommands(|command| with_prompts(command, names))
}

pub fn manual(cli: clap::Command, description: &'static str) -> Result<(), Error> {
    let mut page = Vec::new();
    let mut cli = cli.about("ask a language model from the terminal").disable_help_subcommand(true);
    cli.build();
    render(&cli.long_about(description), &mut page).map_err(Error::Stdout)?;
    output::write(&String::from_utf8_lossy(&page))
}

/// One page for all commands: the generator would refer to a page for each.
fn render(cli: &clap::Command, page: &mut Vec<u8>) -> std::io::Result<()> {
    let man = Man::new(cli.clone());
    man.render_title(page)?;
    man.render_name_section(page)?;
    man.render_synopsis_section(page)?;
    man.render_description_section(page)?;
    man.render_options_section(page)?;
    page.extend(b".SH COMMANDS\n");
    cli.get_subcommands().for_each(|command| render_command(command, page));
    man.render_extra_section(page)
}

fn render_command(command: &clap::Command, page: &mut Vec<u8>) {
    if !command.is_subcommand_required_set() && !command.is_hide_set() {
        let help = command.clone().term_width(70).render_help().to_string();
        let lines = help.lines().map(|line| format!("\\&{}\n", line.replace('\\', "\\e").replace('-', "\\-")));
        page.extend(
            format!(".SS \"{}\"\n.nf\n{}.fi\n", command.get_bin_name().unwrap_or_default(), lines.collect::<String>())
                .bytes(),
        );
    }
    command.get_subcommands().for_each(|command| render_command(command, page));
}
