//! `run_unix_pipeline`. Its text is split here and never reaches a shell.

use serde::Deserialize;

use super::{
    CallError, command,
    definition::{Tool, string},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    pipeline: String,
}

pub fn tool() -> Tool {
    let description = "Run 2 to 16 of those programs joined by |. Only quotes work.";
    Tool::new("run_unix_pipeline", description, [string("pipeline")], |Arguments { pipeline }| {
        command::parsed(split(&pipeline).map_err(CallError::NotAPipeline)?)
    })
}

pub(super) fn split(pipeline: &str) -> Result<Vec<Vec<String>>, &'static str> {
    const UNCLOSED: &str = "a quote is not closed";
    let (mut stages, mut words, mut word) = (Vec::new(), Vec::new(), None::<String>);
    let mut chars = pipeline.trim().chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ' ' | '\t' => words.extend(word.take()),
            '|' => {
                words.extend(word.take());
                stages.push(std::mem::take(&mut words));
            }
            '\'' | '"' => {
                let word = word.get_or_insert_default();
                loop {
                    match chars.next().ok_or(UNCLOSED)? {
                        closing if closing == c => break,
                        '\\' if c == '"' => word.push(chars.next_if(|next| "\"\\$`".contains(*next)).unwrap_or('\\')),
                        other => word.push(other),
                    }
                }
            }
            '\\' => word.get_or_insert_default().push(chars.next().ok_or("it ends in a backslash")?),
            // Unquoted, these were meant for a shell, and passing them on as text would do something else.
            ';' | '&' | '<' | '>' | '`' | '\n' | '\r' => {
                return Err("there is no shell, so no redirection, ; or &. Only | joins commands, and stderr is \
                            captured anyway");
            }
            other => word.get_or_insert_default().push(other),
        }
    }
    words.extend(word);
    stages.push(words);
    match stages.len() {
        _ if stages.iter().any(Vec::is_empty) => Err("a stage of the pipeline is empty"),
        2..=16 => Ok(stages),
        _ => Err("a pipeline has 2 to 16 commands; for one, use run_unix_command"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn quotes_are_honoured() {
        assert_eq!(
            split(r#"grep "a|\"b\.c" 'd e'f ''|wc\ x"#).unwrap(),
            [vec!["grep", r#"a|"b\.c"#, "d ef", ""], vec!["wc x"]]
        );
        for bad in ["ls", "ls |", "ls || wc", "ls 'a | wc", "ls 2>/dev/null | wc", "ls; id | wc"] {
            assert!(split(bad).is_err(), "{bad}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// What the user is shown, split again, is what runs.
        #[test]
        fn the_summary_splits_back_into_the_same_words(stages in vec(vec("[a |'\"\\\\;&$\né]{0,6}", 1..4), 2..5)) {
            prop_assert_eq!(split(&command::parsed(stages.clone()).unwrap().summary), Ok(stages));
        }

        #[test]
        fn any_text_is_split_into_whole_stages_or_refused(text in "[a |'\"\\\\é]{0,24}") {
            prop_assert!(split(&text).map_or(true, |stages| stages.len() >= 2 && stages.iter().all(|stage| !stage.is_empty())));
        }
    }
}
