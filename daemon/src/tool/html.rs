//! HTML as plain text. No tree is built, so the time is linear however deeply a page nests.

use html5gum::{DefaultEmitter, Token, Tokenizer};

const UNSEEN: [&str; 5] = ["script", "style", "template", "noscript", "iframe"];
const BLOCKS: [&str; 23] = [
    "article",
    "blockquote",
    "br",
    "dd",
    "div",
    "dt",
    "footer",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "header",
    "hr",
    "li",
    "nav",
    "p",
    "pre",
    "section",
    "table",
    "title",
    "tr",
];

#[derive(Default)]
struct Page {
    text: String,
    /// The element whose content is being skipped.
    unseen: Option<String>,
    preformatted: bool,
    link: Option<String>,
}

pub fn to_text(html: &str) -> String {
    let (mut page, mut emitter) = (Page::default(), DefaultEmitter::default());
    emitter.naively_switch_states(true);
    let string = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    for token in Tokenizer::new_with_emitter(html, emitter).flatten() {
        match token {
            Token::EndTag(tag) => page.close(&string(&tag.name)),
            _ if page.unseen.is_some() => {}
            Token::StartTag(tag) => {
                page.open(&string(&tag.name), tag.attributes.get(b"href".as_slice()).map(|href| string(href)));
            }
            Token::String(words) => page.write(&string(&words)),
            _ => {}
        }
    }
    page.text.trim().into()
}

impl Page {
    fn open(&mut self, name: &str, href: Option<String>) {
        self.break_line(name);
        match name {
            "a" => self.link = href.filter(|href| !href.starts_with('#')),
            "li" => self.write("- "),
            "td" | "th" => self.write(" | "),
            "pre" => self.preformatted = true,
            _ if UNSEEN.contains(&name) => self.unseen = Some(name.into()),
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        self.unseen.take_if(|unseen| unseen == name);
        self.preformatted &= name != "pre";
        if let Some(link) = self.link.take_if(|_| name == "a") {
            self.write(&format!(" ({link})"));
        }
        self.break_line(name);
    }

    fn break_line(&mut self, name: &str) {
        if BLOCKS.contains(&name) && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
    }

    fn write(&mut self, words: &str) {
        for character in words.chars() {
            if self.preformatted || !character.is_whitespace() {
                self.text.push(character);
            } else if !self.text.ends_with([' ', '\n']) {
                self.text.push(' ');
            }
        }
    }
}
