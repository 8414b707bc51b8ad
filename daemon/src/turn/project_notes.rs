//! When the project's notes go with a result, and how much of them: with the first, unless the model has them already,
//! and again if they have been summarised away.

use tokio::task::block_in_place;

use super::run::Run;
use crate::{
    context::{Room, Window},
    domain::counted,
    policy::Scope,
    provider,
    tool::NotesFile,
    untrusted::{Gate, Origin},
};

/// So much is not worth a question to the server about its window.
const FEW_BYTES: usize = 4 << 10;
const FOR_AN_UNKNOWN_WINDOW: usize = 32 << 10;
/// Less of a file would be little but its heading.
const MIN_BYTES_PER_FILE: usize = 512;

#[derive(Default)]
pub struct ProjectNotes {
    /// Once they have been looked for.
    files: Option<Vec<NotesFile>>,
    notes: Notes,
    /// What the model was sent for the reply whose calls are being made. It is dropped at their first result.
    sent: Option<(Window, Room)>,
}

/// As the model is sent them.
#[derive(Default)]
struct Notes {
    text: String,
    max_bytes: usize,
    names: Vec<String>,
    /// What the user should know of what is left out.
    cuts: Vec<String>,
}

impl ProjectNotes {
    pub fn follow(&mut self, sent: Option<(Window, Room)>) {
        self.sent = sent;
    }

    /// What to add to a result, if anything. What the user should know is added to `notices`.
    pub async fn due(
        &mut self,
        run: &Run,
        scope: &Scope<'_>,
        gate: &mut Gate,
        notices: &mut Vec<String>,
    ) -> Option<&str> {
        let (window, room) = self.sent.take()?;
        let files = self.files.get_or_insert_with(|| block_in_place(|| NotesFile::all(scope, notices)));
        if files.is_empty() || window.has_project_notes(&self.notes.text) {
            return None;
        }
        let max_bytes = bound(run, room, files.iter().map(NotesFile::size).sum()).await;
        if max_bytes != self.notes.max_bytes {
            self.notes = block_in_place(|| Notes::of(files, max_bytes, gate));
        }
        if window.has_project_notes(&self.notes.text) {
            return None;
        }
        notices.append(&mut self.notes.cuts);
        log!(info, "run.project_notes", files = self.names());
        Some(&self.notes.text)
    }

    /// Of the files that are sent.
    pub fn names(&self) -> String {
        self.notes.names.join(", ")
    }
}

impl Notes {
    fn of(files: &[NotesFile], max_bytes: usize, gate: &mut Gate) -> Self {
        let mut notes = Self { max_bytes, ..Self::default() };
        // The root's, and then the nearest.
        let excess = files.len().saturating_sub(max_bytes / MIN_BYTES_PER_FILE);
        let mut files = Vec::from_iter(files);
        if excess > 0 {
            let first = &files[1].name;
            notes.cuts.push(format!("there is no room for {} of notes, from {first} down", counted(excess, "file")));
            files.drain(1..=excess);
        }
        let share = share(files.iter().map(|file| file.size()).collect(), max_bytes);
        for file in files {
            let name = &file.name;
            let rest = |_: &str| format!("[ash_read_project_file shows the rest of {name}]");
            let (text, is_cut) = gate.admit_outcome(Origin::File(name), &file.outcome(share), rest);
            if is_cut {
                notes.cuts.push(format!("{name} is long, so only its start and end are sent"));
            }
            if !notes.text.is_empty() {
                notes.text += "\n\n";
            }
            notes.text += &text;
            notes.names.push(name.clone());
        }
        notes
    }
}

/// The most that one file may take. The short ones are sent whole, and the others share the rest equally.
fn share(mut sizes: Vec<usize>, mut bytes: usize) -> usize {
    sizes.sort_unstable();
    for (at, &size) in sizes.iter().enumerate() {
        let waiting = sizes.len() - at;
        if waiting == 1 || size > bytes / waiting {
            return bytes / waiting;
        }
        bytes -= size;
    }
    bytes
}

/// For all the files together, which have `wanted` bytes.
async fn bound(run: &Run, room: Room, wanted: usize) -> usize {
    if room.in_all < u64::MAX {
        return room.bytes_for_notes();
    }
    if wanted <= FEW_BYTES {
        return FOR_AN_UNKNOWN_WINDOW;
    }
    let window = tokio::select! {
        facts = Box::pin(provider::facts(&run.services.http, &run.settings, run.target())) => facts.context_window,
        () = run.events.abandoned() => None,
    };
    window.map_or(FOR_AN_UNKNOWN_WINDOW, |window| Room { in_all: window / 4 * 3, ..room }.bytes_for_notes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_files_leave_their_room_to_long_ones() {
        for (sizes, most) in [(vec![5], 100), (vec![500, 10], 90), (vec![10, 70, 500], 45), (vec![40, 60], 60)] {
            assert_eq!(share(sizes.clone(), 100), most, "{sizes:?}");
        }
    }
}
