//! Output that the cap has cut is kept in the scratch folder, for the model to page through.

use std::{fs, path::PathBuf};

use crate::view::Scratch;

/// For one turn, so that a model cannot fill the disk this way.
const MAX_BYTES: usize = 64 << 20;
/// Pages are made of lines, so a longer one is folded.
const MAX_LINE_BYTES: usize = 2000;

#[derive(Default)]
pub struct KeptOutput {
    bytes: usize,
    files: Vec<PathBuf>,
}

impl KeptOutput {
    /// `text` is masked already. Returns the note for the model.
    pub fn keep(&mut self, scratch: &Scratch, text: &str) -> String {
        self.bytes += text.len();
        if self.bytes > MAX_BYTES {
            return "[The rest is not kept, as this turn has kept too much already]".into();
        }
        let folded = fold(text);
        match scratch.keep("output", &folded).inspect(|path| self.files.push(path.clone())) {
            Ok(path) => format!(
                "[ash_read_project_file pages through its {} lines in {}]",
                folded.lines().count(),
                path.display()
            ),
            Err(error) => format!("[The rest could not be kept: {error}]"),
        }
    }

    /// For a turn that is not saved.
    pub fn remove(&mut self) {
        self.files.drain(..).for_each(|file| _ = fs::remove_file(file));
    }
}

fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    for mut line in text.split_inclusive('\n') {
        while line.len() > MAX_LINE_BYTES {
            let room = &line[..line.floor_char_boundary(MAX_LINE_BYTES)];
            let (head, rest) = line.split_at(room.rfind([' ', ',']).map_or(room.len(), |at| at + 1));
            folded.extend([head, "\n"]);
            line = rest;
        }
        folded += line;
    }
    folded
}
