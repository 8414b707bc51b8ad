//! `/proc/PID/cmdline` with its NULs removed: `mysql-uroot-pSECRETshop`.
//!
//! Nothing shows where the password ends, so the rest is masked. A package's name has the same form, so the rest must
//! not look like one.

use std::ops::Range;

use super::programs::{PasswordAt, Program};
use crate::mask::value::is_template;

const MAX_LINE: usize = 512;
/// A command begins with one of these, and `mysql-connector-python3` does not.
const FIRST_FLAGS: [&str; 9] = ["--", "-h", "-H", "-u", "-U", "-p", "-S", "-I", "-x"];

/// For the program that is named at `name`.
pub fn after_program(text: &str, name: Range<usize>, program: &Program) -> Option<Range<usize>> {
    if text[..name.start].ends_with(['-', '.']) || !program.subcommands.is_empty() {
        return None;
    }
    let end = name.end;
    let rest = rest_of_line(text, end)?;
    let flags = program.places.iter().filter_map(|place| match place {
        PasswordAt::Flag(flags) | PasswordAt::Joined(flags) | PasswordAt::Login(flags, _) => Some(flags.split(' ')),
        _ => None,
    });
    let has_flags = FIRST_FLAGS.iter().any(|flag| rest.starts_with(flag));
    let starts =
        flags.flatten().filter_map(|flag| Some(rest.find(flag).filter(|&at| at == 0 || has_flags)? + flag.len()));
    let start = starts.min()?;
    is_secret(&rest[start..]).then_some(end + start..end + rest.len())
}

/// For a flag such as `--password` that ends at `end`.
pub fn after_flag(text: &str, end: usize) -> Option<Range<usize>> {
    let rest = rest_of_line(text, end)?;
    (rest.starts_with(char::is_alphanumeric) && is_secret(rest)).then_some(end..end + rest.len())
}

/// If it has no spaces, and `end` is in the middle of a word.
fn rest_of_line(text: &str, end: usize) -> Option<&str> {
    let rest = &text[end..text.floor_char_boundary(end + MAX_LINE)];
    let length = rest.find([' ', '\t', '\0', '\r', '\n', '"', '\'', '<']).unwrap_or(rest.len());
    let ends_line = end + length == text.len() || rest[length..].starts_with(['\r', '\n']);
    (length > 0 && ends_line).then(|| &rest[..length])
}

fn is_secret(rest: &str) -> bool {
    let first = rest.split("--").next().unwrap_or(rest);
    let first = first.split("-h").next().unwrap_or(first);
    // As in mysql-python-1.2.5.zip, or mysql-php8/Dockerfile.
    let is_file = first.contains(['.', '/']);
    first.len() >= 6 && first.contains(|c: char| c.is_ascii_digit()) && !is_file && !is_template(rest)
}
