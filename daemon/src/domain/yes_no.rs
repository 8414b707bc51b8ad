//! Reads an answer as yes or no. A script acts on the result, so in doubt it is neither.

/// After these, a "no" with no comma is still an answer, and not as in "no idea".
const OPENINGS: [&str; 9] = ["it", "its", "there", "they", "this", "that", "the", "you", "because"];

pub fn yes_or_no(answer: &str) -> Option<bool> {
    let plain = answer.to_lowercase().replace(['*', '_', '`', '#', '"', '>'], "");
    let line = plain.trim_start().lines().next()?.trim();
    let line = ["answer:", "the answer is"].iter().find_map(|label| line.strip_prefix(label)).unwrap_or(line).trim();
    let (first, rest) = line.split_at(line.find(|c: char| !c.is_alphanumeric()).unwrap_or(line.len()));
    let is_yes = meaning(first)?;
    let mut words = rest.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let next = words.next();
    let is_joined = rest.starts_with(['-', '.']) && rest[1..].starts_with(char::is_alphanumeric);
    let stands_alone = match rest.trim_start().chars().next() {
        None => true,
        Some('.' | ',' | ':' | ';' | '!' | '-' | '–' | '—' | '(') => !is_joined,
        Some(c) => c.is_alphabetic() && next.is_some_and(|word| OPENINGS.contains(&word)),
    };
    // As in "yes, and no". "Yes, no errors" is an answer.
    let other =
        if matches!(next, Some("and" | "or" | "but")) { words.next() } else { next.filter(|_| words.next().is_none()) };
    let takes_it_back = other.and_then(meaning) == Some(!is_yes) && words.next().is_none_or(|word| word == "it");
    (stands_alone && !takes_it_back && !matches!(next, Some("wait" | "actually"))).then_some(is_yes)
}

fn meaning(word: &str) -> Option<bool> {
    match word {
        "yes" => Some(true),
        "no" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_yes_or_no_at_the_start_counts() {
        let yes = [
            "Yes",
            "yes.",
            "\n**Yes**, it is.",
            "YES\r\nNo room is left.",
            "Yes, no errors.",
            "Answer: yes",
            "Yes it is",
        ];
        let no = [
            "No, it is not.",
            "no",
            "`No` - 40% is used",
            "No it isn't",
            "# No\n\nYes, I looked.",
            "No—yes would be wrong",
        ];
        let neither = [
            "",
            "It depends.",
            "No idea.",
            "No one can tell",
            "No-one knows",
            "Not sure",
            "Nobody knows",
            "Yesterday it was",
            "Yes and no.",
            "No, wait: yes, there is one.",
            "Yes, and no.",
            "Yes/No",
            "Yes? No?",
            "Yes. No.",
            "Maybe. Yes.",
            "no.txt is missing",
            "No tools are here",
            "Yes and no: it depends",
            "Yes, and no: it depends",
        ];
        for (answers, expected) in [(&yes[..], Some(true)), (&no, Some(false)), (&neither, None)] {
            for answer in answers {
                assert_eq!(yes_or_no(answer), expected, "{answer:?}");
            }
        }
    }
}
