//! Splits a line that may be either English or shell, so an unclosed quote is no error.

#[derive(Debug, PartialEq)]
pub enum Token {
    /// Letters only, in lower case and without the sentence's punctuation.
    Word(String),
    Flag,
    /// Joins commands: `|`, `&`, `;`.
    Operator,
    /// A path, number, pattern, redirection or quoted text.
    Other,
}

pub fn tokens(line: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = line.trim_start();
    while !rest.is_empty() && !rest.starts_with("# ") {
        let (text, after) = rest.split_at(token_length(rest));
        tokens.push(token(text));
        rest = after.trim_start();
    }
    tokens
}

fn token_length(text: &str) -> usize {
    let mut previous = ' ';
    let mut quote = None;
    for (at, c) in text.char_indices() {
        match (quote, c) {
            _ if previous == '\\' => {}
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '|' | '&' | ';') => return at.max(1),
            (None, _) if c.is_whitespace() => return at,
            // After a letter it is an apostrophe.
            (None, '\'') if previous.is_alphabetic() => {}
            (None, '\'' | '"' | '`') => quote = Some(c),
            (None, _) => {}
        }
        previous = c;
    }
    text.len()
}

fn token(text: &str) -> Token {
    let bare = text.trim_end_matches([',', '.', ':', '?', '!']).replace('’', "'");
    if matches!(text, "|" | "&" | ";") {
        Token::Operator
    } else if text.len() > 1 && text.starts_with('-') {
        Token::Flag
    } else if bare.starts_with(char::is_alphabetic) && bare.chars().all(|c| c.is_alphabetic() || c == '\'') {
        Token::Word(bare.to_lowercase())
    } else {
        Token::Other
    }
}
