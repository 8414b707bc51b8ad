//! The literal value of a setting whose name says that it is a secret, in any common syntax.
//!
//! Code assigns to the same names, so a value counts only if it cannot well be code, a reference or a label.

mod block;
mod form;
mod margin;
mod name;
#[cfg(test)]
mod tests;
mod unquoted;

use std::ops::Range;

pub use self::block::blocks;
use self::form::Setting;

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

impl Setting<'_> {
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
