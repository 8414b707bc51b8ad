//! Cuts a prompt's body into text, variables, commands and ERB tags, in one pass.

use super::fault::{Fault, fault};

#[derive(Debug, PartialEq)]
pub enum Token {
    Text(String),
    Variable(String),
    Command(String),
    /// `<%= code %>`
    Print(String),
    /// `<% code %>`
    Code(String),
}

#[derive(Clone, Copy)]
pub struct Features {
    pub shell: bool,
    pub erb: bool,
}

/// Each token of `text[start..]`, with its offset.
pub fn scan(text: &str, start: usize, features: Features) -> Result<Vec<(usize, Token)>, Fault> {
    let (mut tokens, mut plain, mut at, mut fence) = (Vec::new(), String::new(), start, None);
    let mut span_end = 0;
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        if at == start || text[..at].ends_with('\n') {
            fence = fence_after(rest, fence);
        }
        let shell = features.shell && fence.is_none();
        let (token, length) = match c {
            '`' if fence.is_none() && at >= span_end => {
                let marks = rest.len() - rest.trim_start_matches('`').len();
                span_end = at + code_span(rest, marks).unwrap_or(0);
                plain += &rest[..marks];
                (None, marks)
            }
            // In code it is an example of a comment.
            '<' if rest.starts_with("<!--") && at < span_end => {
                let length = text[at..span_end].find("-->").map_or(4, |end| end + 3);
                plain += &rest[..length];
                (None, length)
            }
            '<' if rest.starts_with("<!--") && fence.is_none() => (
                None,
                rest[4..].find("-->").map_or_else(|| fault(at, "this comment is never closed with -->"), Ok)? + 7,
            ),
            '<' if features.erb && rest.starts_with("<%%") => {
                plain += "<%";
                (None, 3)
            }
            '<' if features.erb && rest.starts_with("<%") => tag(rest, at, &mut plain)?,
            '\\' if shell && rest.starts_with("\\$") => {
                plain.push('$');
                (None, 2)
            }
            '$' if shell && rest.starts_with("$(") => command(rest, at, features.erb)?,
            '$' if shell && let Some((name, after)) = variable_at(&rest[1..]) => {
                (Some(Token::Variable(name.into())), rest.len() - after.len())
            }
            _ => {
                plain.push(c);
                (None, c.len_utf8())
            }
        };
        if let Some(token) = token {
            tokens.extend([(at, Token::Text(std::mem::take(&mut plain))), (at, token)]);
        }
        at += length;
    }
    tokens.push((at, Token::Text(plain)));
    Ok(tokens)
}

#[derive(Clone, Copy)]
struct Fence {
    mark: char,
    length: usize,
    is_quoted: bool,
}

/// The fence that is open after the line that `rest` starts with. One may open in a list item or a quote.
fn fence_after(rest: &str, open: Option<Fence>) -> Option<Fence> {
    let whole = rest.split('\n').next().unwrap_or_default().trim();
    let line = match open {
        None => whole.trim_start_matches(|c: char| c.is_ascii_digit() || " >-*+.)".contains(c)),
        Some(fence) if fence.is_quoted && !whole.starts_with('>') => return fence_after(rest, None),
        Some(fence) if fence.is_quoted => whole.trim_start_matches(['>', ' ']),
        Some(_) => whole,
    };
    let Some(mark) = line.chars().next().filter(|mark| matches!(mark, '`' | '~')) else { return open };
    let info = line.trim_start_matches(mark);
    let (length, is_quoted) = (line.len() - info.len(), whole.starts_with('>'));
    match open {
        None => (length >= 3 && !(mark == '`' && info.contains('`'))).then_some(Fence { mark, length, is_quoted }),
        Some(fence) => open.filter(|_| mark != fence.mark || length < fence.length || !info.is_empty()),
    }
}

/// The length of the inline code that `rest` opens with so many backticks, if it closes soon and on this line.
fn code_span(rest: &str, marks: usize) -> Option<usize> {
    const MAX_BYTES: usize = 500;
    let line = rest[..rest.floor_char_boundary(MAX_BYTES)].split('\n').next()?;
    Some(line.get(marks..)?.find(&rest[..marks])? + 2 * marks)
}

fn tag(rest: &str, at: usize, plain: &mut String) -> Result<(Option<Token>, usize), Fault> {
    let end = rest[2..]
        .find("%>")
        .map_or_else(|| fault(at, "this tag is never closed with %>. For a literal one, write <%%"), Ok)?
        + 2;
    let (code, trims) = rest[2..end].strip_suffix('-').map_or((&rest[2..end], false), |code| (code, true));
    let token = match code.split_at_checked(1) {
        Some(("#", _)) => None,
        Some(("=", code)) => Some(Token::Print(code.into())),
        Some(("-", code)) => {
            plain.truncate(plain.trim_end_matches([' ', '\t']).len());
            Some(Token::Code(code.into()))
        }
        _ => Some(Token::Code(code.into())),
    };
    Ok((token, end + 2 + usize::from(trims && rest[end + 2..].starts_with('\n'))))
}

fn command(rest: &str, at: usize, erb: bool) -> Result<(Option<Token>, usize), Fault> {
    let (mut depth, mut quote, mut chars) = (0_usize, None, rest.char_indices());
    while let Some((index, c)) = chars.next() {
        match (c, quote) {
            ('<', _) if erb && rest[index..].starts_with("<%") => {
                return fault(
                    at + index,
                    "a value in a command would become code. Write \"$ASH_PARAM_NAME\" for the parameter name",
                );
            }
            ('\\', None | Some('"')) => _ = chars.next(),
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            ('(', None) => depth += 1,
            (')', None) if depth == 1 => return Ok((Some(Token::Command(rest[2..index].into())), index + 1)),
            (')', None) => depth -= 1,
            _ => {}
        }
    }
    fault(at, "this command is never closed with ). For a literal dollar sign, write \\$")
}

/// The upper-case name that `text` starts with, bare or in braces, and what follows it.
pub fn variable_at(text: &str) -> Option<(&str, &str)> {
    let inner = text.strip_prefix('{');
    let body = inner.unwrap_or(text);
    let (name, rest) = body.split_at(body.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(body.len()));
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit()) && !name.contains(|c: char| c.is_ascii_lowercase());
    is_name.then_some((name, if inner.is_some() { rest.strip_prefix('}')? } else { rest }))
}
