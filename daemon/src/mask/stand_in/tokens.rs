//! Restores the names in JSON or TOML. The text must be well formed, so that each sign outside a string is structure.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{canvas::Canvas, plain};

/// A comment, a string of any of the four kinds, a bare word, or one other byte.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let strings = r#""""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'"#;
    Regex::new(&format!(r#"(?s-u)#[^\r\n]*|{strings}|[\w.+-](?:[\w.+-]|:\d)*|."#)).ok()
});

pub fn restore(canvas: &mut Canvas) {
    let real = canvas.real;
    let Some(token) = TOKEN.as_ref() else { return };
    let mut name: &[u8] = b"";
    let mut depth = 0_usize;
    let mut is_after_a_name = false;
    let mut is_header = false;
    for found in token.find_iter(real) {
        let text = found.as_bytes();
        let quotes = match text {
            [b'#', ..] => {
                canvas.fill_as_comment(found.range());
                continue;
            }
            [b'"', b'"', b'"', _, _, _, ..] | [b'\'', b'\'', b'\'', _, _, _, ..] => 3,
            [b'"' | b'\'', _, ..] => 1,
            [sign] if !sign.is_ascii_alphanumeric() => {
                is_header = (is_header || (*sign == b'[' && depth == 0 && !is_after_a_name)) && *sign != b'\n';
                is_after_a_name = *sign == b'=' || (is_after_a_name && *sign != b'\n');
                depth = (depth + usize::from(b"[{".contains(sign))).saturating_sub(usize::from(b"]}".contains(sign)));
                canvas.keep(found.range());
                continue;
            }
            _ => 0,
        };
        let inner = found.start() + quotes..found.end() - quotes;
        let content = &real[inner.clone()];
        let is_name = is_header || matches!(real[found.end()..].trim_ascii_start().first(), Some(b':' | b'='));
        canvas.keep(found.range());
        if is_name {
            name = content;
        }
        let is_kept = if is_name { plain::is_name(content) } else { plain::is_value(name, content, false) };
        match (is_name, quotes) {
            _ if is_kept => {}
            (true, _) => canvas.fill(inner),
            (false, 0) if [&b"true"[..], b"false", b"null"].contains(&content) => {}
            (false, 0) => canvas.fill_bare(inner),
            (false, _) => canvas.fill_value(inner),
        }
    }
}
