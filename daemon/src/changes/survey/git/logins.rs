//! Puts back the logins that the view has hidden in a repository's settings.

use std::io;

use super::staged::{Refused, Staged, replace_file};
use crate::{
    changes::survey::{Draft, Reason, Survey},
    git::logins,
    policy::change::Danger,
};

pub fn restore(survey: &mut Survey, draft: &mut Draft, staged: &[Staged]) -> io::Result<Refused> {
    let mut refused = Refused::new();
    for staged in staged.iter().filter(|staged| logins::is_settings_name(&staged.name)) {
        let path = &staged.path;
        let Some(text) = staged.file(survey, draft).and_then(|file| logins::read(file)) else { continue };
        let hidden = survey.snapshot.hidden_logins()?;
        let Some(restored) = hidden.restore(&text) else {
            refused.push((path.clone(), Reason::LoginExposed));
            continue;
        };
        if restored == text {
            continue;
        }
        let shown = hidden.clone().hide(&logins::read(path).unwrap_or_default());
        if hidden.is_one_reused(&shown, &text) {
            survey.distrusted.insert(path.clone(), Danger::GitSettings);
        }
        replace_file(survey, draft, path, &restored)?;
    }
    Ok(refused)
}
