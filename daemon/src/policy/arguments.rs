//! The rules for one argument. A bad one is refused, never repaired.

use std::path::Path;

use super::{Refusal, Scope};
use crate::paths::Disk;

const MAX_CHARS: usize = 4096;
const NEVER: [&str; 6] = ["&&", "`", "$(", "\0", "\r", "\n"];
const NOT_IN_PATHS: [&str; 4] = [";", "|", "<", ">"];

pub struct Rules<'a> {
    disk: &'a dyn Disk,
    cwd: &'a Path,
    scratch: &'a Path,
    visible: &'a [String],
    strict: bool,
    /// Whether an argument that names no file is a pattern or a program.
    expressions: bool,
}

impl<'a> Rules<'a> {
    pub fn new(scope: &'a Scope, expressions: bool) -> Self {
        let strict = scope.settings.tools.strict;
        Self {
            disk: scope.disk,
            cwd: &scope.cwd,
            scratch: &scope.scratch,
            visible: &scope.settings.file.sandbox.visible,
            strict,
            // It is the sandbox that makes the relief safe.
            expressions: expressions && !strict && scope.level.confines(),
        }
    }

    /// For an argument of a command.
    pub fn check(&self, argument: &str) -> Result<(), Refusal> {
        check_size(argument)?;
        let is_expression = self.expressions && !self.disk.has_entry(&self.cwd.join(argument));
        let forbidden = NEVER.iter().chain(if is_expression { &[][..] } else { &NOT_IN_PATHS });
        match forbidden.copied().find(|syntax| argument.contains(syntax)) {
            Some(syntax) => Err(Refusal::ShellSyntax(syntax)),
            None if is_expression => Ok(()),
            None => possible_paths(argument).try_for_each(|path| self.check_dotfiles(path)),
        }
    }

    /// For text that no one could take for shell syntax: a file tool's path, or an argument of Python code.
    pub fn check_plain(&self, argument: &str) -> Result<(), Refusal> {
        check_size(argument)?;
        if argument.contains('\0') { Err(Refusal::ShellSyntax("\0")) } else { self.check_dotfiles(argument) }
    }

    fn check_dotfiles(&self, path: &str) -> Result<(), Refusal> {
        // Scratch is in ASH_HOME, which is usually a dotfile itself.
        let path = self.scratch.to_str().and_then(|scratch| path.strip_prefix(scratch)).unwrap_or(path);
        let segments = path.rsplit('/').filter(|segment| !matches!(*segment, "" | "."));
        let is_hidden =
            |name: &&str| name.starts_with('.') && *name != ".." && !self.visible.iter().any(|shown| shown == name);
        match segments.take(if self.strict { usize::MAX } else { 1 }).find(is_hidden) {
            Some(name) => Err(Refusal::Dotfile(name.into())),
            None => Ok(()),
        }
    }
}

fn check_size(argument: &str) -> Result<(), Refusal> {
    if argument.chars().nth(MAX_CHARS).is_some() { Err(Refusal::TooLong(MAX_CHARS)) } else { Ok(()) }
}

/// The parts of an argument that a program might open: the whole, `--file=PATH`, `-fPATH` and `@PATH`.
pub fn possible_paths(argument: &str) -> impl Iterator<Item = &str> {
    let value = argument.split_once('=').map(|(_, value)| value);
    let attached = argument.strip_prefix('-').and_then(|rest| rest.strip_prefix(|c: char| c.is_ascii_alphabetic()));
    let at = value.unwrap_or(argument).strip_prefix('@');
    [Some(argument), value, attached, at].into_iter().flatten().filter(|path| !path.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::policy::fake;

    fn rules(strict: bool, expressions: bool) -> Rules<'static> {
        Rules {
            disk: &fake::EMPTY,
            cwd: Path::new("/nowhere"),
            scratch: Path::new("/h/.ash/scratch/c"),
            visible: &[],
            strict,
            expressions,
        }
    }

    #[test]
    fn a_dotfile_is_found_however_it_is_passed() {
        for argument in [".env", "a/.env/", "a/.env/.", "--file=.env", "-f.env", "@.env"] {
            assert_eq!(rules(false, false).check(argument), Err(Refusal::Dotfile(".env".into())), "{argument}");
        }
        for argument in [".", "..", "../a", ".git/HEAD", "-d."] {
            assert_eq!(rules(false, false).check(argument), Ok(()), "{argument}");
        }
        assert!(
            rules(true, false).check(".git/HEAD").is_err() && rules(true, false).check("/h/.ash/scratch/c/x").is_ok()
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn each_mode_accepts_no_more_than_the_next(argument in "[a./=;|&`$()<>\n\r\0é-]{0,8}") {
            let [strict, usual, relieved] = [rules(true, false), rules(false, false), rules(false, true)].map(|rules| rules.check(&argument).is_ok());
            prop_assert!(strict <= usual && usual <= relieved);
            prop_assert!(!usual || !argument.contains([';', '|', '<', '>']));
            prop_assert!(!relieved || !(argument.contains(['`', '\n', '\r', '\0']) || argument.contains("&&") || argument.contains("$(")));
        }
    }
}
