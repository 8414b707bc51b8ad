//! The syntax of git's settings files.

use std::{iter::Peekable, str::Chars};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// In lower case, as is the key.
    pub section: String,
    pub subsection: Option<String>,
    pub key: String,
    /// `None` is a key with no `=`, which means true.
    pub value: Option<String>,
}

impl Setting {
    /// Without its subsection, as in `branch.remote`.
    pub fn name(&self) -> String {
        format!("{}.{}", self.section, self.key)
    }

    /// As `git config` takes it.
    pub fn full_name(&self) -> String {
        match &self.subsection {
            Some(subsection) => format!("{}.{subsection}.{}", self.section, self.key),
            None => self.name(),
        }
    }

    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or_default()
    }

    pub fn is_true(&self) -> bool {
        self.value.as_ref().is_none_or(|value| !["", "0", "false", "no", "off"].contains(&&*value.to_lowercase()))
    }

    pub fn is_include(&self) -> bool {
        self.key == "path" && self.section == if self.subsection.is_some() { "includeif" } else { "include" }
    }
}

type Input<'a> = Peekable<Chars<'a>>;

/// `None` if git would refuse it.
pub fn parse(text: &str) -> Option<Vec<Setting>> {
    if text.contains('\0') {
        return None;
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
    let mut input = text.chars().peekable();
    let mut settings = Vec::new();
    let mut header = (String::new(), None);
    while let Some(&next) = input.peek() {
        match next {
            _ if is_space(next) => _ = input.next(),
            '#' | ';' => skip_line(&mut input),
            '[' => header = parse_header(&mut input)?,
            _ if next.is_ascii_alphabetic() => {
                let key = word(&mut input, "-");
                while input.next_if(|&next| next == ' ' || next == '\t').is_some() {}
                let value = match input.next() {
                    None | Some('\n') => None,
                    Some('=') => Some(parse_value(&mut input)?),
                    Some(_) => return None,
                };
                let (section, subsection) = header.clone();
                // Git passes over a key that comes before any section.
                if !section.is_empty() {
                    settings.push(Setting { section, subsection, key, value });
                }
            }
            _ => return None,
        }
    }
    Some(settings)
}

fn is_space(character: char) -> bool {
    " \t\r\n".contains(character)
}

/// It leaves the line's end.
fn skip_line(input: &mut Input) {
    while input.next_if(|&next| next != '\n').is_some() {}
}

fn word(input: &mut Input, signs: &str) -> String {
    let letters = std::iter::from_fn(|| input.next_if(|&next| next.is_ascii_alphanumeric() || signs.contains(next)));
    letters.collect::<String>().to_lowercase()
}

fn parse_header(input: &mut Input) -> Option<(String, Option<String>)> {
    input.next();
    let mut name = word(input, "-.");
    if input.next_if_eq(&']').is_none() {
        input.next_if(|&next| is_space(next) && next != '\n')?;
        while input.next_if(|&next| is_space(next) && next != '\n').is_some() {}
        input.next_if_eq(&'"')?;
        name.push('.');
        loop {
            match input.next().filter(|&next| next != '\n')? {
                '"' => break,
                '\\' => name.push(input.next().filter(|&next| next != '\n')?),
                next => name.push(next),
            }
        }
        input.next_if_eq(&']')?;
    }
    let (section, subsection) = name.split_once('.').map_or((&*name, None), |(first, rest)| (first, Some(rest)));
    (!section.is_empty()).then(|| (section.into(), subsection.map(String::from)))
}

fn parse_value(input: &mut Input) -> Option<String> {
    let mut value = String::new();
    let mut spaces = String::new();
    let mut in_quotes = false;
    while let Some(next) = input.next().filter(|&next| next != '\n') {
        match next {
            _ if is_space(next) && !in_quotes => spaces.push(next),
            '#' | ';' if !in_quotes => skip_line(input),
            _ => {
                let between = std::mem::take(&mut spaces);
                if !value.is_empty() {
                    value += &between;
                }
                match next {
                    '"' => in_quotes = !in_quotes,
                    '\\' => match input.next() {
                        None | Some('\n') => {}
                        Some('t') => value.push('\t'),
                        Some('b') => value.push('\u{8}'),
                        Some('n') => value.push('\n'),
                        Some(escaped @ ('\\' | '"')) => value.push(escaped),
                        Some(_) => return None,
                    },
                    _ => value.push(next),
                }
            }
        }
    }
    (!in_quotes).then_some(value)
}

/// With no comments.
pub fn write(settings: &[Setting]) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let mut text = String::new();
    let mut last_header = String::new();
    for Setting { section, subsection, key, value } in settings {
        let header = match subsection {
            Some(subsection) => format!("[{section} {}]\n", quoted(subsection)),
            None => format!("[{section}]\n"),
        };
        if header != last_header {
            text += &header;
            last_header = header;
        }
        text += &match value {
            Some(value) => format!("\t{key} = {}\n", quoted(value)),
            None => format!("\t{key}\n"),
        };
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_read_as_git_lists_them() {
        for (text, expected) in [
            ("\u{feff}[Core]\r\n\tPager = less  -R # why\r\n bare\r\n", Some("core.pager=less  -R core.bare=")),
            ("[a] b = c\n[A.B] c=\"d ; \" e\\\n f\n", Some("a.b=c a.b.c=d ;  e f")),
            ("[a \"B \\\"c\"]d = \\t\\\\", Some("a.B \"c.d=\t\\")),
            ("# C:\\\n[a]\nb = 1\rc = 2", Some("a.b=1\rc = 2")),
            ("stray = 1\n", Some("")),
            ("[a]\nb = \"c\n", None),
            ("[a]\nb = \\x", None),
            ("[a]\nb c", None),
            ("[a b]", None),
            ("[a]\nb = c\0", None),
        ] {
            let settings = parse(text);
            let listed = settings.iter().flatten().map(|it| format!("{}={}", it.full_name(), it.text()));
            assert_eq!(settings.as_ref().map(|_| Vec::from_iter(listed).join(" ")).as_deref(), expected, "{text:?}");
            assert_eq!(settings.as_deref().map(write).as_deref().and_then(parse), settings);
        }
    }
}
