//! Whether a grant may apply a change set, or the user must read it first.

use super::change::Class;
use crate::domain::{Effect, Effects};

/// What is known of a set.
#[derive(Default)]
pub struct SetFacts {
    /// One for each change.
    pub classes: Vec<Class>,
    pub may_lose_files: bool,
    /// Whether it may count on work that is missing from it.
    pub is_damaged: bool,
    /// Whether the user is about to be asked about a command that would act on it.
    pub precedes_a_question: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Applier {
    Grant,
    /// A grant of the set's effects would have done.
    UserForLackOfGrant,
    OnlyUser,
}

impl SetFacts {
    pub fn effects(&self) -> Effects {
        self.classes.iter().map(|class| if class.is_git() { Effect::Git } else { Effect::Write }).collect()
    }

    pub fn applier(&self, grants: &Effects) -> Applier {
        let is_plain = self.classes.iter().all(|class| matches!(class, Class::Ordinary | Class::Git));
        if !is_plain || self.may_lose_files || self.is_damaged || self.precedes_a_question {
            Applier::OnlyUser
        } else if self.effects().is_subset(grants) {
            Applier::Grant
        } else {
            Applier::UserForLackOfGrant
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::change::Danger;

    #[test]
    fn a_grant_applies_only_a_plain_set_that_it_covers_whole() {
        let of = |classes: &[Class]| SetFacts { classes: classes.into(), ..SetFacts::default() };
        let ordinary = || of(&[Class::Ordinary]);
        let both = &[Effect::Write, Effect::Git][..];
        for (row, (set, grants, expected)) in [
            (ordinary(), &[Effect::Write][..], Applier::Grant),
            (of(&[Class::Git]), &[Effect::Git], Applier::Grant),
            (of(&[Class::Ordinary, Class::Git]), both, Applier::Grant),
            (ordinary(), &[], Applier::UserForLackOfGrant),
            (ordinary(), &[Effect::Git, Effect::Network], Applier::UserForLackOfGrant),
            (of(&[Class::Ordinary, Class::Git]), &[Effect::Write], Applier::UserForLackOfGrant),
            (of(&[Class::Ordinary, Class::Outside]), both, Applier::OnlyUser),
            (of(&[Class::GitOutside]), both, Applier::OnlyUser),
            (of(&[Class::Ordinary, Class::Sensitive(Danger::Run)]), both, Applier::OnlyUser),
            (SetFacts { may_lose_files: true, ..ordinary() }, both, Applier::OnlyUser),
            (SetFacts { is_damaged: true, ..ordinary() }, both, Applier::OnlyUser),
            (SetFacts { precedes_a_question: true, ..ordinary() }, both, Applier::OnlyUser),
        ]
        .into_iter()
        .enumerate()
        {
            assert_eq!(set.applier(&grants.iter().copied().collect()), expected, "row {row}");
        }
    }
}
