//! A system with no namespaces. Nothing can be entered there.

use std::{io, os::fd::OwnedFd, path::PathBuf};

use super::{Exceeded, Layout};
use crate::exec::{Observed, tag::Tag};

pub enum Namespaces {}

pub struct Entered<'a> {
    pub namespaces: &'static Namespaces,
    pub closed: Vec<PathBuf>,
    pub layout: &'a Layout,
}

impl Namespaces {
    pub fn enter(_: &Layout, _: Tag) -> io::Result<Self> {
        Err(io::Error::other("only Linux has one"))
    }

    pub fn prepare(&self, _: &Layout) -> io::Result<()> {
        match *self {}
    }

    pub fn enter_call<'a>(&self, _: &'a Layout) -> io::Result<Entered<'a>> {
        match *self {}
    }

    pub fn take_ways_out(&self) -> Vec<OwnedFd> {
        match *self {}
    }

    pub fn take_exceeded(&self) -> Option<Exceeded> {
        match *self {}
    }

    pub fn take_observed(&self) -> Observed {
        match *self {}
    }

    pub fn note_open_files(&self, _: Option<Tag>) {}

    pub fn finish_work(&self) {}

    pub fn release(&self) {}
}

impl Entered<'_> {
    pub fn answer_system_calls(&mut self, _: u32, _: Tag) -> io::Result<()> {
        Ok(())
    }
}
