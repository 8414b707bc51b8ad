//! Colours code a line at a time, with one rough lexer for all languages. It changes no character.

use super::text::{BOLD, CYAN, DIM, GREEN, MAGENTA, PLAIN, RED, Text};

const KEYWORDS: &str = "and as async await break case catch class const continue def defer do done elif else enum esac \
    except export false False fi finally fn for from func function if impl import in interface let local loop match \
    mod mut new nil None not null or package pub raise return self static struct switch then throw trait true True \
    try type use var void while with yield SELECT FROM WHERE JOIN ON GROUP ORDER BY INSERT INTO UPDATE SET DELETE";

pub fn colour(language: &str, line: &str, out: &mut Text) {
    let comment = match language {
        "diff" | "patch" => return diff(line, out),
        "sh" | "bash" | "zsh" | "fish" | "shell" | "python" | "py" | "ruby" | "rb" | "perl" | "yaml" | "yml"
        | "toml" | "ini" | "dockerfile" | "make" | "makefile" | "nginx" | "powershell" | "r" | "nix" | "hcl" => "#",
        "rust" | "rs" | "c" | "cpp" | "c++" | "csharp" | "go" | "java" | "javascript" | "js" | "jsx" | "typescript"
        | "ts" | "tsx" | "json" | "kotlin" | "swift" | "php" | "zig" => "//",
        "sql" | "lua" | "haskell" => "--",
        _ => return out.add(PLAIN, line),
    };
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut rest, mut previous) = (line, ' ');
    while let Some(first) = rest.chars().next() {
        let lifetime = first == '\'' && matches!(language, "rust" | "rs") && rest.chars().nth(2) != Some('\'');
        let (style, length) = if rest.starts_with(comment) && previous.is_whitespace() {
            (DIM, rest.len())
        } else if matches!(first, '"' | '\'') && !lifetime {
            (GREEN, string_length(rest, first))
        } else if in_word(first) {
            let word = rest.split(|c| !in_word(c)).next().unwrap_or(rest);
            let style = match word {
                _ if "-./".contains(previous) => PLAIN,
                _ if first.is_ascii_digit() => CYAN,
                _ if KEYWORDS.split(' ').any(|keyword| keyword == word) => MAGENTA,
                _ => PLAIN,
            };
            (style, word.len())
        } else {
            (PLAIN, first.len_utf8())
        };
        let (token, after) = rest.split_at(length);
        out.add(style, token);
        (rest, previous) = (after, token.chars().next_back().unwrap_or(first));
    }
}

fn string_length(text: &str, quote: char) -> usize {
    let mut escaped = false;
    let end = text[1..].find(|c| {
        let closes = c == quote && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    end.map_or(text.len(), |end| end + 2)
}

fn diff(line: &str, out: &mut Text) {
    let starts = [("+++", BOLD), ("---", BOLD), ("@@", CYAN), ("+", GREEN), ("-", RED)];
    out.add(starts.iter().find(|(start, _)| line.starts_with(start)).map_or(PLAIN, |(_, style)| *style), line);
}
