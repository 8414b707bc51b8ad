//! Parses the subset of Ruby's expressions that a tag may hold.

use super::value::Value;

pub const MAX_NESTING: usize = 32;
/// Bounds the depth of a chain of operators or methods too.
const MAX_WORDS: usize = 256;
const METHODS: [&str; 13] = [
    "upcase",
    "downcase",
    "capitalize",
    "strip",
    "length",
    "size",
    "first",
    "last",
    "split",
    "join",
    "empty?",
    "nil?",
    "strftime",
];
const OPERATORS: [&str; 17] =
    ["||", "&&", "==", "!=", "<=", ">=", "<", ">", "!", "(", ")", "[", "]", ",", ".", "|", "-"];

#[derive(Debug)]
pub enum Expression {
    Literal(Value),
    List(Vec<Expression>),
    Name(String),
    Variable(Box<Expression>),
    Insert(Box<Expression>),
    Today,
    Now,
    Not(Box<Expression>),
    Binary(&'static str, Box<Expression>, Box<Expression>),
    Index(Box<Expression>, Box<Expression>),
    Method(Box<Expression>, &'static str, Option<Box<Expression>>),
}

#[derive(Debug, PartialEq)]
pub enum Word {
    Name(String),
    Literal(Value),
    Operator(&'static str),
}

/// The words of one tag, being consumed from the front. Errors are the problem in words.
pub struct Parser {
    words: std::collections::VecDeque<Word>,
    depth: usize,
    /// What the expressions so far would read, for the question of trust.
    pub reads: bool,
}

type Parsed = Result<Expression, String>;

impl Parser {
    pub fn new(mut code: &str) -> Result<Self, String> {
        let mut words = std::collections::VecDeque::new();
        loop {
            code = code.trim_start();
            let Some(first) = code.chars().next() else { return Ok(Self { words, depth: 0, reads: false }) };
            if words.len() == MAX_WORDS {
                return Err(format!("a tag holds at most {MAX_WORDS} words"));
            }
            let run = |part: fn(char) -> bool| code.find(|c| !part(c)).unwrap_or(code.len());
            let (word, length) = match first {
                '"' | '\'' => string(code, first)?,
                '0'..='9' => {
                    let digits = code[..run(|c| c.is_ascii_digit() || c == '.')].trim_end_matches('.');
                    (Word::Literal(number(digits)?), digits.len())
                }
                _ if first.is_alphabetic() || first == '_' => {
                    let end = run(|c| c.is_alphanumeric() || c == '_');
                    let end = end + usize::from(code[end..].starts_with('?'));
                    (Word::Name(code[..end].into()), end)
                }
                _ => OPERATORS
                    .iter()
                    .find(|operator| code.starts_with(**operator))
                    .map(|operator| (Word::Operator(operator), operator.len()))
                    .ok_or_else(|| unsupported(first))?,
            };
            words.push_back(word);
            code = &code[length..];
        }
    }

    /// Consumes the next word if it is this keyword or operator.
    pub fn take(&mut self, wanted: &str) -> bool {
        let is_wanted = |word: &mut Word| {
            matches!(word, Word::Name(name) if name == wanted)
                || matches!(word, Word::Operator(operator) if *operator == wanted)
        };
        self.words.pop_front_if(is_wanted).is_some()
    }

    pub fn expect(&mut self, wanted: &str) -> Result<(), String> {
        if self.take(wanted) { Ok(()) } else { Err(format!("expected {wanted}")) }
    }

    pub fn next(&mut self) -> Option<Word> {
        self.words.pop_front()
    }

    pub fn finish(&mut self) -> Result<(), String> {
        match self.next() {
            None => Ok(()),
            Some(Word::Name(word)) if ["if", "unless"].contains(&word.as_str()) => {
                Err(format!("write it as <% {word} … %>text<% end %>"))
            }
            Some(_) => Err("this Ruby is not supported: a tag holds one value, or one of if, elsif, else, unless, \
                            case, when, each and end"
                .into()),
        }
    }

    pub fn expression(&mut self) -> Parsed {
        self.depth += 1;
        let parsed = if self.depth > MAX_NESTING {
            Err(format!("this nests more than {MAX_NESTING} deep"))
        } else {
            self.binary(0)
        };
        self.depth -= 1;
        parsed
    }

    fn binary(&mut self, level: usize) -> Parsed {
        const LEVELS: [&[&str]; 3] = [&["||"], &["&&"], &["==", "!=", "<=", ">=", "<", ">"]];
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.take(operator)) {
            left = Expression::Binary(operator, left.into(), self.binary(level + 1)?.into());
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed {
        if self.take("!") {
            return Ok(Expression::Not(self.unary()?.into()));
        }
        let mut value = self.primary()?;
        loop {
            value = if self.take("[") {
                Expression::Index(value.into(), self.closed_by("]")?)
            } else if self.words.get(1) != Some(&Word::Name("each".into())) && self.take(".") {
                let method = METHODS
                    .iter()
                    .find(|method| self.take(method))
                    .ok_or_else(|| format!("the methods are each, {}", METHODS.join(", ")))?;
                let argument = (self.take("(") && !self.take(")")).then(|| self.closed_by(")")).transpose()?;
                Expression::Method(value.into(), method, argument)
            } else {
                return Ok(value);
            };
        }
    }

    fn closed_by(&mut self, bracket: &str) -> Result<Box<Expression>, String> {
        let inner = self.expression()?;
        self.expect(bracket).map(|()| inner.into())
    }

    fn primary(&mut self) -> Parsed {
        Ok(match self.next().ok_or("expected a value")? {
            Word::Literal(value) => Expression::Literal(value),
            Word::Operator("(") => *self.closed_by(")")?,
            Word::Operator("-") => match self.next() {
                Some(Word::Literal(Value::Number(_, digits))) => Expression::Literal(number(&format!("-{digits}"))?),
                _ => return Err(unsupported('-')),
            },
            Word::Operator("[") => {
                let mut items = Vec::new();
                while !self.take("]") {
                    items.push(self.expression()?);
                    self.take(",");
                }
                Expression::List(items)
            }
            Word::Operator(other) => return Err(format!("expected a value, not {other}")),
            Word::Name(name) => match name.as_str() {
                "nil" => Expression::Literal(Value::Nil),
                "true" | "false" => Expression::Literal((name == "true").into()),
                "ENV" => {
                    self.reads = true;
                    self.expect("[")?;
                    Expression::Variable(self.closed_by("]")?)
                }
                "insert" | "read" => {
                    self.reads = true;
                    Expression::Insert(if self.take("(") { self.closed_by(")")? } else { self.expression()?.into() })
                }
                "include" => return Err("include stands alone in its tag: <%= include \"file.md\" %>".into()),
                "Date" if self.take(".") && self.take("today") => Expression::Today,
                "Time" if self.take(".") && self.take("now") => Expression::Now,
                "File" | "IO" | "Dir" | "Kernel" | "Date" | "Time" | "system" | "exec" | "eval" | "require"
                | "while" | "loop" | "for" | "def" => {
                    return Err(format!(
                        "{name} is not supported. Use $(command), insert \"file\", list.each do |item|, Date.today or \
                         Time.now"
                    ));
                }
                _ => Expression::Name(name),
            },
        })
    }
}

fn number(digits: &str) -> Result<Value, String> {
    digits.parse().map(|number| Value::Number(number, digits.into())).map_err(|_| format!("{digits} is not a number"))
}

fn string(code: &str, quote: char) -> Result<(Word, usize), String> {
    let (mut text, mut chars) = (String::new(), code.char_indices().skip(1).peekable());
    while let Some((index, c)) = chars.next() {
        match (c, chars.peek().map(|(_, next)| *next)) {
            _ if c == quote => return Ok((Word::Literal(text.into()), index + 1)),
            ('#', Some('{')) if quote == '"' => {
                return Err("#{…} is not supported. Write the text outside the tag: text <%= name %>".into());
            }
            ('\\', Some(next)) if quote == '"' || next == quote || next == '\\' => {
                chars.next();
                text.push(
                    [('n', '\n'), ('t', '\t')]
                        .into_iter()
                        .find(|(letter, _)| *letter == next)
                        .map_or(next, |(_, control)| control),
                );
            }
            _ => text.push(c),
        }
    }
    Err("this string is never closed".into())
}

fn unsupported(c: char) -> String {
    let rewrite = match c {
        '?' | ':' => "Write <% if … %>a<% else %>b<% end %>",
        '=' => "Declare a parameter in the front matter, or compare with ==",
        '`' | '%' | '$' => "Run a command outside the tag, with $(command)",
        '{' => "Write list.each do |item|",
        _ => "Put values side by side, as in <%= a %><%= b %>, and calculate in $(command)",
    };
    format!("'{c}' is not supported here. {rewrite}")
}
