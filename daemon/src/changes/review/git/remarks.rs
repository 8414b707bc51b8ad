//! What the user must hear of git's data, even if there is no review.

use crate::{
    changes::{Survey, survey::Reason},
    domain::counted,
};

pub fn remarks(survey: &Survey) -> Vec<String> {
    let mut remarks = Vec::new();
    let findings = &survey.snapshot.record().findings;
    let kept = survey.left_out.values().filter(|why| **why == Reason::ObjectDeleted).count();
    if kept > 0 {
        remarks.push(format!("Not deleted, as {}: {}", Reason::ObjectDeleted, counted(kept, "file")));
    }
    if survey.unnamed_objects > 0 {
        let objects = counted(survey.unnamed_objects, "object");
        remarks.push(format!("Not kept, as no ref or index names them: {objects} of git's"));
    }
    if survey.unsigned_commits > 0 {
        let commits = counted(survey.unsigned_commits, "commit");
        remarks.push(format!("Your git signs commits, and this has {commits} with no signature."));
    }
    if survey.fails_fsck {
        remarks.push("It adds git data that does not pass git fsck, and undo takes no object back.".into());
    }
    if findings.may_have_blinded_a_hook {
        remarks.push("A git hook may have been denied a file of yours, and let through what it would refuse.".into());
    }
    if findings.may_have_missed_refs {
        remarks
            .push("Your git packed its refs just as the model's changed some, so that may have missed others.".into());
    }
    remarks
}
