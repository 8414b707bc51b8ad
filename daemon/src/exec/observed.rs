//! What a view's processes have done that may have come out otherwise on the machine itself.

use std::{collections::BTreeSet, net::SocketAddr, path::PathBuf};

use serde::{Deserialize, Serialize};

use crate::domain::stored_path;

/// Of each kind, only so many are kept.
pub const MOST: usize = 256;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Observed {
    /// If so, little else is known.
    pub is_untraced: bool,
    pub programs: Vec<Executed>,
    pub has_used_the_proxy: bool,
    /// For a service of the machine, as while the user was asked.
    pub has_waited_to_connect: bool,
    pub has_too_many_connections: bool,
    /// Each large file that was moved is a mount of its own.
    pub has_moved_files: bool,
    /// The addresses that they tried without the proxy.
    pub addresses: BTreeSet<SocketAddr>,
    pub has_looked_up_a_name: bool,
    /// In a copy, which has none of either.
    pub has_tried_the_network: bool,
    pub has_tried_a_terminal: bool,
    /// The C library asks for one by itself, and does without.
    pub has_lacked_a_unix_socket: bool,
    /// UDP, to a port of the view's own loopback on which nothing listens.
    pub has_lost_datagrams: bool,
    /// The Unix sockets that they tried, and that are not the view's own.
    #[serde(with = "stored_path::many")]
    pub sockets: BTreeSet<PathBuf>,
    pub has_signalled_an_outsider: bool,
    /// Real files that could not be changed, as a copy of them would not fit.
    #[serde(with = "stored_path::many")]
    pub too_large: BTreeSet<PathBuf>,
    /// The stand-ins that git tried to add, as its index would have listed them.
    #[serde(with = "stored_path::many")]
    pub left_out_of_git: BTreeSet<PathBuf>,
}

/// A program, as a process began it.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Executed {
    pub name: String,
    pub arguments: Vec<String>,
    #[serde(with = "stored_path")]
    pub folder: PathBuf,
    /// If so, it has run without the rights that it would have gained.
    pub is_setuid: bool,
}

impl Executed {
    /// Whether it is one of the usual programs that read a file, and do not run it.
    pub fn is_a_reader(&self) -> bool {
        const READERS: &str = "awk cat cmp cp cut diff file grep head jq md5sum rg sed sha1sum sha256sum sort tail wc";
        READERS.split(' ').any(|name| name == self.name)
    }
}
