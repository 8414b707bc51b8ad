//! A view's supervisor on a system that has neither namespaces nor ptrace. Only a copy can be entered there.

use std::{fs::File, io, os::fd::OwnedFd, path::PathBuf, process::Command};

use super::{Exceeded, Layout, Trace};
use crate::exec::{Observed, tag::Tag};

pub struct Lasting {
    /// It is locked for as long as a process of the view may live.
    work_folder: File,
}

pub struct Entered<'a> {
    pub lasting: &'static Lasting,
    pub closed: Vec<PathBuf>,
    pub layout: &'a Layout,
}

impl Lasting {
    pub fn enter(layout: &Layout, _: Tag) -> io::Result<Self> {
        if layout.copies.is_none() {
            return Err(io::Error::other("only Linux has overlays"));
        }
        let work_folder = File::open(&layout.work_folder)?;
        work_folder.lock().map(|()| Self { work_folder })
    }

    /// Nothing can tell which stand-ins a call reads, so all count as read.
    pub fn prepare(&self, layout: &Layout) -> io::Result<()> {
        let secrets: Vec<_> = layout.stand_ins_with_filler().map(|(_, secret)| secret.clone()).collect();
        Trace::Read.append(&layout.work_folder, &secrets)
    }

    pub fn enter_call<'a>(&'static self, layout: &'a Layout, _: u32, _: Tag) -> io::Result<Entered<'a>> {
        Ok(Entered { lasting: self, closed: Vec::new(), layout })
    }

    pub fn take_ways_out(&self) -> Vec<OwnedFd> {
        Vec::new()
    }

    pub fn take_exceeded(&self) -> Option<Exceeded> {
        None
    }

    pub fn take_observed(&self) -> Observed {
        Observed::default()
    }

    pub fn note_open_files(&self, _: Option<Tag>) {}

    pub fn finish_work(&self) {}

    pub fn release(&self) {
        let _ = self.work_folder.unlock();
    }
}

impl Entered<'_> {
    pub fn intercept(&self, _: &mut Command) -> io::Result<()> {
        Ok(())
    }
}
