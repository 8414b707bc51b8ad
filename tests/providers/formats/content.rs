//! Attachments, schemas and cache marks, in every format.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::json;

use super::assert_sent;
use crate::support::{
    wire::Format::{self, *},
    *,
};

in_every_format!(attachments_take_its_shape, a_schema_takes_its_shape, caching_is_asked_for_unless_it_is_off);

const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const PDF: &str = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n";

fn attachments_take_its_shape(w: &World, format: Format) {
    w.write("project/dot.png", STANDARD.decode(PNG).unwrap());
    w.ash(&["--attach", "dot.png", "what is this"]).ok();
    let url = format!("data:image/png;base64,{PNG}");
    let image = match format {
        Chat | Azure | Cohere => json!({"type": "image_url", "image_url": {"url": url}}),
        Responses => json!({"type": "input_image", "image_url": url}),
        Anthropic => json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}),
        Gemini => json!({"inlineData": {"mimeType": "image/png", "data": PNG}}),
        Ollama => json!({"role": "user", "images": [PNG]}),
        Bedrock => json!({"image": {"format": "png", "source": {"bytes": PNG}}}),
    };
    assert_sent(w, &image);

    let (name, data) = ("my.report.pdf", STANDARD.encode(PDF));
    w.write(&format!("project/{name}"), PDF);
    let (ask, url) = (w.ash(&["--attach", name, "what is this"]), format!("data:application/pdf;base64,{data}"));
    let pdf = match format {
        Chat | Azure => json!({"type": "file", "file": {"filename": name, "file_data": url}}),
        Responses => json!({"type": "input_file", "filename": name, "file_data": url}),
        Anthropic => {
            json!({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": data}})
        }
        Gemini => json!({"inlineData": {"mimeType": "application/pdf", "data": data}}),
        Bedrock => json!({"document": {"format": "pdf", "source": {"bytes": data}}}),
        Ollama | Cohere => {
            ask.fails(2).has("PDF");
            return assert_eq!(w.provider.count(), 1);
        }
    };
    ask.ok();
    assert_sent(w, &pdf);
    if format == Bedrock {
        super::find(&w.provider.last().body(), &pdf)[0]["document"]["name"].as_str().unwrap().has("report").lacks(".");
    }
}

fn a_schema_takes_its_shape(w: &World, format: Format) {
    let schema = json!({"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}});
    w.write("project/s.json", schema.to_string());
    w.provider.otherwise(say(r#"{"n": 3}"#));
    assert_eq!(w.ash(&["--no-tools", "--schema", "s.json", "count them"]).json(), json!({"n": 3}));
    let shape = match format {
        Chat | Azure => json!({"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}),
        Responses => json!({"text": {"format": {"type": "json_schema", "schema": schema}}}),
        Anthropic => json!({"output_config": {"format": {"type": "json_schema", "schema": schema}}}),
        Gemini => json!({"generationConfig": {"responseMimeType": "application/json", "responseJsonSchema": schema}}),
        Ollama => json!({"format": schema}),
        Cohere => json!({"response_format": {"type": "json_object", "json_schema": schema}}),
        Bedrock => {
            let structure = json!({"jsonSchema": {"schema": schema.to_string()}});
            json!({"outputConfig": {"textFormat": {"type": "json_schema", "structure": structure}}})
        }
    };
    assert_sent(w, &shape);

    if format == Cohere {
        w.ash(&["--schema", "s.json", "count them"]).ok();
        let body = w.provider.last().body();
        assert!(body["tools"].is_null() || body["response_format"].is_null(), "Cohere refuses the two together");
    }
}

fn caching_is_asked_for_unless_it_is_off(w: &World, format: Format) {
    // Bedrock takes cache points only for some models.
    let ask = || w.ask().env("AI_MODEL", "anthropic.claude-sonnet-4-5");
    let marks = || ["cache_control", "cachePoint"].map(|mark| w.provider.last().text.matches(mark).count());
    ask().ok();
    let expected = matches!((format, marks()), (Anthropic, [1..=4, 0]) | (Bedrock, [0, 1..=4]));
    assert!(if matches!(format, Anthropic | Bedrock) { expected } else { marks() == [0, 0] }, "{:?}", marks());
    ask().env("AI_CACHE", "off").ok();
    assert_eq!(marks(), [0, 0]);
    w.provider.last().text.lacks("prompt_cache");
}
