//! A shell call that has ended, as its notes see it.

use std::{collections::BTreeSet, path::Path};

use crate::{
    config::{Access, Settings},
    domain::ViewKind,
    files::content,
    paths::Facts,
    policy::Confinement,
    tool::process::DENIALS,
    view::Ran,
};

pub const OFFER: &str = "use offer_command if you have it";
const MAX_SCRIPT_BYTES: u64 = 256 << 10;
const MAX_COMMANDS: usize = 100;

pub struct Call<'a> {
    pub command: &'a str,
    pub ran: &'a Ran,
    pub stdout: &'a str,
    pub stderr: &'a str,
    pub has_failed: bool,
    pub confinement: &'a Confinement,
    pub facts: &'a Facts,
    pub settings: &'a Settings,
}

impl Call<'_> {
    pub(super) fn can_write(&self) -> bool {
        self.ran.view.is_some() && self.settings.tools.access == Access::Full
    }

    pub(super) fn is_in(&self, kind: ViewKind) -> bool {
        self.ran.view == Some(kind)
    }

    pub fn lacked_a_view(&self) -> bool {
        let says_so = |said: &&str| DENIALS.iter().any(|sign| said.contains(sign));
        self.ran.view.is_none()
            && self.settings.tools.access == Access::Full
            && [self.stdout, self.stderr].iter().any(says_so)
    }

    /// The command, and the project's scripts that it has run.
    pub(super) fn sources(&self) -> Vec<String> {
        let programs = self.ran.output.report.observed.programs.iter().filter(|program| !program.is_a_reader());
        // An interpreter is given its script first.
        let given = programs.filter_map(|program| {
            Some(program.folder.join(program.arguments.iter().find(|argument| !argument.starts_with('-'))?))
        });
        let mut sources = vec![self.command.to_owned()];
        sources.extend(BTreeSet::from_iter(given).iter().filter_map(|file| self.script(file)));
        // Bash itself reads one that is sourced, or that has no line with `#!`.
        let commands = sources.iter().flat_map(|source| source.split([';', '&', '|', '(', '\n']));
        let begun = commands.filter_map(|command| command.split_whitespace().find(|it| ![".", "source"].contains(it)));
        let begun: BTreeSet<_> = begun.take(MAX_COMMANDS).map(|word| self.settings.caller.cwd.join(word)).collect();
        sources.extend(begun.iter().filter_map(|file| self.script(file)));
        sources
    }

    fn script(&self, file: &Path) -> Option<String> {
        let file = file.canonicalize().ok()?;
        let is_covered = self.ran.gaps.covered.iter().any(|cover| file.starts_with(cover));
        if is_covered || !self.facts.is_project(&file) || self.facts.secrets.hides(&file) {
            return None;
        }
        String::from_utf8(content::read(&file, MAX_SCRIPT_BYTES)?).ok()
    }
}
