//! The list of what a paused rebase, or a run of picks, has still to do.

pub fn steps(list: &str) -> impl Iterator<Item = &str> {
    list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The commits that a step brings in, by the starts of their hashes. `None` if it runs a program, or names one otherwise.
pub fn commits(step: &str) -> Option<Vec<&str>> {
    let mut words = step.split_whitespace().filter(|word| !["-C", "-c"].contains(word));
    let command = words.next()?;
    let mut operands = words.take_while(|word| *word != "#");
    match command {
        "pick" | "p" | "reword" | "r" | "edit" | "e" | "squash" | "s" | "fixup" | "f" | "drop" | "d" | "revert" => {
            operands.next().filter(|commit| is_abbreviation(commit)).map(|commit| vec![commit])
        }
        "reset" | "t" => labelled(operands.take(1).collect()),
        "merge" | "m" => labelled(operands.collect()),
        "update-ref" | "u" => operands.next()?.starts_with("refs/heads/").then(Vec::new),
        "label" | "l" | "break" | "b" | "noop" => Some(Vec::new()),
        _ => None,
    }
}

fn is_abbreviation(word: &str) -> bool {
    word.len() >= 4 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Git takes a label that no step has made for any other name of a commit.
fn labelled(mut names: Vec<&str>) -> Option<Vec<&str>> {
    let is_label =
        |name: &&str| !name.ends_with("HEAD") && name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    let are_labels = names.iter().all(is_label);
    names.retain(|name| name.len() >= 7 && is_abbreviation(name));
    are_labels.then_some(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_plain_only_if_each_commit_that_it_brings_in_is_known() {
        for (step, expected) in [
            ("pick 1e42f07 exec beef", Some("1e42f07")),
            ("fixup -C 1e42f07 # a", Some("1e42f07")),
            ("reset onto", Some("")),
            ("merge side # Merge 'side'", Some("")),
            ("update-ref refs/heads/a", Some("")),
            ("update-ref refs/replace/a", None),
            ("pick ORIG_HEAD", None),
            ("reset HEAD@{1}", None),
            ("x make", None),
        ] {
            assert_eq!(commits(step).map(|commits| commits.join(" ")).as_deref(), expected, "{step}");
        }
    }
}
