//! What the user is told of writes to `/tmp` and to toolchains. Most are a tool's own litter, and go unsaid.

use std::path::PathBuf;

use super::Names;
use crate::{files, view::Snapshot};

#[derive(Default)]
pub struct Dropped {
    in_tmp: Vec<PathBuf>,
    /// Those of them that the model's answer speaks of.
    spoken_of: Vec<PathBuf>,
    in_toolchains: Vec<PathBuf>,
}

impl Dropped {
    pub fn of(snapshot: &Snapshot, answer: &str) -> Self {
        let in_tmp = snapshot.left_in_tmp();
        let mut words = answer.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase);
        let speaks_of_tmp = words.any(|word| ["tmp", "temp", "temporary"].contains(&&*word));
        let is_spoken_of = |path: &&PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            speaks_of_tmp || (name.contains('.') && answer.contains(&*name))
        };
        let spoken_of = in_tmp.iter().filter(is_spoken_of).cloned().collect();
        let names = snapshot.record().rules.as_ref().map(Names::for_rules);
        let changed = snapshot.changed_in_toolchains();
        let in_toolchains = names.iter().flat_map(|names| changed.iter().map(|path| names.short(path))).collect();
        Self { in_tmp, spoken_of, in_toolchains }
    }

    /// Beside a deletion, any file may be the copy that the model took for safe.
    pub fn remarks(&self, deletes: bool) -> Vec<String> {
        let lists = [
            ("Not kept, as it is in the shell's own /tmp", if deletes { &self.in_tmp } else { &self.spoken_of }),
            ("Not kept (to keep it, tell the model to open that path)", &self.in_toolchains),
        ];
        let lists = lists.into_iter().filter(|(_, paths)| !paths.is_empty());
        lists.map(|(what, paths)| format!("{what}: {}", files::names(paths))).collect()
    }
}
