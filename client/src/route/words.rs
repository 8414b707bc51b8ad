//! Splits a line that may be either a sentence or shell, so an unclosed quote is no error.

pub const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];
const PUNCTUATION: [char; 12] = [',', '.', ':', '?', '!', '，', '。', '？', '！', '؟', '،', '।'];

pub struct Line<'a> {
    pub tokens: Vec<Token<'a>>,
}

#[derive(Clone)]
pub struct Token<'a> {
    pub typed: &'a str,
    /// In lower case, without the sentence's punctuation.
    pub text: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Letters of any script, perhaps with an apostrophe.
    Word,
    /// A word that holds digits, hyphens or underscores: `python3`, `aide-moi`.
    Name,
    File,
    Path,
    Number,
    Quoted,
    Flag,
    /// Joins commands: `|`, `&`, `;`.
    Operator,
    /// An assignment, expansion, pattern or redirection.
    Other,
}

impl<'a> Line<'a> {
    pub fn new(line: &'a str) -> Self {
        let mut tokens = Vec::new();
        let mut rest = line.trim_start();
        while !rest.is_empty() && !rest.starts_with("# ") {
            let (typed, after) = rest.split_at(token_length(rest));
            tokens.push(Token::new(typed));
            rest = after.trim_start();
        }
        Self { tokens }
    }

    /// The tokens before the first flag or operator: later words may be any program's free text.
    pub fn head(&self) -> &[Token<'a>] {
        self.tokens.split(|token| matches!(token.kind, Kind::Flag | Kind::Operator)).next().unwrap_or_default()
    }

    pub fn has_flag_or_operator(&self) -> bool {
        self.head().len() < self.tokens.len()
    }

    /// After anything but a word, `?` is more likely a glob or `$?`.
    pub fn has_question_mark(&self) -> bool {
        self.tokens.last().is_some_and(|last| last.kind == Kind::Word && last.typed.ends_with(QUESTION_MARKS))
    }
}

impl<'a> Token<'a> {
    fn new(typed: &'a str) -> Self {
        let text = typed.trim_start_matches(['¿', '¡']).trim_end_matches(PUNCTUATION).replace('’', "'").to_lowercase();
        Self { typed, kind: kind(typed, &text), text }
    }

    pub fn is_letter(&self) -> bool {
        self.kind == Kind::Word && self.text.len() == 1
    }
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

fn kind(typed: &str, text: &str) -> Kind {
    // Many scripts write vowels and tones with marks that Unicode does not call alphabetic.
    let in_word = |c: char| c.is_ascii_alphabetic() || c == '\'' || !c.is_ascii();
    let in_name = |c: char| in_word(c) || c.is_ascii_digit() || matches!(c, '-' | '_' | '+');
    match text.chars().next() {
        _ if matches!(typed, "|" | "&" | ";") => Kind::Operator,
        Some('-') if text.len() > 1 => Kind::Flag,
        Some('\'' | '"' | '`' | '“' | '‘' | '«') => Kind::Quoted,
        Some(c) if c.is_alphabetic() && text.chars().all(in_word) => Kind::Word,
        Some(c) if c.is_alphabetic() && text.chars().all(in_name) => Kind::Name,
        Some('0'..='9') if text.chars().all(|c| in_name(c) || matches!(c, '.' | '%')) => Kind::Number,
        Some(_) if text.contains('.') && text.chars().all(|c| in_name(c) || c == '.') => Kind::File,
        Some(_) if text.chars().all(|c| in_name(c) || matches!(c, '.' | '/' | '~')) => Kind::Path,
        _ => Kind::Other,
    }
}
