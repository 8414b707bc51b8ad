//! Gives up the capabilities of the calling thread.

use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

/// Under `no_new_privs`, even root regains nothing at exec that it gave up here.
pub fn drop_all() -> rustix::io::Result<()> {
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })
}
