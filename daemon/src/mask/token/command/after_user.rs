//! `-u USER -p SECRET`, for a program that has no row. Its `-p` may be a port or a priority, so a word is not enough.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{argument, words::Word};
use crate::mask::{pattern, value::has_letter_and_digit};

static FLAGS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u) (?:-[uU] ?|--user(?:name)?[ =])\w[\w.@-]* -[pP] ?"));

const MIN_LENGTH: usize = 6;

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    FLAGS.find_iter(text).filter_map(|flags| {
        let word = Word::at(text, flags.end());
        let is_path_or_setting = word.text.contains(['/', '=']);
        if word.text.len() < MIN_LENGTH || !has_letter_and_digit(word.text) || is_path_or_setting {
            return None;
        }
        argument::secret(text, flags.start(), word)
    })
}
