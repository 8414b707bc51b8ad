//! One call of a tool, through as many rounds as the server asks for.

use std::time::Duration;

use rmcp::{
    Peer, RoleClient,
    model::{CallToolRequest, CallToolRequestParams, ClientRequest},
};
use serde_json::{Map, Value, json};

use super::{
    Answer, request,
    trouble::{Setup, Trouble},
};

/// Rounds in which the server asks for something. Those in which it only defers the call end with the call's time.
const MAX_ROUNDS_OF_QUESTIONS: usize = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const MAX_PAUSE: Duration = Duration::from_secs(1);

pub async fn call(
    peer: &Peer<RoleClient>,
    tool: String,
    arguments: Map<String, Value>,
    setup: &Setup,
) -> Result<Answer, Trouble> {
    let mut params = CallToolRequestParams::new(tool).with_arguments(arguments);
    let mut declined = Vec::new();
    let mut rounds_of_questions = 0;
    let mut pause = FIRST_PAUSE;
    let mut answer = loop {
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params.clone()));
        let result = match request::send(peer, request, setup).await {
            Ok(result) => result,
            Err(Trouble::Refusal(said)) => break Answer::failure(setup.without_login(said)),
            Err(trouble) => return Err(trouble),
        };
        match result["resultType"].as_str() {
            None | Some("complete") => break Answer::of(&result),
            Some("input_required") => {}
            Some(other) => break Answer::failure(format!("[Its result is of a kind that ash cannot take: {other}]")),
        }
        params.request_state = result["requestState"].as_str().map(String::from);
        params.input_responses = None;
        let questions = result["inputRequests"].as_object().filter(|questions| !questions.is_empty());
        match questions {
            Some(_) if rounds_of_questions == MAX_ROUNDS_OF_QUESTIONS => {
                break Answer::failure("[The server kept asking for input that ash cannot give]".into());
            }
            Some(questions) => {
                rounds_of_questions += 1;
                let replies = questions.iter().map(|(key, it)| Ok((key.clone(), reply_to(it, &mut declined)?)));
                match replies.collect() {
                    Ok(replies) => params.input_responses = Some(replies),
                    Err(why) => break Answer::failure(why),
                }
            }
            None if params.request_state.is_none() => {
                break Answer::failure("[The server wants more input, and does not say what]".into());
            }
            None => {
                tokio::time::sleep(pause).await;
                pause = (pause * 2).min(MAX_PAUSE);
            }
        }
    };
    for question in declined {
        answer.text += &format!("\n[The server had a question for the user, which ash declined: {question}]");
        answer.leave_out("a question of the server's");
    }
    Ok(answer)
}

/// ash declares none of these abilities. It says no where the protocol has a way to, so that the tool can go on without.
fn reply_to(request: &Value, declined: &mut Vec<String>) -> Result<Value, String> {
    match request["method"].as_str().unwrap_or_default() {
        "roots/list" => Ok(json!({"roots": []})),
        "elicitation/create" => {
            let question = request["params"]["message"].as_str().unwrap_or_default().to_owned();
            if !declined.contains(&question) {
                declined.push(question);
            }
            Ok(json!({"action": "decline"}))
        }
        method => Err(format!("[The server asked for {method}, which ash does not offer]")),
    }
}
