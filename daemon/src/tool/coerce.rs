//! Takes an argument that a model wrote in the wrong JSON type, where its schema leaves no doubt what it meant.

use serde_json::Value;

/// What cannot be converted stays, for the tool to refuse.
pub fn to_schema(value: &mut Value, schema: &Value) {
    convert(value, schema, schema);
}

fn convert(value: &mut Value, schema: &Value, root: &Value) {
    let Some(choices) = choices(schema, root) else { return };
    let fitting = |value: &Value| choices.iter().find(|(name, _)| is_of_type(value, name)).map(|(_, schema)| *schema);
    if fitting(value).is_none()
        && let Some(converted) = readings(value).into_iter().find(|reading| fitting(reading).is_some())
    {
        *value = converted;
    }
    let Some(schema) = fitting(value) else { return };
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| convert(item, &schema["items"], root)),
        Value::Object(members) => {
            members.retain(|name, member| !is_left_out(member, name, schema, root));
            members.iter_mut().for_each(|(name, member)| convert(member, &schema["properties"][name], root));
        }
        _ => {}
    }
}

/// The types that a schema takes, each with its part of the schema. `None` if it may take any.
fn choices<'a>(schema: &'a Value, root: &'a Value) -> Option<Vec<(&'a str, &'a Value)>> {
    // One step each, as a server's references may lead in a circle.
    let resolved = |schema: &'a Value| match schema["$ref"].as_str() {
        Some(reference) => root.pointer(reference.strip_prefix('#')?),
        None => Some(schema),
    };
    let schema = resolved(schema)?;
    types(schema).or_else(|| {
        let branches = schema["anyOf"].as_array().or(schema["oneOf"].as_array())?;
        Some(branches.iter().map(|branch| types(resolved(branch)?)).collect::<Option<Vec<_>>>()?.concat())
    })
}

fn types(schema: &Value) -> Option<Vec<(&str, &Value)>> {
    match &schema["type"] {
        Value::String(name) => Some(vec![(name, schema)]),
        Value::Array(names) => names.iter().map(|name| Some((name.as_str()?, schema))).collect(),
        _ => None,
    }
}

fn is_of_type(value: &Value, name: &str) -> bool {
    match name {
        "string" => value.is_string(),
        "integer" => value.is_i64() || value.is_u64(),
        "number" => value.is_number(),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => value.is_null(),
    }
}

/// What else a value may have been meant as, the likeliest first.
fn readings(value: &Value) -> Vec<Value> {
    match value {
        Value::String(text) => {
            let text = text.trim();
            // A list as Python prints it.
            let requoted = Some(text).filter(|text| !text.contains(['"', '\\'])).map(|text| text.replace('\'', "\""));
            let word = ["true", "false"].into_iter().find(|word| text.eq_ignore_ascii_case(word));
            let spellings = [Some(text), requoted.as_deref(), word].into_iter().flatten();
            let mut readings: Vec<Value> = spellings.filter_map(|json| serde_json::from_str(json).ok()).collect();
            readings.extend(readings.first().and_then(whole_number));
            // With a space or a comma it may be one item or several.
            if !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || ",[]{}\"'".contains(c)) {
                readings.push(vec![text].into());
            }
            readings
        }
        // The digits of a fraction are lost: 1.10 would become 1.1.
        Value::Number(number) if number.is_f64() => whole_number(value).into_iter().collect(),
        Value::Number(number) => vec![number.to_string().into()],
        _ => Vec::new(),
    }
}

fn whole_number(value: &Value) -> Option<Value> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < 1e15)?;
    Some((number as i64).into())
}

/// Whether it is a model's way of giving no value to an optional argument that takes no text.
fn is_left_out(value: &Value, name: &str, object: &Value, root: &Value) -> bool {
    let takes_no_text =
        || choices(&object["properties"][name], root).is_some_and(|it| it.iter().all(|it| it.0 != "string"));
    let is_required = || object["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    value.as_str().is_some_and(|text| ["", "null", "None"].contains(&text.trim())) && takes_no_text() && !is_required()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn taken(schema: &Value, value: &Value) -> Value {
        let mut arguments = json!({ "x": value });
        let defined = json!({ "count": { "type": "integer" }, "circle": { "$ref": "#/$defs/circle" } });
        to_schema(&mut arguments, &json!({ "type": "object", "properties": { "x": schema }, "$defs": defined }));
        arguments["x"].take()
    }

    #[test]
    fn a_value_is_converted_only_where_there_is_no_doubt() {
        let of = |name: &str| json!({ "type": name });
        let strings = json!({ "type": "array", "items": of("string") });
        let nested = json!({ "type": "object", "properties": { "n": of("integer") } });
        for (schema, written, meant) in [
            (of("integer"), json!(" 2 "), json!(2)),
            (of("integer"), json!(2.0), json!(2)),
            (of("integer"), json!("2.0"), json!(2)),
            (of("integer"), json!(""), Value::Null),
            (of("number"), json!("2.5"), json!(2.5)),
            (of("boolean"), json!("True"), json!(true)),
            (of("string"), json!(12), json!("12")),
            (strings.clone(), json!(r#"["-n", 5]"#), json!(["-n", "5"])),
            (strings.clone(), json!("['a b', 'c']"), json!(["a b", "c"])),
            (strings.clone(), json!("~/.bashrc"), json!(["~/.bashrc"])),
            (nested, json!(r#"{"n": "1"}"#), json!({ "n": 1 })),
            (json!({ "anyOf": [of("integer"), of("null")] }), json!("3"), json!(3)),
            (json!({ "$ref": "#/$defs/count" }), json!("3"), json!(3)),
        ] {
            assert_eq!(taken(&schema, &written), meant, "{written}");
        }
        for (schema, written) in [
            (of("integer"), json!("two")),
            (of("integer"), json!("2.5")),
            (of("string"), json!("[]")),
            (of("string"), json!("")),
            (of("string"), json!(1.10)),
            (strings.clone(), json!("-l -a")),
            (strings, json!("[a")),
            (json!({ "type": ["integer", "string"] }), json!("007")),
            (json!({ "anyOf": [of("integer"), { "$ref": "#/$defs/circle" }] }), json!("3")),
            (json!({}), json!("3")),
        ] {
            assert_eq!(taken(&schema, &written), written);
        }
    }
}
