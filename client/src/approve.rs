//! Asks the user whether a tool call may run. The call is shown whole, with anything hidden in it made visible.

use ash_proto::v1::{Approval, ApprovalReply, Permission, Rounds};
use ash_shared::{
    screen::{clip, without_padding},
    terminal_text::{reveal, reveal_line},
};

use crate::{
    error::Error,
    offer,
    render::wants_style,
    review::{self, Verdict},
    terminal::Terminal,
};

/// For a call that does not fit on the screen.
const CALL_COLUMNS: usize = 200;

/// `draft` is what the user was typing, which may well go on at the prompt.
pub fn ask(approval: &Approval, draft: String) -> Result<ApprovalReply, Error> {
    let reply = |permission: Permission, words| {
        Ok(ApprovalReply { id: approval.id, permission: permission.into(), words, ..ApprovalReply::default() })
    };
    let Some(mut terminal) = Terminal::open() else { return reply(Permission::Unattended, String::new()) };
    terminal.draft = draft;
    if let Some(review) = &approval.review {
        approval.comparison.iter().for_each(review::difftool::open);
        return match review::ask(&mut terminal, review, "Apply?", approval.comparison.is_none())? {
            Some(Verdict::Compare) => Ok(ApprovalReply { id: approval.id, compare: true, ..ApprovalReply::default() }),
            Some(Verdict::Picked(items)) if items.is_empty() => reply(Permission::Unattended, String::new()),
            Some(Verdict::Picked(items)) => {
                reply(Permission::Once, String::new()).map(|yes| ApprovalReply { items, ..yes })
            }
            Some(Verdict::Yes) => reply(Permission::Once, String::new()),
            Some(Verdict::No) => reply(Permission::No, String::new()),
            Some(Verdict::Words(words)) => reply(Permission::No, words),
            // A terminal that has gone has not said to throw the work away.
            None => reply(Permission::Unattended, String::new()),
        };
    }
    if let Some(offered) = &approval.offer {
        return offer::ask(&mut terminal, approval, &offered.why);
    }
    let question = approval.rounds.as_ref().map_or_else(|| prompt(approval, &terminal), go_on);
    let line = terminal.ask(&question)?.unwrap_or_default();
    match line.to_lowercase().as_str() {
        "y" | "yes" => reply(Permission::Once, String::new()),
        "a" | "always" => reply(Permission::Always, String::new()),
        "n" | "no" => reply(Permission::No, String::new()),
        _ => reply(Permission::No, line),
    }
}

fn go_on(rounds: &Rounds) -> String {
    let usage = rounds.usage.unwrap_or_default();
    let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
    let cost = usage.cost.map(ash_shared::dollars).or((tokens > 0).then(|| format!("{tokens} tokens")));
    format!(
        "ash: the model is not done after {} rounds of tool calls{}.\nGo on? a = for ten times as long [y/N/a] ",
        rounds.count,
        cost.map(|cost| format!(" ({cost} so far)")).unwrap_or_default()
    )
}

/// What a yes opens stays next to the question, however long the call is.
fn prompt(approval: &Approval, terminal: &Terminal) -> String {
    let call = without_padding(&reveal_line(&approval.call));
    let question = format!(
        "This would {} ({}). Allow it? a = always, in this conversation and project [y/N/a] ",
        reveal_line(&approval.meaning),
        reveal_line(&approval.effects.join(", ")),
    );
    let whole = subject(approval, &call) + &question;
    if terminal.fits(&whole) {
        return whole;
    }
    let start = clip(&call, CALL_COLUMNS);
    if start == call {
        return terminal.framed(&subject(approval, &call), &question);
    }
    let shortened = subject(approval, &start) + "That is only its start. The whole call is above.\n";
    format!("ash: the whole call: {call}\n\n{}", terminal.framed(&shortened, &question))
}

fn subject(approval: &Approval, call: &str) -> String {
    let paint = |code: &str, text: &str| {
        if wants_style() && !code.is_empty() { format!("\x1b[{code}m{text}\x1b[0m") } else { text.into() }
    };
    let mut subject = String::new();
    for line in approval.detail.lines() {
        let colour = match line.as_bytes().first() {
            Some(b'+') => "32",
            Some(b'-') => "31",
            _ => "",
        };
        subject += &format!("│ {}\n", paint(colour, &reveal(line)));
    }
    let asker = if approval.for_check { "your own command" } else { "the model" };
    subject + &format!("ash: {asker} asks for: {}\n", paint("1", call))
}
