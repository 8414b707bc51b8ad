//! `ash.v1.History`.

use std::sync::Arc;

use ash_proto::v1::{self as proto, history_server::History};
use ash_shared::terminal_text::shorten;
use tokio::task::block_in_place;
use tonic::{Request, Response, Status};

use super::{Api, Reply, Rows, convert, rows};
use crate::{
    changes::Sets,
    domain::{Message, Step, Turn},
    store::{Conversation, Selector},
    turn::Services,
    view::Scratch,
};

#[tonic::async_trait]
impl History for Api {
    type ListStream = Rows<proto::Conversation>;
    type SearchStream = Rows<proto::SearchHit>;

    async fn list(&self, request: Request<proto::ListHistoryRequest>) -> Reply<Self::ListStream> {
        rows(self.services.store.conversations(request.get_ref().limit).await?.into_iter().map(conversation))
    }

    async fn show(&self, request: Request<proto::ConversationRef>) -> Reply<proto::Transcript> {
        let wanted = request.into_inner().conversation;
        let selector = convert::given(wanted.clone()).map_or(Selector::Latest, Selector::Named);
        let found = self.services.store.conversation(selector).await?;
        let (found, turns) = found.ok_or_else(|| unknown(&wanted))?;
        Ok(Response::new(proto::Transcript {
            conversation: Some(conversation(found)),
            turns: turns.into_iter().map(turn).collect(),
        }))
    }

    async fn search(&self, request: Request<proto::SearchHistoryRequest>) -> Reply<Self::SearchStream> {
        let hits = self.services.store.search(&request.get_ref().query, request.get_ref().limit).await?;
        rows(hits.into_iter().map(|hit| proto::SearchHit {
            id: hit.conversation,
            name: hit.name,
            time: convert::time(hit.time),
            excerpt: hit.excerpt,
        }))
    }

    async fn remove(&self, request: Request<proto::ConversationRef>) -> Reply<proto::Conversation> {
        let proto::ConversationRef { conversation: wanted, caller } = request.into_inner();
        self.allow_change(caller)?;
        // In a task of its own, so that a client that goes away does not leave half a conversation.
        let removal = tokio::spawn(remove(self.services.clone(), wanted)).await;
        Ok(Response::new(conversation(removal.map_err(|error| Status::internal(error.to_string()))??)))
    }
}

async fn remove(services: Arc<Services>, wanted: String) -> Result<Conversation, Status> {
    let removed = services.store.remove_conversation(Selector::Named(wanted.clone())).await?;
    let removed = removed.ok_or_else(|| unknown(&wanted))?;
    block_in_place(|| Scratch::of(&services.home, &removed.id).remove())
        .map_err(|error| Status::internal(format!("removed {}, but not its scratch folder: {error}", removed.id)))?;
    block_in_place(|| Sets::of(&services.home).forget_questions(&removed.id)).map_err(|error| {
        Status::internal(format!("removed {}, but not the questions in its change sets: {error}", removed.id))
    })?;
    Ok(removed)
}

fn unknown(wanted: &str) -> Status {
    Status::not_found(match wanted {
        "" => "there are no conversations yet".into(),
        _ => format!("there is no conversation '{}'. See: ash history list", shorten(wanted, 100)),
    })
}

fn conversation(stored: Conversation) -> proto::Conversation {
    proto::Conversation {
        id: stored.id,
        name: stored.name,
        title: stored.title,
        created: convert::time(stored.created),
        updated: convert::time(stored.updated),
        turn_count: stored.turn_count,
        tainted: stored.tainted,
    }
}

fn turn(stored: Turn) -> proto::Turn {
    let unreadable = stored.steps.iter().filter_map(|step| match step {
        Step::Damaged { text } => {
            Some(proto::Message { role: "damaged".into(), text: text.clone(), ..Default::default() })
        }
        _ => None,
    });
    proto::Turn {
        started: convert::time(stored.started),
        model: stored.model().into(),
        finish: stored.finish().to_string(),
        usage: Some(stored.usage().into()),
        messages: stored.messages().into_iter().map(message).chain(unreadable).collect(),
    }
}

fn message(message: Message) -> proto::Message {
    let (role, text, calls, call_id) = match message {
        Message::User(user) => {
            let attached =
                user.attachments.iter().map(|file| format!("\n[attached: {}, {}]", file.name, file.media_type));
            ("user", user.text + &attached.collect::<String>(), Vec::new(), None)
        }
        Message::Assistant(assistant) => ("assistant", assistant.text, assistant.calls, None),
        Message::Tool(mut result) => {
            result.append_project_notes();
            ("tool", result.text, Vec::new(), Some(result.call_id))
        }
    };
    let tool_calls =
        calls.into_iter().map(|call| proto::ToolCall { id: call.id, name: call.name, arguments: call.arguments });
    proto::Message { role: role.into(), text, tool_calls: tool_calls.collect(), call_id }
}
