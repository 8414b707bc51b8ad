//! Detached runs, and where their answers go: docs/jobs.md.

mod items;
mod runs;
