//! The literal value of a setting whose name says that it is a secret, in any common syntax.
//!
//! Code assigns to the same names, so a value counts only if it cannot well be code, a reference or a label.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    pattern,
    value::{has_letter_and_digit, is_generated, is_reference, is_words},
};

/// How such a name ends. `password_file` and `max_tokens` do not.
static NAME_END: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u)
        (?: pass(?:word|wd|phrase)? | pwd | secret | token
          | (?:api|access|account|auth|client|encryption|master|preshared|private|secret|signing)[_.-]?key )
        (?: [_-](?:base|data|dev|new|old|prod|production|staging|test) | _?[0-9] )? \b",
    )
});
/// From the end of the name to the start of the value. The group that matches tells the [`Form`].
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x-u) ^(?:
          (=)
        | (?:\\?["']\]?)? (?: \x20?:\x20?&?(?:'static\x20)?(?:str|[Ss]tring) | \x20string | \[\] )? [\x20\t]{0,40}(=>|:=|=)[\x20\t]{0,40}
        | (?:\\?["'])? \x20?(:)[\x20\t]{0,40}
        | ["']?\n[\x20+-]{0,40}(value:)\x20+
        | (>)
        | (["'],)\x20?
        | (\x20)
        )"#,
    )
});

/// These make a name a credential's, where `token` alone may be a parser's.
const TOKEN_KINDS: [&str; 9] = ["access", "api", "auth", "bearer", "bot", "private", "refresh", "security", "session"];
/// These make it a cursor's or a request's.
const NOT_SECRET: [&str; 12] = [
    "change",
    "continuation",
    "creation",
    "idempotency",
    "input",
    "next",
    "output",
    "page",
    "pagination",
    "progress",
    "request",
    "starting",
];
const KEYWORDS: [&str; 5] = ["pass", "pwd", "secret", "token", "key"];
const MAX_NAME: usize = 80;
/// Only so much of a value is examined, which keeps the search linear.
const MAX_EXAMINED: usize = 256;
const MIN_PASSWORD: usize = 4;
const MIN_TOKEN: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// `NAME=value`
    Tight,
    /// `name = value`
    Spaced,
    /// `name: value`
    Colon,
    /// Kubernetes' `name: NAME`, with `value: value` on the next line
    NextLine,
    /// `<name>value</name>`
    Element,
    /// `define("NAME", "value")`
    Argument,
    /// `--name value`
    Word,
}

const FORMS: [Form; 7] =
    [Form::Tight, Form::Spaced, Form::Colon, Form::NextLine, Form::Element, Form::Argument, Form::Word];

struct Setting<'a> {
    /// All the text before the name.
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
            let keyword = NAME_END.find_at(text, at)?;
            at = keyword.end();
            let Some((setting, start)) = Setting::read(text, keyword.range()) else { continue };
            if let Some(value) = setting.secret_in(&text[start..]) {
                at = start + value.end;
                return Some(start + value.start..at);
            }
        }
    })
}

impl<'a> Setting<'a> {
    /// With the place at which its value starts.
    fn read(text: &'a str, keyword: Range<usize>) -> Option<(Self, usize)> {
        let separator = SEPARATOR.captures(&text[keyword.end..])?;
        let (form, _) = FORMS.into_iter().zip(separator.iter().skip(1)).find(|(_, group)| group.is_some())?;
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
        let start = keyword.start - text[..keyword.start].bytes().rev().take(MAX_NAME).take_while(in_name).count();
        let (before, name) = (&text[..start], &text[start..keyword.end]);
        let separator = separator.get_match().as_str();
        let is_type = name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
        let fits = match form {
            // It names a program.
            _ if name.to_ascii_lowercase().ends_with("askpass") => false,
            // As in AWS::IAM::AccessKey, or the arm of a match.
            _ if is_type && (before.ends_with("::") || separator.trim() == "=>") => false,
            Form::NextLine => before.trim_end_matches(['"', '\'']).ends_with("name: "),
            Form::Element => before.ends_with('<'),
            Form::Argument => ["define('", "define(\"", "define( '"].iter().any(|call| before.ends_with(call)),
            Form::Word => name.starts_with("--") || before.ends_with("ENV "),
            // As in grep's /etc/passwd:root
            Form::Colon => !before.ends_with('/'),
            Form::Tight | Form::Spaced => true,
        };
        let setting = Self { before, name, keyword: text[keyword.clone()].to_ascii_lowercase(), separator, form };
        fits.then(|| (setting, keyword.end + separator.len()))
    }

