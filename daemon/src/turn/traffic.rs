//! What a shell call's proxy did, and how the model and the user are told. A quiet `curl` tells neither.

use std::collections::{BTreeMap, HashMap};

use crate::{domain::Consent, tool::Outcome};

const MAX_REMARKS: usize = 100;
const MAX_NAMED: usize = 8;

/// The hosts that the user has said no to in this turn, each with what the model is told.
pub type Declined = HashMap<String, String>;

#[derive(Default)]
pub struct Traffic {
    pub consents: Vec<Consent>,
    pub declined: Declined,
    /// How many connections were made to each host.
    pub(super) connections: BTreeMap<String, usize>,
    pub has_refused_any: bool,
    /// What went wrong with each host: for the model, and for the user.
    remarks: BTreeMap<String, (String, String)>,
}

impl Traffic {
    pub fn reached(&self) -> impl Iterator<Item = &String> {
        self.connections.iter().filter(|(_, count)| **count > 0).map(|(host, _)| host)
    }

    /// `false` if it is no news, or there has been too much.
    pub(super) fn remark(&mut self, host: String, for_model: String, for_user: String) -> bool {
        self.remarks.len() < MAX_REMARKS && self.remarks.insert(host, (for_model, for_user)).is_none()
    }

    pub fn annotate(&self, mut outcome: Outcome) -> Outcome {
        let reached: Vec<_> = self.reached().map(String::as_str).collect();
        if !reached.is_empty() {
            let more = reached.len().checked_sub(MAX_NAMED + 1).map(|more| format!(" and {} more", more + 1));
            let named = reached[..reached.len().min(MAX_NAMED)].join(", ");
            outcome.detail += &format!("; reached {named}{}", more.unwrap_or_default());
        }
        for (host, (for_model, for_user)) in self.remarks.iter().take(MAX_NAMED) {
            let (detail, note) = if reached.contains(&host.as_str()) {
                (format!("a request to {host} failed"), format!("{host} was reached, but a request to it failed"))
            } else {
                (format!("did not reach {host}"), format!("{host} was not reached"))
            };
            outcome.detail += &format!("; {detail}: {for_user}");
            outcome = outcome.with_note(format!("[{note}: {for_model}]"));
        }
        if self.remarks.len() > MAX_NAMED {
            outcome.detail += "; for the rest, see: ash audit";
            outcome = outcome.with_note("[Nor were some more hosts.]");
        }
        outcome
    }
}
