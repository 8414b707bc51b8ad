//! A tool's result, as text and images. What is neither is named, for the model and for the user.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde_json::Value;

use crate::domain::{Attachment, size};

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub text: String,
    pub failed: bool,
    pub images: Vec<Image>,
    /// The kinds of content that the model does not get, each once.
    pub left_out: Vec<&'static str>,
}

#[derive(Debug, PartialEq)]
pub struct Image {
    /// By its first bytes, whatever the server calls it.
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

impl Answer {
    pub(super) fn failure(text: String) -> Self {
        Self { text, failed: true, ..Self::default() }
    }

    pub(super) fn of(result: &Value) -> Self {
        let mut answer = Self { failed: result["isError"] == true, ..Self::default() };
        let blocks = match &result["content"] {
            Value::Array(blocks) => blocks.as_slice(),
            Value::Null => &[],
            other => std::slice::from_ref(other),
        };
        let mut parts = Vec::from_iter(blocks.iter().map(|block| answer.take(block)));
        match &result["structuredContent"] {
            Value::Null => {}
            data if is_repeated(data, blocks) => {}
            data => parts.push(data.to_string()),
        }
        answer.text = if parts.is_empty() { "[no output]".into() } else { parts.join("\n") };
        answer
    }

    pub fn leave_out(&mut self, kind: &'static str) {
        if !self.left_out.contains(&kind) {
            self.left_out.push(kind);
        }
    }

    /// Returns the text that stands for the block.
    fn take(&mut self, block: &Value) -> String {
        let resource = &block["resource"];
        match block["type"].as_str().unwrap_or_default() {
            "text" if block["text"].is_string() => text(&block["text"]).into(),
            "image" => self.take_bytes(&block["data"], &block["mimeType"], "an unreadable image"),
            "audio" => self.take_bytes(&block["data"], &block["mimeType"], "audio"),
            "resource" => {
                let content = match resource["text"].as_str() {
                    Some(content) => content.into(),
                    None => self.take_bytes(&resource["blob"], &resource["mimeType"], "a binary file"),
                };
                format!("[{}]\n{content}", text(&resource["uri"]))
            }
            "resource_link" => {
                let known = ["uri", "name", "title", "mimeType", "description"].map(|key| block[key].as_str());
                format!("[A link: {}]", Vec::from_iter(known.into_iter().flatten()).join("; "))
            }
            // A kind from a later revision, or a malformed one. The model can still read it.
            _ => block.to_string(),
        }
    }

    fn take_bytes(&mut self, encoded: &Value, declared: &Value, kind: &'static str) -> String {
        let bytes = BASE64.decode(text(encoded).replace(char::is_whitespace, "")).unwrap_or_default();
        let length = size(bytes.len() as u64);
        if let Some(media_type) = Attachment::media_type_of(&bytes).filter(|it| it.starts_with("image/")) {
            self.images.push(Image { media_type, bytes });
            return format!("[Image {}: {media_type}, {length}]", self.images.len());
        }
        match String::from_utf8(bytes) {
            Ok(content) if is_text(&content) => content,
            _ => {
                self.leave_out(kind);
                format!("[Left out: {kind} ({}, {length})]", text(declared))
            }
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_text(content: &str) -> bool {
    !content.is_empty() && !content.contains(|c: char| c.is_control() && !c.is_whitespace())
}

/// Servers should give their data as text too. The Python SDK wraps a plain value in `result`, with a block for each item.
fn is_repeated(data: &Value, blocks: &[Value]) -> bool {
    let says = |block: &Value, value: &Value| {
        block["text"].as_str().is_some_and(|text| {
            value == text || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
        })
    };
    let is_said = |value: &Value| blocks.iter().any(|block| says(block, value));
    let is_said_by_item = |items: &Vec<Value>| {
        !items.is_empty() && items.len() == blocks.len() && blocks.iter().zip(items).all(|(block, it)| says(block, it))
    };
    let wrapped = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.get("result"));
    is_said(data) || wrapped.is_some_and(|value| is_said(value) || value.as_array().is_some_and(is_said_by_item))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn words(text: &str) -> Value {
        json!({"type": "text", "text": text})
    }

    #[test]
    fn data_is_added_unless_the_text_already_holds_it() {
        for (texts, data, expected) in [
            (&[][..], json!({"a": 1}), r#"{"a":1}"#),
            (&[], json!({"result": []}), r#"{"result":[]}"#),
            (&["1 row"], json!({"a": 1}), "1 row\n{\"a\":1}"),
            (&["1 row"], json!(false), "1 row\nfalse"),
            (&["{\"b\": 2, \"a\": 1}"], json!({"a": 1, "b": 2}), "{\"b\": 2, \"a\": 1}"),
            (&["heron"], json!({"result": "heron"}), "heron"),
            (&["heron"], json!({"result": "heron", "more": 1}), "heron\n{\"result\":\"heron\",\"more\":1}"),
            (&["a", "2"], json!({"result": ["a", 2]}), "a\n2"),
            (&["a"], json!({"result": ["a", 2]}), "a\n{\"result\":[\"a\",2]}"),
            (&[], Value::Null, "[no output]"),
        ] {
            let content = Vec::from_iter(texts.iter().map(|text| words(text)));
            assert_eq!(Answer::of(&json!({"content": content, "structuredContent": data})).text, expected);
        }
    }

    #[test]
    fn each_block_is_passed_on_or_named() {
        let gif = b"GIF89a\0";
        let blob = |bytes: &[u8]| json!({"type": "resource", "resource": {"uri": "a:b", "mimeType": "x/y", "blob": BASE64.encode(bytes)}});
        let answer = Answer::of(&json!({"isError": true, "content": [
            {"type": "image", "mimeType": "image/png", "data": "R0lG\nODlhAA"},
            {"type": "image", "mimeType": "image/png", "data": "!"},
            {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
            {"type": "resource_link", "uri": "a:c", "name": "notes"},
            {"type": "hologram", "about": "heron"},
            blob(b"egret"), blob(b"\0"), blob(gif),
        ]}));
        let image = || Image { media_type: "image/gif", bytes: gif.into() };
        let lines = [
            format!("[Image 1: image/gif, {}]", size(7)),
            format!("[Left out: an unreadable image (image/png, {})]", size(0)),
            format!("[Left out: audio (audio/wav, {})]", size(3)),
            "[A link: a:c; notes]".into(),
            r#"{"type":"hologram","about":"heron"}"#.into(),
            "[a:b]\negret".into(),
            format!("[a:b]\n[Left out: a binary file (x/y, {})]", size(1)),
            format!("[a:b]\n[Image 2: image/gif, {}]", size(7)),
        ];
        let left_out = vec!["an unreadable image", "audio", "a binary file"];
        assert_eq!(answer, Answer { text: lines.join("\n"), failed: true, images: vec![image(), image()], left_out });
    }
}
