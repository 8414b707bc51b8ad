//! Restores the names in JSON, TOML or HCL. The text must be well formed, so that each sign outside a string is structure.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{
    canvas::Canvas,
    plain::{self, Place},
};

/// A comment, a string of any of the four kinds, a bare word, or one other byte.
static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let strings = r#""""(?:[^\\]|\\.)*?"{3,5}|'''.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'"#;
    Regex::new(&format!(r#"(?s-u)#[^\r\n]*|{strings}|[\w.+-](?:[\w.+-]|:\d)*|."#)).ok()
});

/// Whether it has only settings, lists, maps and strings of one line. Other comments or expressions could hide a quote.
pub fn is_plain_hcl(real: &[u8]) -> bool {
    let mut is_in_a_value = false;
    let is_plain = |token: &[u8]| match token {
        b"=" => !std::mem::replace(&mut is_in_a_value, true),
        b"\n" | b"{" | b"," => {
            is_in_a_value = false;
            true
        }
        [b'"', _, ..] => !token.contains(&b'\n') && !token.contains(&b'{'),
        [first, ..] => first.is_ascii_alphanumeric() || b"#_-}[] \t\r".contains(first),
        [] => false,
    };
    TOKEN.as_ref().is_some_and(|token| token.find_iter(real).map(|found| found.as_bytes()).all(is_plain))
}

pub fn restore(canvas: &mut Canvas) {
    let real = canvas.real;
    let Some(token) = TOKEN.as_ref() else { return };
    let mut name: &[u8] = b"";
    let mut depth = 0_usize;
    let mut is_after_a_name = false;
    let mut is_header = false;
    let mut is_among_secrets = false;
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
                match sign {
                    b'[' | b'{' => {
                        is_header |= *sign == b'[' && depth == 0 && !is_after_a_name;
                        is_among_secrets |= !is_header && plain::is_secret_name(name);
                        depth += 1;
                    }
                    b']' | b'}' => depth = depth.saturating_sub(1),
                    b'=' => is_after_a_name = true,
                    b'\n' => (is_header, is_after_a_name) = (false, false),
                    _ => {}
                }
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
            is_among_secrets |= is_header && plain::is_secret_name(name);
        }
        let place = if is_among_secrets { Place::AmongSecrets } else { Place::Ordinary };
        let is_kept = if is_name { plain::is_name(content) } else { plain::is_value(name, content, place) };
        match (is_name, quotes) {
            _ if is_kept => {}
            (true, _) => canvas.fill(inner),
            (false, 0) if [&b"true"[..], b"false", b"null"].contains(&content) => {}
            (false, 0) => canvas.fill_bare(inner),
            (false, _) => canvas.fill_value(inner),
        }
    }
}
