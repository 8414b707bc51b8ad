//! Makes the stand-ins of a view's secrets, and follows what its calls do with them.

use std::{
    fs::{self, File, Metadata},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};

use super::{Overlay, marks, tops::TMP};
use crate::{
    domain::change_time,
    exec::in_view::{Replacement, StandIn, Trace},
    files::{content, progress::Progress, time::TICK, tree},
    git::objects::blob_hash,
    mask::stand_in::{self, Written},
    paths::secrets::is_in_a_package,
    view::{
        by_product,
        filler::{Filler, KnownStandIn, Sight},
    },
};

/// For one view. The other secrets stay closed.
const MAX_FILES: usize = 2000;
const MAX_BYTES: u64 = 64 << 20;

impl Overlay {
    /// `None` if the file cannot be read, or there have been too many.
    pub(super) fn make_stand_in(&mut self, real: &Path, status: &Metadata) -> Option<StandIn> {
        if self.record.stand_ins.len() >= MAX_FILES || self.turn.stand_in_bytes > MAX_BYTES {
            return None;
        }
        let is_large = status.len() > stand_in::MAX_BYTES;
        let text =
            if is_large { content::open(real).ok().map(|_| Vec::new()) } else { content::read(real, status.len()) }?;
        let numbers = &mut self.turn.stand_in_numbers;
        let next = numbers.len() as u32 + 1;
        let number =
            *numbers.entry(if is_large { next.to_string() } else { ash_shared::sha256(&text) }).or_insert(next);
        let Written { bytes, mut telltales, short_values } = match is_large {
            true => stand_in::start_of_a_large_one(number),
            false => stand_in::write(&real.file_name()?.to_string_lossy(), &text, number),
        };
        let is_exact = !is_large && bytes == text;
        // The lines of base64 cut its filler at any place.
        let start = bytes.len().min(48) / 3 * 3;
        if start >= 9 && bytes.get(..start) != text.get(..start) {
            telltales.push(STANDARD_NO_PAD.encode(&bytes[..start]));
        }
        self.turn.stand_in_bytes += bytes.len() as u64;
        let file = self.work_folder().join(format!("stand-in-{}", self.record.stand_ins.len()));
        write(&file, &bytes, status.len()).ok()?;
        let stand_in = StandIn {
            digest: content::digest(&file, &Progress::default()).ok()?,
            blobs: [20, 32].into_iter().filter(|_| !is_large).filter_map(|bytes| blob_hash(&file, bytes)).collect(),
            content: file,
            is_exact,
            number,
            as_of: change_time(status),
        };
        let modified = status.modified().ok()?;
        let known = KnownStandIn { real: real.into(), modified, stand_in: stand_in.clone(), telltales, short_values };
        self.record.stand_ins.push(known);
        Some(stand_in)
    }

    /// Where renames have taken the stand-ins, each with its own.
    fn moved_stand_ins(&self) -> Vec<(PathBuf, &KnownStandIn)> {
        if self.record.stand_ins.is_empty() {
            return Vec::new();
        }
        let renames = self.renames();
        let is_staged = |place: &PathBuf| self.staged_for(place).is_some_and(|staged| staged.is_file());
        let places = |known: &KnownStandIn| Vec::from_iter(renames.places_of(&known.real).filter(is_staged));
        let all = self.record.stand_ins.iter().flat_map(|known| places(known).into_iter().map(move |it| (it, known)));
        all.filter(|(place, known)| *place != known.real).collect()
    }

    pub(super) fn displaced_stand_ins(&self) -> Vec<Replacement> {
        let moved = self.moved_stand_ins().into_iter().filter(|(_, known)| !known.stand_in.is_exact);
        let all = moved.map(|(place, known)| (place, known.real.clone())).chain(self.turn.copies_of_stand_ins.clone());
        all.map(|(path, content)| Replacement { path, content }).collect()
    }

    /// The new places of those whose move the survey will leave out.
    pub(super) fn unmovable_secrets(&self) -> Vec<PathBuf> {
        let Some(rules) = &self.record.rules else { return Vec::new() };
        let is_unmovable = |place: &PathBuf| {
            let is_whole = self.staged_for(place).is_some_and(|staged| self.stand_ins_like(&staged).next().is_some());
            !is_whole || !rules.secrets.is_secret(place, false)
        };
        self.moved_stand_ins().into_iter().map(|(place, _)| place).filter(is_unmovable).collect()
    }

