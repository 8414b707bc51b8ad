//! The one way in which a set is applied or undone, whether a turn asks for it or a command.

use jiff::Timestamp;

use super::{
    ChangeError, Direction, Selection, Set, Sets,
    apply::{self, Checked, Journal},
    divide::divide,
    selection::Selected,
    sets::contents_of,
};
use crate::{
    config::ChangeLimits,
    domain::size,
    files::{
        names,
        progress::{Progress, with_progress},
    },
    store::{AuditEntry, Commit, Durability, Record, Store},
    view::WarmStore,
};

/// From this much on, the user is told how to get the room back.
const LARGE_BYTES: u64 = 100 << 20;

pub struct Order {
    pub id: String,
    pub direction: Direction,
    pub selection: Selection,
    /// Whether the user has read the review and typed `yes`. Nothing else applies a sensitive change.
    pub is_reviewed: bool,
    pub limits: ChangeLimits,
}

/// The order's row in the audit log.
pub struct Audit {
    pub entry: AuditEntry,
    /// Among the calls of its run.
    pub position: u32,
    pub tainted: bool,
}

pub struct Done {
    /// The set that was carried out. For a part, that is a new one.
    pub set: Set,
    /// What is left of the whole, after a part.
    pub rest: Option<Set>,
    /// What the user should know, beginning with what was done.
    pub notices: Vec<String>,
}

impl Order {
    /// What cannot be put on record is not done. It must be awaited to its end.
    pub async fn carry_out<F: Future<Output = ()>>(
        self,
        sets: Sets,
        store: &Store,
        Audit { entry, position, tainted }: Audit,
        tell: impl Fn(String) -> F,
    ) -> Result<Done, ChangeError> {
        let (run, direction) = (entry.run.clone(), self.direction);
        let commit = |record| Commit { run: run.clone(), time: Timestamp::now(), tainted, records: vec![record] };
        if let Err(source) = store.append_first(commit(Record::Decision { position, entry, runs: true })).await {
            return Err(ChangeError::Unaudited { id: self.id, direction, source });
        }
        let done = with_progress(move |progress| self.on_files(&sets, progress), tell).await;
        let detail = done.as_ref().map_or_else(|error| error.outcome().into(), |_| direction.status().to_string());
        // The store goes on trying, and the files are as they are either way.
        let _ = store.append(commit(Record::Outcome { position, detail }), Durability::Written).await;
        done
    }

    fn on_files(&self, sets: &Sets, progress: &Progress) -> Result<Done, ChangeError> {
        let direction = self.direction;
        let (lock, whole) = sets.take(&self.id, direction.status())?;
        if whole.is_lent() {
            return Err(ChangeError::Lent(whole.id));
        }
        let all = contents_of(&whole)?;
        let Selected { mut contents, slots, taken_along, .. } = self.selection.of(&whole, &all, direction, progress)?;
        if direction == Direction::Apply
            && !self.is_reviewed
            && contents.entries.iter().any(|entry| entry.is_sensitive())
        {
            return Err(ChangeError::Sensitive(whole.id));
        }
        let mut examined =
            apply::examine(&whole, &contents, direction, progress).verdict(&whole, &contents, direction, progress)?;
        let mut set = whole.clone();
        if let Some(slots) = &slots {
            set = divide(&whole, &all, slots)?;
            contents = contents_of(&set)?;
            examined =
                apply::examine(&set, &contents, direction, progress).verdict(&set, &contents, direction, progress)?;
        }
        let set = apply::carry_out(&set, &contents, &examined, direction, self.limits.max_bytes, progress)?;
        drop(lock);
        if direction == Direction::Apply && slots.is_none() {
            let ids = [std::slice::from_ref(&set.id), &set.includes].concat();
            WarmStore::of(sets.home(), &set.conversation).set_applied(&ids);
        } else if direction == Direction::Undo {
            WarmStore::of(sets.home(), &set.conversation).set_undone();
        }

        let mut notices = self.notices(&set, &examined.checked);
        if direction == Direction::Apply
            && let Some(check) = &set.check
        {
            if !check.has_passed() {
                notices.push("Its check has not passed".into());
            } else if set.is_divided {
                notices.push("The check passed on the whole. It has not run on this part alone".into());
            }
        }
        if !taken_along.is_empty() {
            notices.push(format!("These had to go with it: {}", names(&taken_along)));
        }
        let rest = if slots.is_some() { Some(Set::read(&whole.folder)?) } else { None };
        if let Some(rest) = &rest {
            notices.push(format!("The rest is still {}, as set {}: {}", rest.status, rest.id, rest.summary));
        }
        notices.extend(sets.make_room(self.limits));
        Ok(Done { set, rest, notices })
    }

    fn notices(&self, set: &Set, checked: &Checked) -> Vec<String> {
        let mut notices = vec![match (self.direction, set.held_bytes) {
            (Direction::Apply, Some(_)) => format!("Applied. To take it back: ash undo {}", set.id),
            (Direction::Apply, None) => "Applied. It is too big to undo (changes.max_bytes)".into(),
            (Direction::Undo, Some(_)) => format!("Undone. To apply it again: ash changes apply {}", set.id),
            (Direction::Undo, None) => "Undone".into(),
        }];
        if let Some(bytes) = set.held_bytes.filter(|&bytes| bytes >= LARGE_BYTES) {
            notices.push(format!("{} is kept for that. To free it now: ash changes purge", size(bytes)));
        }
        if !checked.merged.is_empty() {
            notices
                .push(format!("Merged with your own edits, which are kept: {}", names(&set.relative(&checked.merged))));
        }
        if !checked.needless.is_empty() {
            let paths = names(&set.relative(&checked.needless));
            notices.push(format!("Left as you have them, as there was nothing to do: {paths}"));
        }
        if Journal::is_open_in(&set.folder) {
            notices.push(
                "its files could not all be dated, or its working copies removed. To try again: ash doctor".into(),
            );
        }
        notices
    }
}
