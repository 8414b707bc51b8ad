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
    let (mut schema, mut found) = (original.as_object().cloned().unwrap_or_default(), Found::default());
    gather(original, original, 0, true, &mut found);
    if found.forms.len() > 1 {
        description += &format!(" Give one of these sets of arguments: {}.", found.forms.join("; "));
    }
    schema.retain(|key, _| !COMBINATIONS.contains(&&**key) && !OTHERS.contains(&&**key) && key != "$ref");
    schema.extend([("type".into(), "object".into()), ("properties".into(), found.properties.into())]);
    schema.extend((!found.required.is_empty()).then(|| ("required".into(), found.required.into())));
    let mut schema = Value::from(schema);
    // A reference may lead into what was taken out.
    for key in COMBINATIONS {
        let pointer = format!("\"$ref\":\"#/{key}/");
        if schema.to_string().contains(&pointer) && (schema["$defs"].is_object() || schema["$defs"].is_null()) {
            schema["$defs"][key] = json!({ key: original[key] });
            let moved = schema.to_string().replace(&pointer, &format!("\"$ref\":\"#/$defs/{key}/{key}/"));
            schema = serde_json::from_str(&moved).unwrap_or(schema);
        }
    }
    ToolSpec { name, description, schema: Json::Parsed(schema.into()) }
}

#[derive(Default)]
struct Found {
    properties: Map<String, Value>,
    required: Vec<Value>,
    /// What each alternative requires.
    forms: Vec<String>,
}

/// From a schema and all that it combines. `always_holds` is whether it is no mere alternative.
fn gather(schema: &Value, root: &Value, depth: usize, always_holds: bool, found: &mut Found) {
    for name in schema["required"].as_array().into_iter().flatten().filter(|_| always_holds) {
        found.required.extend((!found.required.contains(name)).then(|| name.clone()));
    }
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        match found.properties.entry(name).or_insert_with(|| property.clone()) {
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
    referred.into_iter().for_each(|referred| gather(referred, root, depth + 2, always_holds, found));
    for key in COMBINATIONS.into_iter().filter(|_| depth < MAX_DEPTH) {
        for part in schema[key].as_array().into_iter().flatten() {
            let required = part["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let form = required.collect::<Vec<_>>().join(", ");
            if key != "allOf" && !form.is_empty() && !found.forms.contains(&form) {
                found.forms.push(form);
            }
            gather(part, root, depth + 1, always_holds && key == "allOf", found);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_required_stays_so_and_no_reference_is_left_dangling() {
        let original = json!({
            "allOf": [{"$ref": "#/$defs/base"}],
            "anyOf": [{"properties": {"id": {"type": "integer"}}}, {"properties": {"to": {"$ref": "#/anyOf/0/properties/id"}}}],
            "$defs": {"base": {"properties": {"name": {"type": "string"}}, "required": ["name"]}},
        });
        let spec = ToolSpec { name: "t".into(), description: String::new(), schema: Json::Flag(true) };
        let schema = json!(portable(spec, &original).schema);
        assert!(COMBINATIONS.iter().all(|key| schema[key].is_null()));
        let validator = jsonschema::validator_for(&schema).unwrap();
        let valid = [json!({"name": "a", "to": 1}), json!({"name": "a", "to": "b"}), json!({"to": 1})]
            .map(|it| validator.is_valid(&it));
        assert_eq!(valid, [true, false, false]);
    }
}