    pub(super) fn stand_ins_like(&self, staged: &Path) -> impl Iterator<Item = &KnownStandIn> + use<'_> {
        let digest = content::digest(staged, &Progress::default()).unwrap_or_default();
        self.record.stand_ins.iter().filter(move |known| known.stand_in.digest == digest)
    }

    /// The secrets whose stand-ins were read since this was last asked.
    pub fn note_reads(&mut self) -> Vec<PathBuf> {
        let mut read = Trace::Read.read(&self.work_folder());
        if !read.is_empty() {
            Trace::Read.clear(&self.work_folder());
        }
        read.sort();
        read.dedup();
        let findings = &mut self.record.findings;
        if !read.is_empty() || findings.has_copies_of_stand_ins {
            let began = self.turn.last_noticed.filter(|_| self.turn.was_running).unwrap_or(self.record.call.began);
            findings.times_of_reading.push(began - TICK..SystemTime::now() + TICK);
        }
        findings.stand_ins_read.extend(read.iter().cloned());
        read
    }

    /// Whether it was read, or may have left its place. A rename reads nothing, and is not traced on every system.
    pub fn may_have_spread(&self, known: &KnownStandIn) -> bool {
        self.record.findings.stand_ins_read.contains(&known.real) || self.is_displaced(&known.real)
    }

    fn is_displaced(&self, secret: &Path) -> bool {
        secret.ancestors().any(|path| {
            let staged = self.staged_for(path).and_then(|staged| Some((staged.symlink_metadata().ok()?, staged)));
            staged.is_some_and(|(status, staged)| !status.is_dir() || marks::is_opaque(&staged))
        })
    }

    pub fn filler(&self) -> Option<Filler> {
        let spread = self.record.stand_ins.iter().filter(|known| self.may_have_spread(known));
        Filler::of(spread, !self.record.findings.earlier_filler.is_empty(), self.has_hidden_logins())
    }

    /// Whether a staged file has filler that the real one at its path has not, or must be taken to.
    pub fn holds_a_stand_in(&self, filler: &Filler, staged: &Path, real: &Path, progress: &Progress) -> bool {
        let Some(status) = staged.symlink_metadata().ok().filter(Metadata::is_file) else { return false };
        let is_a_copy = marks::is_copied_up(staged);
        if (is_a_copy && marks::looks_unwritten(staged) && !self.has_size_of_a_stand_in(&status))
            || self.moved_from(staged, &status).is_some()
        {
            return false;
        }
        // So much foreign text has the short kinds of filler by chance.
        let filler = if is_in_a_package(real) { filler.only_sure() } else { filler };
        if filler.is_in_name(real) && real.symlink_metadata().is_err() {
            return true;
        }
        match filler.look_at(staged, progress) {
            Sight::None => false,
            Sight::Filler => {
                self.record.cover_at(real).is_some()
                    || !real.is_file()
                    || filler.look_at(real, progress) != Sight::Filler
            }
            Sight::Opaque => {
                let digest = |file| content::digest(file, progress).ok();
                let is_as_before =
                    || real.metadata().is_ok_and(|it| it.len() == status.len()) && digest(real) == digest(staged);
                self.record.findings.is_written_while_reading(&status, is_a_copy)
                    && !is_in_a_package(real)
                    && !is_as_before()
            }
        }
    }

    fn has_size_of_a_stand_in(&self, status: &Metadata) -> bool {
        self.record.covers.iter().any(|cover| cover.stand_in.is_some() && cover.size == status.len())
    }

    /// Those that the last call has made, and that would be applied with their filler.
    pub(super) fn new_files_with_filler(&mut self) -> Vec<PathBuf> {
        let (Some(filler), Some(rules)) = (self.filler(), self.record.rules.clone()) else { return Vec::new() };
        let kept = self.layers.iter().filter(|root| rules.keeps_any_in(root));
        let trees = kept.map(|root| (self.upper(root), root.clone())).chain([(self.tmp().join("tmp"), TMP.into())]);
        let progress = Progress::default();
        let mut has_copies = false;
        let mut has_backups = false;
        let (mut found, mut copies) = (Vec::new(), Vec::new());
        for (top, root) in trees {
            tree::visit(&top, |staged, status| {
                let real = root.join(staged.strip_prefix(&top).unwrap_or(staged));
                let is_passed_over = |above: &Path| above.ends_with(".git") || by_product::is_named(above);
                if !status.is_file()
                    || !self.record.call.may_have_made(change_time(status))
                    || real.ancestors().any(is_passed_over)
                    || !self.holds_a_stand_in(&filler, staged, &real, &progress)
                {
                    return;
                }
                has_copies = true;
                let original = Some(staged).filter(|_| self.has_size_of_a_stand_in(status));
                let original = original.and_then(|staged| self.stand_ins_like(staged).next());
                copies.extend(original.filter(|it| it.real != real).map(|it| (real.clone(), it.real.clone())));
                let is_secret = rules.secrets.is_secret(&real, false) || self.record.cover_at(&real).is_some();
                has_backups |= !is_secret || !rules.keeps(&real);
                if rules.keeps(&real) && !(is_secret && original.is_some()) {
                    found.push(real);
                }
            });
        }
        self.record.findings.has_copies_of_stand_ins |= has_copies;
        if has_backups {
            let read = self.record.findings.stand_ins_read.clone();
            self.record.findings.backed_up_as_filler.extend(read);
        }
        self.turn.copies_of_stand_ins.extend(copies);
        found
    }

    /// Those that the view has deleted after such a backup, and has no copy of.
    pub(super) fn unsaved_secrets(&self) -> Vec<PathBuf> {
        let displaced = self.displaced_stand_ins();
        let is_kept = |path: &Path| self.record.rules.as_ref().is_some_and(|rules| rules.keeps(path));
        let is_deleted = |secret: &&PathBuf| {
            let is_there = self.staged_for(secret).is_some_and(|staged| staged.is_file());
            let is_elsewhere = displaced.iter().any(|copy| copy.content == **secret && is_kept(&copy.path));
            self.is_displaced(secret) && !is_there && !is_elsewhere
        };
        self.record.findings.backed_up_as_filler.iter().filter(is_deleted).cloned().collect()
    }
}

/// What `bytes` do not fill takes no room.
fn write(file: &Path, bytes: &[u8], size: u64) -> io::Result<()> {
    let _ = fs::remove_file(file);
    let mut file = File::create_new(file)?;
    file.write_all(bytes)?;
    file.set_len(size)
}
