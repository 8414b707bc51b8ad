//! `ash audit`.

use ash_proto::v1::{ListAuditRequest, VerifyAuditRequest, audit_client::AuditClient};
use ash_shared::terminal_text::shorten;
use clap::{Args, Subcommand};

use crate::{
    connect,
    error::Error,
    flags::Format,
    output,
    render::listing::{self, Order, local_time},
};

#[derive(Debug, Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Audit {
    #[command(subcommand)]
    pub command: Option<AuditCommand>,
    /// List at most this many rows [default: 20 on a terminal, else all]
    #[arg(long, value_name = "N")]
    pub limit: Option<u32>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Debug, Subcommand)]
pub enum AuditCommand {
    /// Check the hash chain; exit 1 if a row was edited or removed
    Verify(Format),
}

pub async fn execute(Audit { command, limit, format }: Audit) -> Result<(), Error> {
    let mut client = AuditClient::new(connect::daemon().await?);
    if let Some(AuditCommand::Verify(format)) = command {
        let chain = client.verify(VerifyAuditRequest {}).await?.into_inner();
        let pruned = match chain.pruned {
            0 => String::new(),
            rows => format!("; {rows} older rows were pruned (retention.audit)"),
        };
        return match chain.rows {
            _ if format.json => output::json(&chain),
            0 => output::line(&format!("the audit chain is empty{pruned}")),
            rows => output::line(&format!("the audit chain is whole: {rows} rows, ending in {}{pruned}", chain.head)),
        };
    }
    let rows =
        listing::limited(limit, format, Order::NewestLast, async |limit| client.list(ListAuditRequest { limit }).await)
            .await?;
    listing::print(&rows, format, "no tool has been called yet", ["ROW", "WHEN", "WHAT", "EFFECTS", "CALL"], |row| {
        let what =
            if row.stage == "outcome" { format!("→ {}", shorten(&row.detail, 24)) } else { row.decision.clone() };
        [row.id.to_string(), local_time(&row.time), what, row.effects.join(","), row.call.clone()]
    })
}
