//! Changing `config.toml`, and leaving the rest of the file as the user wrote it.

use std::sync::{Mutex, PoisonError};

use ash_shared::{home::Home, private};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value, value as item};

use super::{
    ConfigError, McpServer, file,
    user_file::{Reader, Sensitivity, UserFile},
};
use crate::domain::Effect;

pub struct ProviderEdit {
    pub name: String,
    pub model: String,
    /// Keys of `[providers.NAME]`. `None` removes one.
    pub keys: Vec<(&'static str, Option<String>)>,
}

pub fn choose_provider(home: &Home, edit: &ProviderEdit) -> Result<(), ConfigError> {
    rewrite(home, |root| {
        set(root, "model", &format!("{}/{}", edit.name, edit.model));
        if !edit.keys.is_empty() {
            let provider = child(root, "providers").and_then(|all| child(all, &edit.name));
            let provider = provider.ok_or("each provider must be a table")?;
            for (key, value) in &edit.keys {
                match value {
                    Some(value) => set(provider, key, value),
                    None => drop(provider.remove(key)),
                }
            }
        }
        Ok(())
    })
}

pub fn add_mcp_server(home: &Home, name: &str, server: &McpServer) -> Result<(), ConfigError> {
    rewrite(home, |root| {
        let table = child(root, "mcp").and_then(|all| child(all, name));
        let table = table.ok_or("each MCP server must be a table")?;
        let list = |words: &[String]| item(words.iter().collect::<toml_edit::Array>());
        let filled = |words: &[String]| (!words.is_empty()).then(|| list(words));
        let keys: [(_, Option<Item>); 8] = [
            ("command", filled(&server.command)),
            ("url", server.url.as_ref().map(|url| item(url.as_str()))),
            ("bearer_env", server.bearer_env.as_ref().map(item)),
            ("effects", server.effects.as_ref().map(|effects| list(&Effect::names(effects)))),
            ("env", filled(&server.env)),
            ("read", filled(&server.read)),
            ("cwd", server.cwd.as_ref().map(item)),
            ("sandbox", (!server.sandbox).then(|| item(false))),
        ];
        for (key, value) in keys {
            value.and_then(|value| table.insert(key, value));
        }
        Ok(())
    })
}

/// Whether there was one. It need not be valid, so a broken table can be removed.
pub fn remove_mcp_server(home: &Home, name: &str) -> Result<bool, ConfigError> {
    let mut found = false;
    rewrite(home, |root| {
        let removed = root.get_mut("mcp").and_then(Item::as_table_like_mut).and_then(|all| all.remove(name));
        found = removed.is_some();
        Ok(())
    })?;
    Ok(found)
}

/// Writes nothing unless the result is a valid file.
fn rewrite(home: &Home, change: impl FnOnce(&mut Table) -> Result<(), &'static str>) -> Result<(), ConfigError> {
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock().unwrap_or_else(PoisonError::into_inner);
    let path = home.config();
    let old = Reader::new(home).read("config.toml", Sensitivity::Private)?;
    let old = old.unwrap_or_else(|| UserFile { path: path.clone(), text: String::new() });
    let invalid = |problem: &str| ConfigError::Syntax { place: old.place_of(0), problem: problem.into() };
    let mut document: DocumentMut = old.text.parse().map_err(|error: toml_edit::TomlError| invalid(error.message()))?;
    // In a file of comments alone, they would otherwise end up below what is added.
    let heading = if document.is_empty() { std::mem::take(&mut document).to_string() } else { String::new() };

    change(document.as_table_mut()).map_err(invalid)?;
    let separator = if heading.is_empty() || heading.ends_with('\n') { "" } else { "\n" };
    let new = UserFile { path: path.clone(), text: format!("{heading}{separator}{document}") };
    if new.text == old.text {
        return Ok(());
    }
    file::parse(&new)?;
    let crlf = std::fs::read(&path).is_ok_and(|bytes| bytes.windows(2).any(|pair| pair == b"\r\n"));
    let text = if crlf { new.text.replace('\n', "\r\n") } else { new.text };
    private::replace(&path, text.as_bytes()).map_err(|source| ConfigError::Unwritable { path, source })
}

fn child<'a>(parent: &'a mut dyn TableLike, name: &str) -> Option<&'a mut dyn TableLike> {
    if !parent.contains_key(name) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(name, Item::Table(table));
    }
    parent.get_mut(name)?.as_table_like_mut()
}

/// Keeps the comments above and after the old value.
fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    let mut new = Value::from(text);
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => drop(table.insert(key, Item::Value(new))),
    }
}
