//! A settings file of any common format, as a flat list of names and values.

use html5gum::{Token, Tokenizer};
use serde_json::Value;

const MAX_NAME_BYTES: usize = 160;

#[derive(Debug, PartialEq, Eq)]
pub struct Setting {
    /// With a dot between its levels. The items of a list share the list's.
    pub name: String,
    pub value: String,
}

#[derive(Debug, Default)]
pub struct Document {
    pub settings: Vec<Setting>,
    pub comments: Vec<String>,
    /// Those that are neither.
    pub other_lines: Vec<String>,
}

/// What does not parse in the format that its name suggests is read line by line.
pub fn read(file_name: &str, text: &str) -> Document {
    let name = file_name.to_lowercase();
    let is_named = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let mut parsed = None;
    if text.trim_start().starts_with('<') {
        return xml(text);
    } else if text.trim_start().starts_with('{') {
        parsed = serde_json::from_str(text).ok().map(|tree| of_tree(&tree, ""));
    }
    if parsed.is_none() && is_named(&["toml", "config", "tfvars"]) {
        parsed = toml::from_str(text).ok().map(|tree| of_tree(&tree, text));
    }
    if parsed.is_none() && is_named(&["yaml", "yml", "condarc", "mambarc", "config"]) {
        parsed = serde_saphyr::from_str(text).ok().filter(Value::is_object).map(|tree| of_tree(&tree, text));
    }
    parsed.unwrap_or_else(|| lines(text, is_named(&["yarnrc"])))
}

/// The comments are taken from `text`.
fn of_tree(tree: &Value, text: &str) -> Document {
    let comment =
        |line: &str| line.trim_start().strip_prefix('#').or_else(|| Some(line.split_once(" #")?.1)).map(String::from);
    let mut document = Document { comments: text.lines().filter_map(comment).collect(), ..Document::default() };
    flatten("", tree, &mut document.settings);
    document
}

fn flatten(name: &str, tree: &Value, settings: &mut Vec<Setting>) {
    match tree {
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|item| flatten(name, item, settings)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| flatten(&joined(name, key), field, settings)),
        Value::String(text) => settings.push(Setting { name: name.into(), value: text.trim().into() }),
        // These tell nothing, and a list can hold very many.
        Value::Number(number) if number.as_u64().is_some_and(|number| number < 100) => {}
        Value::Bool(_) | Value::Number(_) => settings.push(Setting { name: name.into(), value: tree.to_string() }),
    }
}

/// An HTML tokenizer will do, and builds no tree that could nest too deeply. Its names are in lower case.
fn xml(text: &str) -> Document {
    let mut document = Document::default();
    // The whole name of each open element.
    let mut levels: Vec<String> = Vec::new();
    let string = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    for token in Tokenizer::new(text).flatten() {
        let name = levels.last().cloned().unwrap_or_default();
        match token {
            Token::StartTag(tag) => {
                let element = joined(&name, &string(&tag.name));
                // The others say which schema the file follows.
                let own = tag.attributes.iter().filter(|(key, _)| !key.starts_with(b"xmlns") && !key.contains(&b':'));
                for (key, value) in own {
                    document.settings.push(Setting { name: joined(&element, &string(key)), value: string(value) });
                }
                if !tag.self_closing {
                    levels.push(element);
                }
            }
            Token::EndTag(_) => _ = levels.pop(),
            Token::String(content) if !string(&content).is_empty() => {
                document.settings.push(Setting { name, value: string(&content) });
            }
            Token::Comment(comment) => match string(&comment).strip_prefix("[CDATA[") {
                Some(data) => document.settings.push(Setting { name, value: data.trim_end_matches(']').into() }),
                None => document.comments.extend(string(&comment).lines().map(String::from)),
            },
            _ => {}
        }
    }
    document
}

