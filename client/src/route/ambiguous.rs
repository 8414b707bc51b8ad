//! Lines that begin with a word that is both a command and English, where the shape of a line outranks the model.

use super::{
    model::{TABLES, is_sure_grammar},
    words::{Kind, Line, Token},
};

/// Commands whose arguments are another command, which may hold any words.
const WRAPPERS: [&str; 3] = ["do", "time", "watch"];

/// Whether the line opens like `which is`, as no command does.
pub fn opens_a_question(line: &Line) -> bool {
    let [opener, verb, _, ..] = line.head() else { return false };
    opener.text.starts_with("wh") && matches!(&*verb.text, "is" | "are" | "does")
}

/// Whether the line is a use of the command whose operands merely look like words.
pub fn is_idiom(line: &Line) -> bool {
    let [opener, operands @ ..] = line.head() else { return true };
    let is_grammar = |token| TABLES.is_grammar(token);
    match (&*opener.text, operands) {
        _ if line.has_flag_or_operator() => true,
        ("who", [am, _]) if am.text == "am" => !line.has_question_mark(),
        ("test", [_, operator, ..]) if operator.kind == Kind::Other => true,
        (name, [first, ..]) if WRAPPERS.contains(&name) && !is_grammar(first) => true,
        ("set", [name, value, ..]) if !is_grammar(name) && name.text != "up" && value.text != "to" => true,
        ("export" | "read", names) if names.iter().all(|name| !name.typed.contains(char::is_lowercase)) => true,
        ("rename", [_, _, files]) if files.kind == Kind::Other => true,
        // `set x this is text` assigns, and `read a b i` holds letters.
        (_, [first, second, ..]) if first.is_letter() => !is_grammar(first) || second.is_letter(),
        ("which" | "where" | "type", [name]) if TABLES.programs.contains(&name.text) => true,
        ("convert" | "link" | "rename", [from, ..]) if matches!(&*from.text, "in" | "from") => true,
        // `make it` names a target, and `diff this that` two files.
        (_, [_] | [_, _]) => operands.iter().all(is_grammar) && !line.has_question_mark(),
        _ => false,
    }
}

/// Whether the line has what a command that would run must show before it is taken: length and a word of grammar.
pub fn has_grammar(line: &Line) -> bool {
    let has_article =
        |pair: &[Token]| matches!(pair, [a, noun] if a.text == "a" && noun.kind == Kind::Word && !noun.is_letter());
    match line.head() {
        [_, _, _, ..] if line.has_question_mark() => true,
        [_, second, _] => TABLES.is_grammar(second),
        // `all` is make's usual target.
        [opener, second, _, ..] if second.text == "all" && opener.text != "make" => true,
        [_, second, rest @ ..] if !rest.is_empty() => {
            TABLES.is_grammar(second) || rest.iter().any(is_sure_grammar) || rest.windows(2).any(has_article)
        }
        _ => false,
    }
}
