//! What the supervisor must do for a call's processes, because this kernel's Landlock cannot.

use super::{Signals, own_sockets};
use crate::exec::{in_view::Layout, tag::Tag};

#[derive(Clone, Copy)]
pub struct Duties {
    pub signals: Signals,
    pub sockets: Sockets,
    /// Landlock ABI 1 lets nothing be renamed or linked into another folder.
    pub moves_between_folders: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sockets {
    /// The kernel keeps the machine's Unix sockets out of reach, or lets none be made.
    LeftToTheKernel,
    /// The supervisor makes each connection, with its own copy of the socket and of the address.
    Checked,
}

impl Duties {
    pub fn of(layout: &Layout, abi: u32, tag: Tag) -> Self {
        let is_shell = layout.private.is_some();
        if layout.copies.as_ref().is_some_and(|copies| !copies.keeps_paths) {
            return Self {
                signals: Signals::LeftToTheKernel,
                sockets: Sockets::LeftToTheKernel,
                moves_between_folders: false,
            };
        }
        let signals = match abi {
            ..6 => Signals::Checked,
            _ if is_shell => Signals::PassedOn(tag),
            _ => Signals::LeftToTheKernel,
        };
        // A copy shares the machine's abstract names, and its paths are too long for an address.
        let is_needed = abi < 9 || layout.copies.is_some();
        let sockets = if is_shell && is_needed && own_sockets::can_be_borrowed() {
            Sockets::Checked
        } else {
            Sockets::LeftToTheKernel
        };
        Self { signals, sockets, moves_between_folders: abi < 2 && (is_shell || layout.writable) }
    }
}