    /// `rest` is all the text from the start of the value.
    fn secret_in(&self, rest: &str) -> Option<Range<usize>> {
        let unprefixed = rest.strip_prefix(['b', 'r', 'u']).unwrap_or(rest);
        if let Some(quote) = ["\"", "'", "\\\""].into_iter().find(|quote| unprefixed.starts_with(quote)) {
            let start = rest.len() - unprefixed.len() + quote.len();
            let value = quoted(&rest[start..], quote)?;
            let is_secret = !self.ends_a_string(quote, value) && self.is_secret(value);
            return is_secret.then_some(start..start + value.len());
        }
        let ends = |c: char| match self.form {
            Form::Element => c == '<' || c == '\n',
            _ => c.is_whitespace() || "\"'`\\".contains(c) || self.delimiters().contains(c),
        };
        let examined = &rest[..rest.floor_char_boundary(MAX_EXAMINED)];
        let word = before_next_parameter(examined.split(ends).next()?);
        let value = without_closing_punctuation(word);
        let after = &rest[value.len()..];
        let is_literal = match self.form {
            Form::Element => word.len() == examined.len() || rest[word.len()..].starts_with("</"),
            Form::Argument => false,
            Form::Word => self.is_variable() || has_letter_and_digit(value) && !value.starts_with('-'),
            // As in C's token::Kind, or a URN.
            Form::Colon if self.separator == ":" => false,
            _ => !is_expression(value) && self.is_bare_literal(value, after),
        };
        (is_literal && self.is_secret(value)).then(|| match word.len() == examined.len() {
            true => 0..without_closing_punctuation(rest.split(ends).next().unwrap_or(word)).len(),
            false => 0..value.len(),
        })
    }

    /// Whether the quote before `value` closes a string that the name is in, as in `input("Password: ") + "."`.
    fn ends_a_string(&self, quote: &str, value: &str) -> bool {
        let near = &self.before[self.before.ceil_char_boundary(self.before.len().saturating_sub(MAX_EXAMINED))..];
        let line = near.rsplit('\n').next().unwrap_or(near);
        let is_inside = (line.matches(quote).count() + self.separator.matches(quote).count()) % 2 == 1;
        value.starts_with([' ', ')', ',']) || is_inside && !value.starts_with(char::is_alphanumeric)
    }