/// As in `.env`, INI and properties files. In a `spaced` one, a space may stand between a name and its value.
fn lines(text: &str, spaced: bool) -> Document {
    let mut document = Document::default();
    let mut section = "";
    // The name of the setting whose quotes are still open.
    let mut unclosed: Option<(String, char)> = None;
    for written in text.lines().filter(|line| !line.trim().is_empty()) {
        let line = written.trim();
        // A quote may be open by mistake, so the line is also read by itself.
        if let Some((name, quote)) = unclosed.take() {
            document.settings.push(Setting { name: name.clone(), value: line.trim_end_matches(quote).into() });
            unclosed = Some((name, quote)).filter(|_| !line.contains(quote));
        } else if let Some((name, rest)) = line.split_once('=').filter(|_| !line.starts_with(['#', ';'])) {
            let is_open = |quote: &char| rest.trim_start().starts_with(*quote) && rest.matches(*quote).count() == 1;
            unclosed = ['"', '\''].into_iter().find(is_open).map(|quote| (joined("", name.trim()), quote));
        }
        if let Some(comment) = line.strip_prefix(['#', ';']) {
            document.comments.push(comment.into());
        } else if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.trim();
        } else if let Some((setting, comment)) = setting(line, spaced) {
            document.settings.push(Setting { name: joined(section, &setting.name), ..setting });
            document.comments.extend(comment.map(String::from));
        } else if let Some(last) = document.settings.last().filter(|_| written.starts_with([' ', '\t'])) {
            document.settings.push(Setting { name: last.name.clone(), value: line.into() });
        } else {
            document.other_lines.push(line.into());
        }
    }
    document
}

/// With what follows its value.
pub(super) fn setting(line: &str, spaced: bool) -> Option<(Setting, Option<&str>)> {
    let line = line.strip_prefix("export ").unwrap_or(line).trim();
    let separators = if spaced { &["=", ": ", " "][..] } else { &["=", ": "][..] };
    let is_name = |name: &str| !name.is_empty() && !name.contains([' ', '\t']) && !name.contains("://");
    let splits = separators.iter().filter_map(|separator| line.split_once(separator));
    let (name, rest) = splits.map(|(name, rest)| (name.trim(), rest.trim())).find(|(name, _)| is_name(name))?;
    // The padding of base64.
    if rest.chars().all(|c| c == '=') && name.len() > 16 && name.contains(char::is_lowercase) {
        return None;
    }
    let quoted = ['"', '\'', '`'].into_iter().find_map(|quote| {
        let inner = rest.strip_prefix(quote)?;
        let end = inner.match_indices(quote).map(|(at, _)| at).find(|&at| !inner[..at].ends_with('\\'));
        Some(end.map_or((inner, ""), |end| (&inner[..end], &inner[end + 1..])))
    });
    let (value, after) = quoted.or(rest.split_once(" #")).unwrap_or((rest, ""));
    let setting = Setting { name: name.trim_matches(['"', '\'']).into(), value: value.trim().into() };
    Some((setting, Some(after.trim_start_matches([' ', '#'])).filter(|after| !after.is_empty())))
}

/// Only its end is kept if it is long, as each setting beneath it gets a copy.
fn joined(outer: &str, name: &str) -> String {
    let end = |text: &str| text[text.ceil_char_boundary(text.len().saturating_sub(MAX_NAME_BYTES))..].to_owned();
    if outer.is_empty() { end(name) } else { end(&format!("{}.{name}", end(outer))) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_gives_the_same_settings() {
        for (file_name, text) in [
            ("a.json", r#"{"db": {"login": "a b", "hosts": ["x", "z"]}}"#),
            ("a.toml", "[db]\r\nlogin = 'a b' # why\r\nhosts = ['x', 'z']"),
            ("a.YML", "db:\n  login: |\n    a b\n  hosts:\n  - x\n  - z\n"),
            ("a.xml", "\n<db login='a b'><hosts>x</hosts> <hosts>z</hosts></db>"),
            ("a.conf", "[db]\r\n  export login = \"a b\" # why\r\n\r\nhosts: x\r\n   z"),
        ] {
            let settings = read(file_name, text).settings;
            let mut flat: Vec<_> = settings.iter().map(|it| format!("{}={}", it.name, it.value)).collect();
            flat.sort();
            assert_eq!(flat, ["db.hosts=x", "db.hosts=z", "db.login=a b"], "{file_name}");
        }
    }

    #[test]
    fn no_nesting_is_too_deep() {
        for (file_name, opening) in [("a.xml", "<a>"), ("a.json", "{\"a\":"), ("a.yml", "["), ("a.toml", "a={")] {
            let document = read(file_name, &(opening.repeat(20_000) + "x"));
            assert_eq!(document.settings.len() + document.other_lines.len(), 1, "{file_name}");
        }
    }
}
