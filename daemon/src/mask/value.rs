//! Tells a secret value from what is often written in its place.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

/// Words that stand where a value would, in code, schemas and logs.
const NOT_VALUES: &str = "any auto binary bool boolean buffer bytearray bytes callable char compat default dict \
    disabled empty enabled encrypted error expired false files filtered float hidden incomplete incorrect input int integer \
    invalid list masked missing never nil none null number object off optional prompt redacted required str \
    string text true undefined unknown unset valid value varchar void yes";

/// A generated password may hold `$(` or `{`, so in the middle of a value only what is well formed counts.
static TEMPLATE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u)
          ^(?: \$[{(] | \{\{ | \#\{ | <% | %s: | \.\.\. | \*\*\* | \{[\w.:]*\} | \[masked$ )
        | \$\{[A-Za-z_]\w+[}:.] | \$\((?:[A-Z_]+\)|[a-z]+\x20) | \{\{\x20?[.a-z_]+ | \#\{[@a-z_]+ | %\([a-z_]+\)s | \*{4}
        | (?: \{[\w.:]*\} | \.\.\. | \*\*\* )$
        | ^(?: \$[A-Z0-9_.:]+ | \$[a-z0-9_.:]+ | \$[A-Za-z_.:]+ | %[sv@] | %\w+% | @\w+@ | [xX*]+ )$",
    )
});

/// Whether it is filled in later, or was blanked out: `${NAME}`, `{{ name }}`, `%s`, `<yours>`, `****`.
pub fn is_template(value: &str) -> bool {
    let is_enclosed = |(open, close)| value.starts_with(open) && value.ends_with(close);
    TEMPLATE.is_match(value)
        || value.contains(['…', '•'])
        || [('<', '>'), ('[', ']'), ('{', '}'), ('`', '`')].into_iter().any(is_enclosed)
}

/// Whether it says where the secret is, or that there is none: a template, a name, a path, a URL, a version, a code.
pub fn is_reference(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_constant = value.contains('_') && value.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start)) && !is_generated(value);
    let number = value.trim_start_matches(['^', '~', '>', '<', '=', 'v']);
    let is_version = number.contains('.') && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    is_template(value)
        || is_version
        || value.starts_with("0x") && value.len() <= 10
        || is_constant
        || is_path
        || value.contains("://")
        || ["your", "<your", "arn:", "env:", "file:", "vault:", "enc[", "enc("]
            .iter()
            .any(|start| lower.starts_with(start))
        || is_listed(value, NOT_VALUES)
}

/// Whether a machine made it up: a UUID, a hash, or a long word that keeps changing.
pub fn is_generated(value: &str) -> bool {
    const MIN_LENGTH: usize = 16;
    let is_hex = (value.split('-').map(str::len).eq([8, 4, 4, 4, 12]) || value.len() >= 32 && !value.contains('-'))
        && value.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    let is_random = |word: &str| {
        let least = if word.contains(|c: char| c.is_ascii_digit()) { word.len() / 8 } else { word.len() / 5 };
        word.len() >= MIN_LENGTH && changes(word) > least && !is_words(word)
    };
    is_hex
        || value.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)).any(is_random)
        || value.len() >= MIN_LENGTH && is_scrambled(value)
}

/// Whether no programmer would have it for a name, short as it may be: it keeps changing, and has few words in it.
pub fn is_scrambled(value: &str) -> bool {
    const MIN_LENGTH: usize = 8;
    let words = value.split(|c: char| !c.is_ascii_lowercase()).map(str::len).filter(|&length| length >= 3);
    let (in_words, changes) = (words.map(|length| length + 1).sum::<usize>(), changes(value));
    let is_busy = changes * 3 > value.len() || changes >= 3 && in_words * 2 <= value.len();
    value.len() >= MIN_LENGTH && is_busy && value.contains(|c: char| c.is_ascii_lowercase()) && !is_words(value)
}

/// Between capitals, small letters and digits, with any signs left out.
fn changes(text: &str) -> usize {
    let characters: Vec<_> = text.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let is_change = |pair: &&[u8]| match (pair[0], pair[1]) {
        // As in every name of several words.
        (b'A'..=b'Z', b'a'..=b'z') => false,
        (one, next) => {
            one.is_ascii_digit() != next.is_ascii_digit() || one.is_ascii_uppercase() != next.is_ascii_uppercase()
        }
    };
    characters.windows(2).filter(is_change).count()
}

/// Whether most of it is capitalised words, as a type's name is: `X509RequestOptions`.
pub fn is_words(value: &str) -> bool {
    let after_capitals = value.split(|c: char| c.is_ascii_uppercase()).skip(1);
    let lengths = after_capitals.map(|rest| 1 + rest.bytes().take_while(u8::is_ascii_lowercase).count());
    let words: Vec<_> = lengths.filter(|&length| length >= 3).collect();
    words.len() >= 2 && words.iter().sum::<usize>() * 3 >= value.len() * 2
}

/// Whether it is one of the words that `list` has between its spaces, in any letter case.
pub fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known.eq_ignore_ascii_case(word))
}

pub fn has_letter_and_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_alphabetic()) && value.contains(|c: char| c.is_ascii_digit())
}
