//! A value with no quotes. In a settings file it is text, and in a program it is code.

use super::form::{Form, MAX_EXAMINED, Setting};
use crate::mask::value::{has_letter_and_digit, is_generated, is_scrambled, is_words};

impl Setting<'_> {
    /// The length of the secret that `rest` starts with.
    pub(super) fn unquoted_secret(&self, rest: &str) -> Option<usize> {
        let delimiters = self.delimiters();
        let ends = |c: char| match self.form {
            Form::Element => c == '<' || c == '\n',
            _ => c.is_whitespace() || "\"'`\\".contains(c) || delimiters.contains(c),
        };
        let examined = &rest[..rest.floor_char_boundary(MAX_EXAMINED)];
        let word = before_next_parameter(examined.split(ends).next()?);
        let (value, is_long) = (without_closing_punctuation(word), word.len() == examined.len());
        let is_text = match self.form {
            Form::Element => is_long || rest[word.len()..].starts_with("</"),
            Form::Argument => false,
            Form::Word => {
                self.is_variable() || has_letter_and_digit(value) && !value.starts_with('-') && !value.starts_with("2>")
            }
            // As in C's token::Kind, or a URN.
            Form::Colon if self.separator == ":" => false,
            _ => self.is_text(value, &examined[value.len()..]),
        };
        let whole =
            || if is_long { without_closing_punctuation(rest.split(ends).next().unwrap_or(word)) } else { value };
        (is_text && self.is_secret(value)).then(|| whole().len())
    }

    /// What ends a value in the list that this setting is part of: a URL's query, or a connection string.
    fn delimiters(&self) -> &'static str {
        match (self.form, self.before.trim_end_matches(' ').chars().next_back()) {
            (Form::Fallback, _) => "}",
            (Form::Tight, Some('?' | '&')) if !self.before.ends_with(' ') => "&#<>,",
            (Form::Tight, Some(';')) if !self.is_variable() => ";&",
            (Form::Tight, Some(',')) => ",",
            _ => "",
        }
    }

    /// Each rule decides what the ones before it have left.
    fn is_text(&self, value: &str, after: &str) -> bool {
        let head = value.trim_start_matches(|c: char| c.is_alphanumeric() || "_.".contains(c));
        let (is_name, has_parts) = (head.is_empty(), value.contains(['_', '.']));
        let opens = ["(", "[", "<", "::", "->", "!(", "?."].iter().any(|sign| head.starts_with(sign));
        // password = decode(x509Pw), and token: Win32::Handle
        let closes = value.ends_with([')', ']', '>', '(', '[']) || after.starts_with(['"', '\'']);
        let has_word =
            value[..value.len() - head.len()].split(|c: char| !c.is_ascii_lowercase()).any(|run| run.len() >= 5);
        if opens && (closes || has_word)
            || value.contains("::")
            || value.contains("->")
            || self.separator.contains("=>")
        {
            return false;
        }
        // password=kT9v(Q2mXw7Lp, user=bob
        if is_scrambled(value) || is_generated(value) && has_letter_and_digit(value) && !has_parts {
            return true;
        }
        // password: &str
        if opens || value.starts_with(['{', '&', '*', '!', '|', '>', '=', ':', '$', '@', '#', '-', '~', '%']) {
            return false;
        }
        // PASSWORD=example, but not dict(PASSWORD=settings.password)
        let is_shell = self.is_variable() || self.is_option() || self.delimiters().contains('&');
        if self.form == Form::Fallback || self.form == Form::Tight && is_shell {
            return !(is_name && has_parts && after.starts_with([',', ')']));
        }
        // connect(password=given), and password = a if b else c
        let remainder = after.trim_start_matches([' ', '\t']);
        let ends_line = remainder.is_empty() || remainder.starts_with(['\n', '#']);
        if after.starts_with([',', ';', ')', '}', ']']) || !ends_line && self.form != Form::Tight {
            return false;
        }
        // password = s3cr3t!
        if !is_name {
            return true;
        }
        // self.password = password2, and password: db_password
        let lower = value.to_lowercase();
        let is_variable = ["password", "secret", "token", "key"].iter().any(|word| lower.ends_with(word)) && has_parts;
        if is_variable || self.is_statement() || self.name.starts_with("self.") {
            return false;
        }
        // password: my_db_pass_2024
        if value.contains(|c: char| c.is_ascii_digit()) {
            return !(has_parts && is_words(value));
        }
        // password: Sunshine, but not password: SecretStr, password = config.db or {"token": given}
        let is_code = is_words(value) || value.contains('.') || self.separator.contains(['"', '\'']);
        ends_line && !is_code && (matches!(self.form, Form::Colon | Form::Pair) || !has_parts && !self.is_indented())
    }

    /// As in `--password=`, Java's `-Ddb.password=` and `mount -o user=bob,password=`.
    fn is_option(&self) -> bool {
        let mut words = self.before.rsplit(' ');
        match words.next() {
            _ if self.name.starts_with("--") || self.name.starts_with("-D") => true,
            // At the start of a line, a dash is a diff's.
            Some("") => self.name.starts_with('-') && !self.before.is_empty(),
            _ => words.next() == Some("-o"),
        }
    }

    /// Whether there is more code before the name: `let`, or another name.
    fn is_statement(&self) -> bool {
        let follows =
            self.before.strip_suffix(' ').is_some_and(|rest| rest.ends_with(|c: char| c == ',' || c.is_alphabetic()));
        self.form == Form::Spaced && follows && !self.before.ends_with("export ")
    }

    fn is_indented(&self) -> bool {
        self.before.ends_with("  ") || self.before.ends_with('\t')
    }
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
    let unopened = [('(', ')'), ('[', ']'), ('{', '}')].map(|(open, close)| (!word.contains(open)).then_some(close));
    word.trim_end_matches(|c| ",;:".contains(c) || unopened.contains(&Some(c)))
}
