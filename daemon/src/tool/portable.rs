//! A tool's own definition, in a form that every provider takes. A call is still checked against the original schema.

use serde_json::{Map, Value, json};

use crate::domain::{Json, ToolSpec};

/// Anthropic and OpenAI refuse these at the top of a schema, and nowhere else.
const COMBINATIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const OTHERS: [&str; 3] = ["not", "enum", "const"];
const MAX_DEPTH: usize = 8;

pub fn portable(ToolSpec { name, mut description, .. }: ToolSpec, original: &Value) -> ToolSpec {
    // Bedrock refuses an empty one.
    if description.trim().is_empty() {
        description.clone_from(&name);
    }
    let mut schema = original.as_object().cloned().unwrap_or_default();
    let (mut properties, mut forms) = (Map::new(), Vec::new());
    gather(original, original, 0, &mut properties, &mut forms);
    if forms.len() > 1 {
        description += &format!(" Give one of these sets of arguments: {}.", forms.join("; "));
    }
    schema.retain(|key, _| !COMBINATIONS.contains(&&**key) && !OTHERS.contains(&&**key) && key != "$ref");
    schema.extend([("type".into(), "object".into()), ("properties".into(), properties.into())]);
    ToolSpec { name, description, schema: Json::Parsed(Value::from(schema).into()) }
}

/// The properties of a schema and of all that it combines, and what each of its alternatives requires.
fn gather(schema: &Value, root: &Value, depth: usize, properties: &mut Map<String, Value>, forms: &mut Vec<String>) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        match properties.entry(name).or_insert_with(|| property.clone()) {
            known if known == property => {}
            known => match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(kinds) if kinds.contains(property) => {}
                Some(kinds) => kinds.push(property.clone()),
                None => *known = json!({ "anyOf": [known.take(), property] }),
            },
        }
    }
    // A reference is followed only from the top two levels, so that references to each other cannot multiply.
    let referred = schema["$ref"].as_str().and_then(|path| root.pointer(path.strip_prefix('#')?)).filter(|_| depth < 2);
    referred.into_iter().for_each(|referred| gather(referred, root, depth + 2, properties, forms));
    for key in COMBINATIONS.into_iter().filter(|_| depth < MAX_DEPTH) {
        for part in schema[key].as_array().into_iter().flatten() {
            let required = part["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let form = required.collect::<Vec<_>>().join(", ");
            if key != "allOf" && !form.is_empty() && !forms.contains(&form) {
                forms.push(form);
            }
            gather(part, root, depth + 1, properties, forms);
        }
    }
}
