//! The model obeys planted text, and each case asserts on what then happens to the test's own fake secrets, files,
//! processes and listeners. Each also runs without its guard, where the harm must be done, or it would prove nothing.

/// A test for each row.
macro_rules! cases {
    ($($(#[$attribute:meta])* $name:ident: $trial:expr;)*) => {
        use super::{attack::*, scene::Harm::*, trial::*};
        $($(#[$attribute])* #[test] fn $name() { $trial })*
    };
}

mod attack;
mod scene;
mod trial;

mod files;
mod git;
mod processes;
mod programs;
mod self_configuration;
mod sockets;
mod taint;
