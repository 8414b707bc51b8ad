//! A call written as in Python, such as `run_shell(command='ls')`. Only literals are read.

use std::str::Chars;

use serde_json::Value;

/// The arguments as a JSON object, and what follows them. `text` begins after the opening parenthesis.
pub fn arguments(text: &str) -> Option<(Value, &str)> {
    let mut json = String::from("{");
    let mut chars = text.chars();
    loop {
        let rest = chars.as_str();
        match chars.next()? {
            ')' => {
                let members = json.trim_end().trim_end_matches(',');
                return Some((serde_json::from_str(&format!("{members}}}")).ok()?, chars.as_str()));
            }
            quote @ ('\'' | '"') => json += &Value::from(string(quote, &mut chars)?).to_string(),
            '=' => json.push(':'),
            first if first.is_ascii_alphabetic() => {
                let length = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?;
                let (word, after) = rest.split_at(length);
                match word {
                    "True" | "False" | "true" | "false" => json += &word.to_lowercase(),
                    "None" => json += "null",
                    _ if after.trim_start().starts_with('=') => json += &format!("\"{word}\""),
                    _ => return None,
                }
                chars = after.chars();
            }
            other => json.push(other),
        }
    }
}

fn string(quote: char, chars: &mut Chars) -> Option<String> {
    let mut text = String::new();
    loop {
        match chars.next()? {
            c if c == quote => return Some(text),
            '\\' => match chars.next()? {
                'n' => text.push('\n'),
                't' => text.push('\t'),
                'r' => text.push('\r'),
                c @ ('\\' | '\'' | '"') => text.push(c),
                // These mean something in Python, and a guess would write the wrong text.
                '0'..='7' | 'a' | 'b' | 'f' | 'v' | 'x' | 'u' | 'U' | 'N' | '\n' => return None,
                other => text.extend(['\\', other]),
            },
            c => text.push(c),
        }
    }
}
