//! Tells a secret value from what is often written in its place.

/// Words that stand where a value would, in code, schemas and logs.
const NOT_VALUES: &str = "any auto binary bool boolean buffer bytearray bytes callable char compat default dict \
    disabled empty enabled encrypted error expired false files filtered float hidden incorrect input int integer \
    invalid list masked missing never nil none null number object off optional prompt redacted required str \
    string text true undefined unknown unset valid value varchar void yes";

/// Whether it is filled in later, or was blanked out: `${NAME}`, `{{ name }}`, `%s`, `<yours>`, `****`.
pub fn is_template(value: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.:".contains(&byte));
    let is_variable = |name: &str| {
        let is_one_case = name == name.to_lowercase() || name == name.to_uppercase();
        is_name(name) && (is_one_case || !name.contains(|c: char| c.is_ascii_digit()))
    };
    let is_enclosed = |(open, close)| value.starts_with(open) && value.ends_with(close);
    let in_braces = |(_, rest): (&str, &str)| rest.split_once('}').is_some_and(|(name, _)| is_name(name));
    ["${", "$(", "{{", "#{", "<%", "%(", "***", "...", "…"].iter().any(|sign| value.contains(sign))
        || value.strip_prefix('$').is_some_and(is_variable)
        || value.split_once('{').is_some_and(in_braces)
        || [('<', '>'), ('[', ']'), ('{', '}'), ('%', '%'), ('@', '@'), ('`', '`')].into_iter().any(is_enclosed)
        || ["%s", "%v", "%@", "[masked"].contains(&value)
        || value.starts_with("%s:")
        || value.chars().all(|c| "xX*•".contains(c))
}

/// Whether it says where the secret is, or that there is none: a template, a variable's name, a path, a URL.
pub fn is_reference(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_constant = value.contains('_') && value.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start)) && !is_generated(value);
    is_template(value)
        || is_constant
        || is_path
        || value.contains("://")
        || ["your", "<your", "arn:", "env:", "file:", "vault:", "enc[", "enc("]
            .iter()
            .any(|start| lower.starts_with(start))
        || NOT_VALUES.split(' ').any(|word| word == lower)
}

/// Whether a machine made it up: a UUID, a hash, or a long word that keeps changing between capitals, small letters and digits.
pub fn is_generated(value: &str) -> bool {
    const MIN_LENGTH: usize = 16;
    let is_hex = (value.split('-').map(str::len).eq([8, 4, 4, 4, 12]) || value.len() >= 32 && !value.contains('-'))
        && value.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    let is_random = |word: &str| {
        let changes = word.as_bytes().windows(2).filter(|pair| match (pair[0], pair[1]) {
            // As in every name of several words.
            (b'A'..=b'Z', b'a'..=b'z') => false,
            (one, next) => {
                one.is_ascii_digit() != next.is_ascii_digit() || one.is_ascii_uppercase() != next.is_ascii_uppercase()
            }
        });
        let least = if word.contains(|c: char| c.is_ascii_digit()) { word.len() / 8 } else { word.len() / 5 };
        word.len() >= MIN_LENGTH && changes.count() > least && !is_words(word)
    };
    is_hex || value.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c)).any(is_random)
}

/// Whether most of it is capitalised words, as a type's name is: `X509RequestOptions`.
pub fn is_words(value: &str) -> bool {
    let after_capitals = value.split(|c: char| c.is_ascii_uppercase()).skip(1);
    let lengths = after_capitals.map(|rest| 1 + rest.bytes().take_while(u8::is_ascii_lowercase).count());
    let words: Vec<_> = lengths.filter(|&length| length >= 3).collect();
    words.len() >= 2 && words.iter().sum::<usize>() * 3 >= value.len() * 2
}

pub fn has_letter_and_digit(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_alphabetic()) && value.contains(|c: char| c.is_ascii_digit())
}
