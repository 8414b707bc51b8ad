//! An answer that is the text of a JSON string, unwrapped as it arrives.

/// A surrogate pair.
const LONGEST_ESCAPE: usize = 12;
const LONGEST_ENDING: usize = 64;

/// It is given what follows the opening quote.
#[derive(Default)]
pub struct Unwrapper {
    /// An escape that is not whole yet, or a quote that may be the last.
    pending: String,
}

impl Unwrapper {
    pub fn push(&mut self, text: &str, out: &mut String) {
        self.pending += text;
        let mut rest = self.pending.as_str();
        loop {
            let (plain, special) = rest.split_at(rest.find(['\\', '"']).unwrap_or(rest.len()));
            *out += plain;
            rest = special;
            if let Some((c, length)) = escape(rest) {
                out.push(c);
                rest = &rest[length..];
            } else if rest.is_empty() || may_be_an_escape(rest) || may_be_the_ending(rest) {
                break;
            } else {
                // With no schema to hold it to JSON, a model may leave a quote or a backslash bare.
                *out += &rest[..1];
                rest = &rest[1..];
            }
        }
        self.pending = rest.to_owned();
    }

    pub fn finish(&mut self, out: &mut String) {
        if !may_be_the_ending(&self.pending) {
            *out += &self.pending;
        }
    }
}

/// The character, and the length of its escape.
fn escape(text: &str) -> Option<(char, usize)> {
    let decoded = |length| serde_json::from_str(&format!("\"{}\"", text.get(..length)?)).ok().zip(Some(length));
    [2, 6, LONGEST_ESCAPE].into_iter().filter(|_| text.starts_with('\\')).find_map(decoded)
}

fn may_be_an_escape(text: &str) -> bool {
    let is_part = |c: char| c.is_ascii_hexdigit() || "\\u".contains(c);
    text == "\\" || (text.starts_with("\\u") && text.len() < LONGEST_ESCAPE && text.chars().all(is_part))
}

fn may_be_the_ending(text: &str) -> bool {
    text.starts_with('"') && text.len() < LONGEST_ENDING && "\"}```".starts_with(&text.replace(char::is_whitespace, ""))
}
