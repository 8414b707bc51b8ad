//! Writes the stand-in of a secret file: as long as the real one, and with filler for all that may be secret.
//!
//! It begins as filler alone. A reader of the file's format then puts back what it is sure of: the names of settings, the
//! signs around them, and the values that cannot be secret.

mod canvas;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod lines;
mod plain;
#[cfg(test)]
mod tests;
mod tokens;

use std::sync::LazyLock;

use canvas::Canvas;
pub use canvas::{ANY_MARK, Written};
use lines::Dialect;
use regex::Regex;

use super::file_names::is_secret_file;

/// A larger file gets filler at its start, and zeroes after that.
pub const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Lines(Dialect),
    /// JSON, TOML or HCL that is well formed.
    Tokens,
    Unknown,
}

pub fn marks_in(text: &str) -> usize {
    static MARK: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(ANY_MARK).ok());
    MARK.as_ref().map_or(0, |mark| mark.find_iter(text).count())
}

/// Whether a value is nothing but filler.
pub fn is_filler(value: &str) -> bool {
    let number = value.strip_prefix("xq").and_then(|rest| rest.split('-').next()?.parse().ok());
    number.is_some_and(|number| canvas::filler(number).bytes().cycle().take(value.len()).eq(value.bytes()))
}

/// `number` tells it from the stand-ins of other secrets.
pub fn write(file_name: &str, real: &[u8], number: u32) -> Written {
    let mut canvas = Canvas::new(real, number);
    match format_of(file_name, real) {
        Format::Lines(dialect) => lines::restore(&mut canvas, dialect),
        Format::Tokens => tokens::restore(&mut canvas),
        Format::Unknown => {}
    }
    canvas.finish()
}

/// For a file that is too large to read.
pub fn start_of_a_large_one(number: u32) -> Written {
    Canvas::new(&[0; 4096], number).finish()
}

/// By its name. In any other file, `a=b` may be a password.
fn format_of(file_name: &str, real: &[u8]) -> Format {
    if real.contains(&0) {
        return Format::Unknown;
    }
    let name = file_name.to_lowercase();
    let has = |words: &[&str]| name.split(|c: char| !c.is_alphabetic()).any(|word| words.contains(&word));
    let text = || str::from_utf8(real).ok().map(|text| text.trim_start_matches('\u{feff}'));
    let is_json =
        || text().and_then(|text| serde_json::from_str(text).ok()).is_some_and(|it: serde_json::Value| it.is_object());
    let is_toml = || text().is_some_and(|text| toml::from_str::<toml::Table>(text).is_ok());
    if (has(&["json", "tfstate"]) && is_json())
        || (has(&["toml", "tfvars"]) && is_toml())
        || (has(&["tfvars"]) && tokens::is_plain_hcl(real))
    {
        Format::Tokens
    } else if has(&["npmrc"]) {
        Format::Lines(Dialect::Npm)
    } else if has(&["yaml", "yml", "kubeconfig"]) {
        Format::Lines(Dialect::Yaml)
    } else if has(&["key", "pem", "txt", "csv", "json", "xml"]) && !name.starts_with(".env") {
        Format::Unknown
    } else if has(&["env", "envrc", "vars", "tfvars", "renviron"]) {
        Format::Lines(Dialect::Variables)
    } else if has(&["cnf", "conf", "cfg", "ini", "pypirc", "properties", "toml"]) && !has(&["pgpass"]) {
        Format::Lines(Dialect::Ini)
    } else if !is_secret_file(file_name.as_bytes()) {
        // It is secret for its folder, or for a link to it.
        lines::dialect_of(real).map_or(Format::Unknown, Format::Lines)
    } else {
        Format::Unknown
    }
}
