//! A setting's name, and the syntax that joins it to its value.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::mask::pattern;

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
pub const MAX_EXAMINED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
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
pub struct Setting<'a> {
    /// The end of its line up to the name.
    pub before: &'a str,
    pub name: &'a str,
    /// The end of the name, in lower case.
    pub keyword: String,
    pub separator: &'a str,
    pub form: Form,
}

impl<'a> Setting<'a> {
    pub fn read(text: &'a str, keyword: Range<usize>) -> Option<Self> {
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

    pub fn fits_its_form(&self) -> bool {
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
}
