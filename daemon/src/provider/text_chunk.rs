//! A short cut for the commonest event by far: a Chat Completions chunk that holds text and nothing else.
//!
//! Reading it into a `Value` would cost more than all the rest of relaying it. Whatever this declines takes that way.

use serde::Deserialize;

/// Each `()` is a field that the decoder would act on, and so must be absent or `null` here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk<'a> {
    choices: [Choice; 1],
    object: &'a str,
    usage: (),
    x_groq: (),
    error: (),
    r#type: (),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    delta: Delta,
    finish_reason: (),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Delta {
    content: Option<String>,
    role: serde::de::IgnoredAny,
}

pub fn read(data: &str) -> Option<String> {
    let Chunk { choices: [choice], object, .. } = serde_json::from_str(data).ok()?;
    choice.delta.content.filter(|_| object != "error")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(outer: &str, choice: &str, delta: &str) -> String {
        format!(r#"{{"id":"1",{outer}"choices":[{{"index":0,{choice}"delta":{{{delta}"content":"a\n\u00e9"}}}}]}}"#)
    }

    #[test]
    fn text_is_read_beside_fields_that_mean_nothing() {
        let json = chunk(r#""usage":null,"obfuscation":"x","#, r#""finish_reason":null,"#, r#""role":"assistant","#);
        assert_eq!(read(&json).as_deref(), Some("a\né"));
    }

    #[test]
    fn a_chunk_that_says_anything_more_is_declined() {
        let outer =
            [r#""usage":{},"#, r#""x_groq":{},"#, r#""error":"e","#, r#""type":"error","#, r#""object":"error","#];
        let delta = [r#""tool_calls":[{}],"#, r#""refusal":"no","#, r#""reasoning_content":"r","#, r#""content":"b","#];
        let chunks = outer.map(|field| chunk(field, "", "")).into_iter().chain(delta.map(|field| chunk("", "", field)));
        for json in chunks.chain([chunk("", r#""finish_reason":"length","#, ""), chunk("", "", "") + "}"]) {
            assert_eq!(read(&json), None, "{json}");
        }
    }
}
