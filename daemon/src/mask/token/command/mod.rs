//! Passwords on command lines, as `ps`, a shell's history and scripts show them.

mod after_user;
mod argument;
mod flag;
mod fused;
mod programs;
#[cfg(test)]
mod tests;
mod words;

use std::{cmp::Reverse, collections::HashMap, ops::Range, sync::LazyLock};

use regex::Regex;

use self::{
    programs::{PROGRAMS, PasswordAt, Program, WRAPPED},
    words::{Word, Words},
};
use crate::mask::{pattern, value::is_listed};

const MAX_WORDS: usize = 48;
/// A host or a user may have the program's name. Each use of it starts a search, so none need go on for long.
const MAX_REPEATS: usize = 2;
/// Flags of `find` and of compilers, which follow a path such as `/usr/include/mysql`.
const OTHER_FLAGS: &str = "-path -pedantic -perm -pipe -print -print0 -printf -prune -pthread";

static BY_NAME: LazyLock<HashMap<&str, Vec<&Program>>> = LazyLock::new(|| {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for program in PROGRAMS {
        for name in program.names.split(' ') {
            by_name.entry(name).or_default().push(program);
        }
    }
    by_name
});
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let mut names: Vec<_> = BY_NAME.keys().copied().collect();
    // So that mariadb-dump is not taken for mariadb.
    names.sort_by_key(|name| (Reverse(name.len()), *name));
    pattern(&format!(r"(?-u)\b(?:{})[0-9]*(?:\.exe)?\b", names.join("|")))
});

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let known = NAME.find_iter(text).flat_map(move |found| {
        let name = found.as_str().trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit());
        let programs = BY_NAME.get(name).into_iter().flatten();
        programs.flat_map(move |program| secrets(text, found.range(), program))
    });
    known.chain(flag::find(text)).chain(after_user::find(text))
}

/// In the command whose program is named at `name`.
fn secrets(text: &str, name: Range<usize>, program: &Program) -> Vec<Range<usize>> {
    if text[name.end..].starts_with('-') {
        return Vec::from_iter(fused::after_program(text, name, program));
    }
    let words = arguments(text, name.clone(), program);
    let candidates = program.places.iter().flat_map(|place| place.candidates(&words));
    candidates.filter_map(|word| argument::secret(text, name.start, word)).collect()
}

/// The words after the program, or after its subcommand.
fn arguments<'a>(text: &'a str, name: Range<usize>, program: &Program) -> Vec<Word<'a>> {
    let mut words: Vec<Word> = Vec::new();
    let mut repeats = 0;
    for word in Words::after(text, name.end).take(MAX_WORDS).take_while(|word| !is_listed(word.text, WRAPPED)) {
        words.push(word);
        repeats += usize::from(word.text.rsplit('/').next() == Some(&text[name.clone()]));
        if repeats == MAX_REPEATS {
            break;
        }
    }
    if program.subcommands.is_empty() {
        return words;
    }
    let is_subcommand = |word: &Word| program.subcommands.split(' ').any(|known| known == word.text);
    // Only flags and their values, or the name of a group, come before it.
    let subcommand = words.iter().take(4).position(is_subcommand);
    subcommand.map(|at| words.split_off(at + 1)).unwrap_or_default()
}

impl PasswordAt {
    /// The words, or parts of words, that stand in this place.
    fn candidates<'a>(self, words: &[Word<'a>]) -> Vec<Word<'a>> {
        match self {
            Self::Flag(flags) => each_flag(flags, words, value_of),
            Self::Next(flags) => each_flag(flags, words, |flag, word, next| next.filter(|_| word.text == flag)),
            Self::Joined(flags) => each_flag(flags, words, |flag, word, _| joined_to(flag, word)),
            Self::Login(flags, sign) => each_flag(flags, words, |flag, word, next| {
                let login = value_of(flag, word, next)?;
                Some(login.after(login.text.find(sign)? + 1))
            }),
            Self::Operand(position) => Vec::from_iter(operand(words, position)),
            Self::Connect => words.iter().copied().filter_map(connect_password).collect(),
            Self::Htpasswd => Vec::from_iter(htpasswd_password(words)),
        }
    }
}

/// `read` is given a flag, a word and the word after it.
fn each_flag<'a>(
    flags: &str,
    words: &[Word<'a>],
    read: impl Fn(&str, Word<'a>, Option<Word<'a>>) -> Option<Word<'a>>,
) -> Vec<Word<'a>> {
    let mut values = Vec::new();
    for (at, word) in words.iter().enumerate() {
        values.extend(flags.split(' ').filter_map(|flag| read(flag, *word, words.get(at + 1).copied())));
    }
    values
}

fn value_of<'a>(flag: &str, word: Word<'a>, next: Option<Word<'a>>) -> Option<Word<'a>> {
    let is_short = flag.len() == 2;
    match word.text.strip_prefix(flag) {
        Some("") => next,
        Some(rest) if rest.starts_with('=') => Some(word.after(flag.len() + 1)),
        Some(_) if is_short => joined_to(flag, word),
        None if is_short && short_flags(word).is_some_and(|letters| letters.ends_with(&flag[1..])) => next,
        _ => None,
    }
}

fn joined_to<'a>(flag: &str, word: Word<'a>) -> Option<Word<'a>> {
    (word.text.starts_with(flag) && !is_listed(word.text, OTHER_FLAGS)).then(|| word.after(flag.len()))
}

/// The letters of `-sSu`. In `-uapp` they are a user's name.
fn short_flags(word: Word<'_>) -> Option<&str> {
    let letters = word.text.strip_prefix('-')?;
    let are_flags = letters.len() <= 5 && letters.bytes().all(|byte| byte.is_ascii_alphabetic());
    (are_flags && !letters.starts_with(['u', 'U', 'h'])).then_some(letters)
}

fn operand<'a>(words: &[Word<'a>], position: usize) -> Option<Word<'a>> {
    let mut operands = words.iter().copied().filter(|word| !word.text.starts_with('-'));
    // As in `vault login -method=userpass username=bob`.
    operands.nth(position - 1).filter(|word| !word.text.trim_end_matches('=').contains('='))
}

fn connect_password(word: Word<'_>) -> Option<Word<'_>> {
    let (user, rest) = word.text.split_once('/')?;
    let user = user.strip_prefix("userid=").unwrap_or(user);
    if user.is_empty() || !user.chars().all(|c| c.is_alphanumeric() || "_$#".contains(c)) {
        return None;
    }
    let password = rest.rsplit_once('@').map_or(rest, |(password, _)| password);
    let login = Word { text: &word.text[..word.text.len() - rest.len() + password.len()], ..word };
    (!password.contains('/')).then(|| login.after(word.text.len() - rest.len()))
}

fn htpasswd_password<'a>(words: &[Word<'a>]) -> Option<Word<'a>> {
    let letters: String = words.iter().copied().map_while(|word| short_flags(word).or(cost(word))).collect();
    let position = 3 - usize::from(letters.contains('n')) + usize::from(letters.contains('C'));
    operand(words, position).filter(|_| letters.contains('b'))
}

/// The number after `htpasswd -C`.
fn cost(word: Word<'_>) -> Option<&str> {
    word.text.parse::<u8>().is_ok().then_some(word.text)
}
