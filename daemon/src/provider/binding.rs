//! Which signed thinking blocks may still be sent back.

use ash_shared::sha256;
use serde_json::{Value, json};

use super::wire::{Request, functions};
use crate::{config::Target, domain::Message};

/// Claude ties a thinking block to all that came before it, and refuses the block once any of that has changed.
pub struct Binding(String);

impl Binding {
    /// For each message the blocks that are still valid, and the binding of the reply to come.
    pub fn of<'a>(target: &Target, request: &Request<'a>) -> (Vec<Option<&'a Vec<Value>>>, Self) {
        let maker = target.maker();
        let tools = functions(request.tools);
        let mut prefix = sha256(json!([request.system, tools]).to_string().as_str());
        let valid = request.messages.iter().map(|message| {
            let (blocks, rest) = match message {
                Message::Assistant(said) => {
                    let native = said.native_for(&maker).filter(|native| native["prefix"] == prefix);
                    (native.and_then(|native| native["blocks"].as_array()), json!(said.calls))
                }
                Message::User(user) => (None, user.attachments.iter().map(|file| file.data.len()).collect()),
                Message::Tool(result) => (None, result.failed.into()),
            };
            prefix = sha256(json!([prefix, message.text(), rest, blocks.is_some()]).to_string().as_str());
            blocks
        });
        (valid.collect(), Self(prefix))
    }

    pub fn seal(&self, blocks: Vec<Value>) -> Value {
        json!({ "prefix": self.0, "blocks": blocks })
    }
}
