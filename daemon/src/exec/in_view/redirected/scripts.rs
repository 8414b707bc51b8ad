//! Starts a script as the kernel would. Left to itself, that would look for the interpreter among the real files, and
//! tell the script its host.

use std::{fs::Metadata, io::Read, os::unix::fs::MetadataExt};

use super::{
    paths::Paths,
    resolve::{LastLink, Resolved},
};
use crate::exec::{intercept::Argument, system_call::SystemCall};

/// The kernel's own limits.
const MAX_LINE: u64 = 256;
const MAX_INTERPRETERS: usize = 4;
const MAX_ARGUMENTS: usize = 1 << 18;

/// For `execve`. `None` if it is no script, or the kernel can be left to it.
pub fn arguments(call: &SystemCall, mut program: Resolved, paths: &Paths) -> Option<Vec<(usize, Argument)>> {
    let mut words = vec![call.text(call.args[0])?];
    let mut is_diverted = program.is_diverted;
    for _ in 0..MAX_INTERPRETERS {
        let Some(line) = first_line(&program, paths) else { break };
        let Some(mut interpreter) = parse(&line) else { break };
        program = paths.resolve(call.pid, libc::AT_FDCWD, &interpreter[0], LastLink::Followed)?;
        is_diverted |= program.is_diverted;
        interpreter.append(&mut words);
        words = interpreter;
    }
    if words.len() == 1 || !is_diverted {
        return None;
    }
    let rest = call.pointers(call.args[1], MAX_ARGUMENTS)?.into_iter().skip(1).collect();
    let file = program.argument().unwrap_or_else(|| words[0].clone());
    Some(vec![(0, Argument::Text(file)), (1, Argument::List { words, rest })])
}

/// The supervisor could read what the process must not. So it reads only what is the view's own, which is never real.
fn first_line(program: &Resolved, paths: &Paths) -> Option<Vec<u8>> {
    let is_executable = |status: Metadata| status.is_file() && status.mode() & 0o500 == 0o500;
    let file = paths.open_own(&program.seen).filter(|file| file.metadata().is_ok_and(is_executable))?;
    let mut start = Vec::new();
    file.take(MAX_LINE).read_to_end(&mut start).ok()?;
    Some(start)
}

/// The interpreter, and its one argument if it has any.
fn parse(start: &[u8]) -> Option<Vec<Vec<u8>>> {
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let trim = |text: &[u8]| {
        let first = text.iter().position(|byte| !is_blank(byte))?;
        Some(text[first..=text.iter().rposition(|byte| !is_blank(byte))?].to_vec())
    };
    let line = trim(start.strip_prefix(b"#!")?.split(|byte| matches!(byte, b'\n' | 0)).next()?)?;
    Some(line.splitn(2, is_blank).filter_map(trim).collect())
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn the_first_line_is_read_as_the_kernel_reads_it() {
        for (start, expected) in [
            ("#!/bin/sh\necho", Some(&["/bin/sh"][..])),
            ("#! /usr/bin/env  -S a b \n", Some(&["/usr/bin/env", "-S a b"])),
            ("#!/bin/sh\r\n", Some(&["/bin/sh\r"])),
            ("#!\n/bin/sh", None),
            ("\x7fELF", None),
        ] {
            let expected = expected.map(|words| words.iter().map(|word| word.as_bytes().to_vec()).collect());
            assert_eq!(parse(start.as_bytes()), expected, "{start:?}");
        }
    }
}