    /// What ends a value in the list that this setting is part of: a URL's query, or a connection string.
    fn delimiters(&self) -> &'static str {
        match self.before.trim_end_matches(' ').chars().next_back().filter(|_| self.form == Form::Tight) {
            Some('?' | '&') if !self.before.ends_with(' ') => "&#<>,",
            Some(';') if !self.is_variable() => ";&",
            Some(',') => ",",
            _ => "",
        }
    }

    /// As environment variables are named.
    fn is_variable(&self) -> bool {
        !self.name.contains(|c: char| c.is_ascii_lowercase())
    }

    /// Whether a word with no quotes is text, and not the name of a variable or a type.
    fn is_bare_literal(&self, value: &str, after: &str) -> bool {
        let is_name = value.chars().all(|c| c.is_alphanumeric() || "_.".contains(c));
        let is_plain_name = is_name && !is_generated(value) && value.contains(['_', '.']);
        let in_list = self.delimiters().contains('&');
        if self.form == Form::Tight && (self.is_variable() || self.name.starts_with("--") || in_list) {
            return !(is_plain_name && after.starts_with([',', ')']));
        }
        let remainder = after.trim_start_matches([' ', '\t']);
        let ends_line = remainder.is_empty() || remainder.starts_with(['\n', '#']);
        let goes_on_as_code = after.starts_with([',', ';', ')', '}', ']']) || (!ends_line && self.form != Form::Tight);
        match value {
            _ if is_generated(value) && has_letter_and_digit(value) && !is_plain_name => true,
            _ if goes_on_as_code || is_plain_name => false,
            _ if !is_name || value.contains(|c: char| c.is_ascii_digit()) => true,
            _ if self.separator.contains(['"', '\'']) => false,
            _ if self.form == Form::Tight || self.form == Form::Spaced => {
                ends_line && !self.is_statement() && !is_words(value)
            }
            _ => self.is_variable() || !value.contains(char::is_uppercase),
        }
    }

    /// Code is indented, or has more before the name: `let`, or another name.
    fn is_statement(&self) -> bool {
        let follows = |rest: &str| rest.ends_with(|c: char| c == ' ' || c == ',' || c.is_alphabetic());
        let follows_code = self.before.strip_suffix(' ').is_some_and(follows) && !self.before.ends_with("export ");
        follows_code || self.before.ends_with('\t') || self.name.starts_with("self.")
    }

    fn is_secret(&self, value: &str) -> bool {
        let value = &value[..value.floor_char_boundary(MAX_EXAMINED)];
        let is_cursor = self.keyword.starts_with("token") && self.is_one_of(&NOT_SECRET);
        if is_cursor || is_reference(value) || self.is_label(value) {
            return false;
        }
        if self.names_a_credential() {
            return value.len() >= MIN_PASSWORD && value.contains(char::is_alphanumeric);
        }
        let looks_made_up = value.len() >= MIN_TOKEN && has_letter_and_digit(value) && !is_words(value);
        !value.contains(' ') && (is_generated(value) || looks_made_up)
    }

    /// Whether the word before the keyword is.
    fn is_one_of(&self, kinds: &[&str]) -> bool {
        let qualifier = self.name[..self.name.len() - self.keyword.len()].to_ascii_lowercase();
        kinds.iter().any(|kind| qualifier.trim_end_matches(['_', '-', '.']).ends_with(kind))
    }

    /// Otherwise the name is also an everyday word of programs, and the value must look the part.
    fn names_a_credential(&self) -> bool {
        let is_set_as_variable = self.is_variable() && self.form != Form::Spaced && self.name.contains('_');
        match &self.keyword {
            keyword if keyword.starts_with("token") => is_set_as_variable || self.is_one_of(&TOKEN_KINDS),
            keyword if ["passw", "passp", "secret", "api"].iter().any(|start| keyword.starts_with(start)) => true,
            keyword if keyword.starts_with("pwd") => is_set_as_variable || self.delimiters().contains(';'),
            _ => is_set_as_variable,
        }
    }

    /// Whether it is a field's name or a message about the setting, as in `"password": "Enter your password"`.
    fn is_label(&self, value: &str) -> bool {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        let (name, lower) = (letters(self.name), value.to_lowercase());
        let is_sentence = value.contains(' ')
            && (value.starts_with(|c: char| !c.is_ascii_lowercase())
                || KEYWORDS.iter().any(|word| lower.contains(word)));
        let is_translation = !value.is_ascii() && value.chars().all(char::is_alphabetic);
        is_sentence
            || is_translation
            || name.ends_with(&letters(value))
            || letters(value).ends_with(&name) && name.len() > 8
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

/// A call, an index, a pointer, a generic type, or the opening of a block.
fn is_expression(value: &str) -> bool {
    let after_name = value.trim_start_matches(|c: char| c.is_alphanumeric() || "_.".contains(c));
    let is_call = ["(", "[", "<", "::", "->", "!(", "?."].iter().any(|sign| after_name.starts_with(sign));
    is_call || value.starts_with(['{', '&', '*', '!', '|', '>', '=', ':', '$', '@', '#', '-', '~', '%'])
}

/// As in the body of a form: `a&name=b`.
fn before_next_parameter(word: &str) -> &str {
    let is_parameter = |rest: &str| {
        let after_name = rest.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '_');
        after_name.len() + 1 < rest.len() && after_name.starts_with('=')
    };
    word.match_indices('&').find(|(at, _)| is_parameter(&word[at + 1..])).map_or(word, |(at, _)| &word[..at])
}

/// Punctuation that belongs to the list or call around a word.
fn without_closing_punctuation(word: &str) -> &str {
    let is_closing = |c: char| match c {
        ')' => !word.contains('('),
        ']' => !word.contains('['),
        '}' => !word.contains('{'),
        _ => ",;:".contains(c),
    };
    word.trim_end_matches(is_closing)
}
