//! Nests a prompt's tokens into blocks.

use super::{
    expression::{Expression, MAX_NESTING, Parser, Word},
    fault::{Fault, fault},
    scan::Token,
    value::Value,
};

/// Each node with its offset.
pub type Block = Vec<(usize, Node)>;

#[derive(Debug)]
pub enum Node {
    Text(String),
    Variable(String),
    Command(String),
    Print(Expression),
    /// By its place in [`Tree::includes`].
    Include(usize),
    /// `if`, `unless` or, with a subject, `case`.
    Choice {
        subject: Option<Expression>,
        branches: Vec<Branch>,
    },
    Each {
        list: Expression,
        name: String,
        body: Block,
    },
}

#[derive(Debug)]
pub struct Branch {
    pub at: usize,
    /// Any of them selects it. `else` has none.
    pub tests: Vec<Expression>,
    pub body: Block,
}

#[derive(Debug, Default)]
pub struct Tree {
    pub body: Block,
    pub includes: Vec<(usize, String)>,
    /// What it would do beyond printing its parameters, in words.
    pub powers: Vec<String>,
    pub loop_names: Vec<String>,
    /// The blocks that are not yet closed.
    open: Vec<(usize, Node)>,
}

impl Tree {
    pub fn build(tokens: Vec<(usize, Token)>) -> Result<Self, Fault> {
        let mut tree = Self::default();
        for (at, token) in tokens {
            tree.add(at, token).map_err(|problem| Fault { at, problem })?;
        }
        match tree.open.last() {
            Some((at, _)) => fault(*at, "this block has no <% end %>"),
            None => Ok(tree),
        }
    }

    fn add(&mut self, at: usize, token: Token) -> Result<(), String> {
        let (code, prints) = match token {
            Token::Text(text) => return self.push(at, Node::Text(text)),
            Token::Variable(name) => {
                self.powers.push(format!("reads ${name}"));
                return self.push(at, Node::Variable(name));
            }
            Token::Command(command) => {
                self.powers.push(format!("runs: {command}"));
                return self.push(at, Node::Command(command));
            }
            Token::Print(code) => (code, true),
            Token::Code(code) => (code, false),
        };
        let mut parser = Parser::new(&code)?;
        if prints { self.print(at, &mut parser) } else { self.statement(at, &mut parser) }?;
        self.powers.extend(parser.reads.then(|| format!("reads: {}", code.trim())));
        parser.finish()
    }

    fn print(&mut self, at: usize, parser: &mut Parser) -> Result<(), String> {
        if !parser.take("include") {
            return self.push(at, Node::Print(parser.expression()?));
        }
        // A computed path would let data choose the code.
        let Expression::Literal(Value::String(path)) = parser.expression()? else {
            return Err("include takes a path in quotes. Choose between files with if".into());
        };
        self.powers.push(format!("includes {path}"));
        self.includes.push((at, path));
        self.push(at, Node::Include(self.includes.len() - 1))
    }

    fn statement(&mut self, at: usize, parser: &mut Parser) -> Result<(), String> {
        let branch = |tests| Branch { at, tests, body: Block::new() };
        let keyword =
            ["if", "unless", "case", "elsif", "when", "else", "end"].into_iter().find(|keyword| parser.take(keyword));
        let opened = match keyword {
            Some("if") => Node::Choice { subject: None, branches: vec![branch(vec![parser.expression()?])] },
            Some("unless") => Node::Choice {
                subject: None,
                branches: vec![branch(vec![Expression::Not(parser.expression()?.into())])],
            },
            Some("case") => Node::Choice { subject: Some(parser.expression()?), branches: Vec::new() },
            Some("end") => {
                return self
                    .open
                    .pop()
                    .ok_or("this end closes nothing".into())
                    .and_then(|(at, node)| self.push(at, node));
            }
            Some(keyword) => {
                let mut tests = Vec::new();
                while keyword != "else" && (tests.is_empty() || (keyword == "when" && parser.take(","))) {
                    tests.push(parser.expression()?);
                }
                parser.take("then");
                return match self.open.last_mut() {
                    Some((_, Node::Choice { subject, branches }))
                        if branches.last().is_none_or(|last| !last.tests.is_empty())
                            && (keyword == "else" || (keyword == "when") == subject.is_some()) =>
                    {
                        branches.push(branch(tests));
                        Ok(())
                    }
                    _ => Err(format!("{keyword} is out of place here")),
                };
            }
            None => {
                let list = parser.expression()?;
                let opens = [".", "each", "do", "|"].into_iter().all(|word| parser.take(word));
                let (true, Some(Word::Name(name)), true) = (opens, parser.next(), parser.take("|")) else {
                    return Err(
                        "this would print nothing. Write <%= … %> to print, or list.each do |item| to repeat".into()
                    );
                };
                self.loop_names.push(name.clone());
                Node::Each { list, name, body: Block::new() }
            }
        };
        parser.take("then");
        self.open.push((at, opened));
        if self.open.len() > MAX_NESTING { Err(format!("blocks nest more than {MAX_NESTING} deep")) } else { Ok(()) }
    }

    fn push(&mut self, at: usize, node: Node) -> Result<(), String> {
        let block = match self.open.last_mut() {
            Some((_, Node::Each { body, .. })) => body,
            Some((_, Node::Choice { branches, .. })) => match (branches.last_mut(), &node) {
                (Some(branch), _) => &mut branch.body,
                (None, Node::Text(text)) if text.trim().is_empty() => return Ok(()),
                (None, _) => return Err("expected <% when … %> after case".into()),
            },
            _ => &mut self.body,
        };
        block.push((at, node));
        Ok(())
    }
}
