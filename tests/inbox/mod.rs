//! Detached runs, and where their answers go: docs/inbox.md.

mod items;
mod runs;
