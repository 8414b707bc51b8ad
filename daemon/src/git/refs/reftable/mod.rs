//! Refs in the reftable format: a stack of tables, of which the later ones win.

mod table;

use std::collections::BTreeMap;

pub use table::Table;

use super::{log::common_start, values::Refs};
use crate::git::names::is_null;

pub const LIST: &str = "reftable/tables.list";

type Files = BTreeMap<String, Vec<u8>>;

pub fn listed(files: &Files) -> Vec<String> {
    let list = String::from_utf8_lossy(files.get(LIST).map_or(&[], Vec::as_slice));
    list.lines().map(|name| format!("reftable/{name}")).collect()
}

pub fn is_whole(files: &Files) -> bool {
    listed(files).iter().all(|name| files.get(name).is_some_and(|bytes| !bytes.is_empty()))
}

/// The whole stack as one table.
fn joined(files: &Files) -> Option<Table> {
    let mut all = Table::default();
    for name in listed(files) {
        let table = Table::parse(files.get(&name)?)?;
        all.hash_bytes = table.hash_bytes;
        all.last_update = all.last_update.max(table.last_update);
        all.refs.extend(table.refs);
        all.logs.extend(table.logs);
    }
    Some(all)
}

impl Table {
    pub fn to_refs(&self) -> Refs {
        let mut refs = Refs::default();
        for (name, value) in &self.refs {
            refs.set_value(name, value.as_deref());
        }
        let entries = self.logs.iter().filter_map(|((name, _), entry)| Some((name, entry.as_ref()?)));
        // An entry with no values only says that the log exists.
        for (name, entry) in entries.filter(|(_, entry)| !(is_null(&entry.old) && is_null(&entry.new))) {
            refs.logs.entry(name.clone()).or_default().push(entry.clone());
        }
        refs
    }
}

pub fn read(files: &Files) -> Option<Refs> {
    joined(files).map(|table| table.to_refs())
}

/// One more table, and the list with that on top.
pub fn edits(files: &Files, wanted: &Refs) -> Option<Vec<(String, Option<Vec<u8>>)>> {
    let stack = joined(files)?;
    let now = stack.to_refs();
    if now == *wanted {
        return Some(Vec::new());
    }
    let first_update = stack.last_update.checked_add(1)?;
    let mut table = Table { hash_bytes: stack.hash_bytes, first_update, last_update: first_update, ..Table::default() };
    for name in now.other_values(wanted) {
        table.refs.insert(name.into(), wanted.value(name).map(String::from));
    }
    for name in now.other_logs(wanted) {
        let kept = common_start(now.log(name), wanted.log(name));
        let mut to_keep = now.log(name)[..kept].iter().peekable();
        for (key, entry) in stack.logs.range((name.to_owned(), 0)..=(name.to_owned(), u64::MAX)) {
            if entry.is_some() && to_keep.next_if(|kept| Some(*kept) == entry.as_ref()).is_none() {
                table.logs.insert(key.clone(), None);
            }
        }
        for (entry, update) in wanted.log(name)[kept..].iter().zip(first_update..) {
            table.logs.insert((name.into(), update), Some(entry.clone()));
            table.last_update = table.last_update.max(update);
        }
    }
    let bytes = table.to_bytes()?;
    let name = format!("0x{first_update:012x}-0x{:012x}-{}.ref", table.last_update, &ash_shared::sha256(&bytes)[..8]);
    let list = [files.get(LIST)?, name.as_bytes(), b"\n"].concat();
    Some(vec![(format!("reftable/{name}"), Some(bytes)), (LIST.into(), Some(list))])
}
