//! Whether a grant may apply a change set, or the user must read it first.

use super::change::{Class, Danger};
use crate::domain::{Effect, Effects};

/// What is known of a set.
#[derive(Default)]
pub struct SetFacts {
    /// One for each change.
    pub classes: Vec<Class>,
    pub doubt: Option<Doubt>,
    /// Whether it has a check, which has not passed.
    pub is_unproven: bool,
    /// Whether the user is about to be asked about a command that would act on it.
    pub precedes_a_question: bool,
}

/// What only a person can settle. The words follow "a set that".
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Doubt {
    #[strum(to_string = "would lose a file that was moved to a place that is not kept")]
    LosesFiles,
    #[strum(to_string = "may drop your own edit")]
    OverridesEdits,
    #[strum(to_string = "may leave hard links out of step")]
    HardLinks,
    #[strum(to_string = "may hold a stand-in in place of your secret")]
    StandIn,
    #[strum(to_string = "lacks some of the turn's work")]
    LacksWork,
    #[strum(to_string = "a background process may have left half done")]
    HalfDone,
    #[strum(to_string = "names or links to a path that will be gone")]
    NamesWhatIsGone,
    #[strum(to_string = "has a commit that your settings would have signed")]
    Unsigned,
    #[strum(to_string = "has a commit that a hook may have passed without seeing all")]
    BlindedHook,
    #[strum(to_string = "may leave git's data wrong")]
    GitData,
    #[strum(to_string = "holds changes that you discarded")]
    Discarded,
    #[strum(to_string = "goes on from one that had to be read")]
    Inherited,
    #[strum(to_string = "is too big to undo (changes.max_bytes)")]
    TooBig,
}

/// Why the grants do not apply a set.
#[derive(Debug, PartialEq, Eq)]
pub enum Hold {
    Unproven,
    Sensitive(Danger),
    Outside,
    Doubt(Doubt),
    PrecedesAQuestion,
    /// A grant of the set's effects would have done.
    LackOfGrant,
}

impl SetFacts {
    pub fn effects(&self) -> Effects {
        self.classes.iter().map(|class| if class.is_git() { Effect::Git } else { Effect::Write }).collect()
    }

    /// `None` if these grants apply it. Lack of a grant comes last, so that advice to give one always works.
    pub fn hold(&self, grants: &Effects) -> Option<Hold> {
        let danger = |class: &Class| if let Class::Sensitive(danger) = class { Some(*danger) } else { None };
        if self.is_unproven {
            Some(Hold::Unproven)
        } else if let Some(danger) = self.classes.iter().find_map(danger) {
            Some(Hold::Sensitive(danger))
        } else if !self.classes.iter().all(|class| matches!(class, Class::Ordinary | Class::Git)) {
            Some(Hold::Outside)
        } else if let Some(doubt) = self.doubt {
            Some(Hold::Doubt(doubt))
        } else if self.precedes_a_question {
            Some(Hold::PrecedesAQuestion)
        } else if !self.effects().is_subset(grants) {
            Some(Hold::LackOfGrant)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_applies_only_a_plain_set_that_it_covers_whole() {
        let of = |classes: &[Class]| SetFacts { classes: classes.into(), ..SetFacts::default() };
        let ordinary = || of(&[Class::Ordinary]);
        let both = &[Effect::Write, Effect::Git][..];
        for (row, (set, grants, expected)) in [
            (ordinary(), &[Effect::Write][..], None),
            (of(&[Class::Git]), &[Effect::Git], None),
            (of(&[Class::Ordinary, Class::Git]), both, None),
            (ordinary(), &[], Some(Hold::LackOfGrant)),
            (ordinary(), &[Effect::Git, Effect::Network], Some(Hold::LackOfGrant)),
            (of(&[Class::Ordinary, Class::Git]), &[Effect::Write], Some(Hold::LackOfGrant)),
            (of(&[Class::Ordinary, Class::Outside]), both, Some(Hold::Outside)),
            (of(&[Class::GitOutside]), &[], Some(Hold::Outside)),
            (of(&[Class::Outside, Class::Sensitive(Danger::Run)]), both, Some(Hold::Sensitive(Danger::Run))),
            (SetFacts { doubt: Some(Doubt::TooBig), ..ordinary() }, both, Some(Hold::Doubt(Doubt::TooBig))),
            (SetFacts { is_unproven: true, ..ordinary() }, both, Some(Hold::Unproven)),
            (SetFacts { precedes_a_question: true, ..ordinary() }, both, Some(Hold::PrecedesAQuestion)),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(set.hold(&grants.iter().copied().collect()), expected, "row {row}");
        }
    }
}
