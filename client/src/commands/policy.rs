//! `ash policy`.

use ash_proto::v1::{CheckRequest, CommandVerdict, EditPolicyRequest, PolicySummary, policy_client::PolicyClient};
use clap::Subcommand;

use crate::{caller, connect, error::Error, flags::Format, output, render::listing};

#[derive(Debug, Subcommand)]
pub enum Policy {
    /// Show the sandbox and the allowed and denied programs
    Show(Format),
    /// Add programs to the allow list
    Allow {
        /// Their bare names
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Add programs to the deny list, which beats the allow list
    Deny {
        /// Their bare names
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Say what would happen if the model ran a command, and why
    Check {
        #[command(flatten)]
        format: Format,
        /// The command and its arguments
        #[arg(required = true, trailing_var_arg = true)]
        argv: Vec<String>,
    },
}

pub async fn execute(command: Policy) -> Result<(), Error> {
    let (caller, mut client) = (caller::describe()?, PolicyClient::new(connect::daemon().await?));
    let (allow, deny) = match command {
        Policy::Show(format) => return show(&client.show(caller).await?.into_inner(), format),
        Policy::Check { argv, format } => {
            return explain(&client.check(CheckRequest { caller: Some(caller), argv }).await?.into_inner(), format);
        }
        Policy::Allow { names } => (names, Vec::new()),
        Policy::Deny { names } => (Vec::new(), names),
    };
    let notices = client.edit(EditPolicyRequest { caller: Some(caller), allow, deny }).await?.into_inner().notices;
    if notices.is_empty() {
        output::notice("that is so already");
    }
    notices.iter().for_each(|notice| output::notice(notice));
    Ok(())
}

fn show(policy: &PolicySummary, format: Format) -> Result<(), Error> {
    policy.warnings.iter().for_each(|warning| output::notice(warning));
    if format.json {
        return output::json(policy);
    }
    let denied = if policy.denied.is_empty() { "nothing".into() } else { policy.denied.join(", ") };
    output::line(&format!(
        "sandbox: {}\nstrict: {}\ndenied: {denied}\n",
        policy.sandbox,
        if policy.strict { "on" } else { "off" }
    ))?;
    let allowed: Vec<_> = policy.commands.iter().filter(|command| command.allowed).collect();
    listing::print(&allowed, format, "no program is allowed", ["ALLOWED", "EFFECTS", "WHY"], |command| {
        let reason = if command.installed { command.reason.clone() } else { "(not installed)".into() };
        [command.name.clone(), command.effects.join(","), reason]
    })
}

fn explain(verdict: &CommandVerdict, format: Format) -> Result<(), Error> {
    verdict.warnings.iter().for_each(|warning| output::notice(warning));
    if format.json {
        return output::json(verdict);
    }
    let mut text = if verdict.clean == verdict.tainted {
        verdict.clean.clone()
    } else {
        format!("{} in a clean conversation; {} once it is tainted", verdict.clean, verdict.tainted)
    };
    if let Some(program) = &verdict.program {
        let effects = if verdict.effects.is_empty() { "none".into() } else { verdict.effects.join(", ") };
        text += &format!("\nprogram: {program}\neffects: {effects}");
    }
    output::line(&format!("{text}\nwhy: {}", verdict.reason))
}
