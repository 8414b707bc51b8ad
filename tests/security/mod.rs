//! What a model, or another user, can and cannot do: docs/security.md.

mod access;
mod approval;
mod audit;
mod effects;
mod egress;
pub mod everyday;
mod hijack;
mod policy_command;
mod strict;
