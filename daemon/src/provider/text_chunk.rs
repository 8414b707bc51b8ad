//! A short cut for the commonest event by far: a Chat Completions chunk that holds text and nothing else.
//!
//! Reading it into a `Value` would cost more than all the rest of relaying it. Whatever this declines takes that way.

use std::borrow::Cow;

use serde::Deserialize;

/// Each `()` is a field that the decoder would act on, and so must be absent or `null` here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: [Choice<'a>; 1],
    object: &'a str,
    usage: (),
    x_groq: (),
    error: (),
    r#type: (),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice<'a> {
    #[serde(borrow)]
    delta: Delta<'a>,
    finish_reason: (),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<Text<'a>>,
    role: serde::de::IgnoredAny,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// The chunks of one reply.
#[derive(Default)]
pub struct TextChunks {
    /// What stood before and after the text of an earlier one. If nothing else has changed, only the text is parsed.
    around: Option<(String, String)>,
}

impl TextChunks {
    pub fn read<'a>(&mut self, data: &'a str) -> Option<Cow<'a, str>> {
        let between = self.around.as_ref().and_then(|(before, after)| data.strip_prefix(before)?.strip_suffix(after));
        if let Some(Text(text)) = between.and_then(|string| serde_json::from_str(string).ok()) {
            return Some(text);
        }
        let Chunk { choices: [choice], object, .. } = serde_json::from_str(data).ok()?;
        let Text(text) = choice.delta.content.filter(|_| object != "error")?;
        // Text with no escape is a part of the chunk itself, between its quotes.
        if let Cow::Borrowed(plain) = text {
            let start = plain.as_ptr().addr() - data.as_ptr().addr();
            self.around = Some((data[..start - 1].into(), data[start + plain.len() + 1..].into()));
        }
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(outer: &str, choice: &str, delta: &str) -> String {
        format!(r#"{{"id":"1",{outer}"choices":[{{"index":0,{choice}"delta":{{{delta}"content":"a\n\u00e9"}}}}]}}"#)
    }

    fn read(json: &str) -> Option<Cow<'_, str>> {
        TextChunks::default().read(json)
    }

    #[test]
    fn a_chunk_reads_the_same_after_one_that_it_resembles() {
        let with = |content: &str| format!(r#"{{"choices":[{{"delta":{{"content":{content}}}}}],"id":"é"}}"#);
        let smuggled = [r#""b","refusal":"no""#, r#""b"},"finish_reason":"length","x":{"y":"z""#];
        for content in [r#""é""#, r#""""#, r#""\"\n""#, "null", "1", r#"["b"]"#, r#""b\""#, ""].iter().chain(&smuggled)
        {
            let (mut chunks, json) = (TextChunks::default(), with(content));
            assert_eq!(chunks.read(&with(r#""a""#)).as_deref(), Some("a"));
            assert_eq!(chunks.read(&json), read(&json), "{json}");
        }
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
