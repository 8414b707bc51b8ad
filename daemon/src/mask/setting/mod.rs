//! The literal value of a setting whose name says that it is a secret, in any common syntax.
//!
//! Code assigns to the same names, so a value counts only if it cannot well be code, a reference or a label.

mod block;
mod margin;
mod name;
mod unquoted;

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

pub use self::block::blocks;
use super::pattern;

/// What may stand between a name and its value. The first that matches tells the form.
const SEPARATORS: [(Form, &str); 8] = [
    (Form::Tight, "="),
    (Form::Fallback, ":[-=]"),
    (
        Form::Spaced,
        r#"(?:\\?["']\]?)?(?: ?: ?&?(?:'static )?(?:str|[Ss]tring)| string|\[\])?[ \t]{0,40}(?:=>|[:?]?=)[ \t]{0,40}"#,
    ),
    (Form::Colon, r#"(?:\\?["'])?[ \t]{0,40}:[ \t]{0,40}"#),
    (Form::Pair, r#"["']?,?[ \t\n+-]{0,80}"?[Vv]alue"?[:=] ?"#),
    (Form::Element, ">"),
    (Form::Argument, r#"["'], ?"#),
    (Form::Word, " "),
];
static SEPARATOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!("^(?:{})", SEPARATORS.map(|(_, source)| format!("({source})")).join("|"))));

const MAX_NAME: usize = 80;
/// Only so much of a value, and of the text before a name, is examined. That keeps the search linear.
const MAX_EXAMINED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `NAME=value`
    Tight,
    /// `${NAME:-value}`
    Fallback,
    /// `name = value`
    Spaced,
    /// `name: value`
    Colon,
    /// `{"name": "NAME", "value": "value"}`, and the same in YAML or XML
    Pair,
    /// `<name>value</name>`
    Element,
    /// `define("NAME", "value")`
    Argument,
    /// `--name value`
    Word,
}

#[derive(Clone)]
struct Setting<'a> {
    /// The end of its line up to the name.
    before: &'a str,
    name: &'a str,
    /// The end of the name, in lower case.
    keyword: String,
    separator: &'a str,
    form: Form,
}

pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let keyword = name::KEYWORD.find_at(text, at)?;
            at = keyword.end();
            let Some(setting) = Setting::read(text, keyword.range()).filter(Setting::fits_its_form) else { continue };
            let start = at + setting.separator.len();
            if let Some(value) = setting.secret_in(&text[start..]) {
                at = start + value.end;
                return Some(start + value.start..at);
            }
        }
    })
}

impl<'a> Setting<'a> {
    fn read(text: &'a str, keyword: Range<usize>) -> Option<Self> {
        let groups = SEPARATOR.captures(&text[keyword.end..])?;
        let mut forms = SEPARATORS.into_iter().zip(groups.iter().skip(1));
        let (form, separator) = forms.find_map(|((form, _), group)| Some((form, group?.as_str())))?;
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        let start = keyword.start - text[..keyword.start].bytes().rev().take(MAX_NAME).take_while(in_name).count();
        let before = text[text.ceil_char_boundary(start.saturating_sub(MAX_EXAMINED))..start].rsplit('\n').next()?;
        // Go's and Make's := is an assignment.
        let form =
            if form == Form::Fallback && separator == ":=" && !before.ends_with("${") { Form::Tight } else { form };
        Some(Self {
            before,
            name: &text[start..keyword.end],
            keyword: text[keyword].to_ascii_lowercase(),
            separator,
            form,
        })
    }

    fn fits_its_form(&self) -> bool {
        let Self { before, name, .. } = *self;
        let is_type = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        // As in AWS::IAM::AccessKey, or the arm of a match.
        if is_type && (before.ends_with("::") || self.separator.trim() == "=>") {
            return false;
        }
        match self.form {
            Form::Tight | Form::Spaced => true,
            Form::Fallback => before.ends_with("${"),
            // As in grep's /etc/passwd:root
            Form::Colon => !before.ends_with('/'),
            Form::Pair => {
                let field = before.trim_end_matches(['"', '\'', ' ', ':', '=']);
                field.len() < before.len() && ["name", "Name", "key", "Key"].iter().any(|word| field.ends_with(word))
            }
            Form::Element => before.ends_with('<'),
            Form::Argument => ["define('", "define(\"", "define( '"].iter().any(|call| before.ends_with(call)),
            Form::Word => {
                name.starts_with("--") || name.starts_with('-') && before.ends_with(' ') || before.ends_with("ENV ")
            }
        }
    }

    /// `rest` is all the text from the start of the value.
    fn secret_in(&self, rest: &str) -> Option<Range<usize>> {
        let unprefixed = rest.strip_prefix(['b', 'r', 'u']).unwrap_or(rest);
        let Some(quote) = ["\"", "'", "\\\""].into_iter().find(|quote| unprefixed.starts_with(quote)) else {
            return self.unquoted_secret(rest).map(|length| 0..length);
        };
        let start = rest.len() - unprefixed.len() + quote.len();
        let value = quoted(&rest[start..], quote)?;
        (!self.ends_a_string(quote, value) && self.is_secret(value)).then_some(start..start + value.len())
    }

    /// Whether the quote before `value` closes a string that the name is in, as in `input("Password: ") + "."`.
    fn ends_a_string(&self, quote: &str, value: &str) -> bool {
        let is_inside = (self.before.matches(quote).count() + self.separator.matches(quote).count()) % 2 == 1;
        value.starts_with(' ') || is_inside && !value.starts_with(char::is_alphanumeric)
    }
}

/// The string that `text` is inside, if it ends on this line.
fn quoted<'a>(text: &'a str, quote: &str) -> Option<&'a str> {
    let mut escaped = false;
    for (at, c) in text.char_indices() {
        if !escaped && text[at..].starts_with(quote) {
            return Some(&text[..at]);
        } else if c == '\n' {
            break;
        }
        escaped = !escaped && c == '\\';
    }
    None
}
