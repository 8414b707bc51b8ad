//! Notes which programs a call runs, since some report on things that a view cannot show truly.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Read,
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use crate::exec::{
    in_view::records::Records,
    observed::{Executed, MOST},
};

const MAX_RUNS: usize = 8;
const MAX_ARGUMENT_BYTES: u64 = 16 << 10;

/// How often each has been noted. A build runs the same few thousands of times.
#[derive(Default)]
pub struct Programs(HashMap<PathBuf, usize>);

impl Programs {
    /// `seen` gives the path that the view has for a folder.
    pub fn note(&mut self, pid: i32, records: &Records, seen: impl Fn(PathBuf) -> PathBuf) -> Option<()> {
        let process = PathBuf::from(format!("/proc/{pid}"));
        let runs = self.0.entry(fs::read_link(process.join("exe")).ok()?).or_default();
        if *runs >= MAX_RUNS || records.observed().programs.len() >= MOST {
            return None;
        }
        let mut line = Vec::new();
        File::open(process.join("cmdline")).ok()?.take(MAX_ARGUMENT_BYTES).read_to_end(&mut line).ok()?;
        let line = String::from_utf8_lossy(&line);
        let mut words = line.split_terminator('\0');
        let executed = Executed {
            name: words.next()?.rsplit('/').next()?.into(),
            arguments: words.map(String::from).collect(),
            folder: fs::read_link(process.join("cwd")).map(seen).unwrap_or_default(),
            is_setuid: process.join("exe").metadata().is_ok_and(|file| file.mode() & libc::S_ISUID != 0),
        };
        let programs = &mut records.observed().programs;
        if !programs.contains(&executed) {
            *runs += 1;
            programs.push(executed);
        }
        Some(())
    }
}
