//! Styled text. Only the terminal's own colours are used, so that its theme decides what is readable.

use unicode_width::UnicodeWidthStr;

/// A set of attributes.
pub type Style = u16;

pub const PLAIN: Style = 0;
pub const BOLD: Style = 1;
pub const DIM: Style = 1 << 1;
pub const ITALIC: Style = 1 << 2;
pub const UNDERLINE: Style = 1 << 3;
pub const RED: Style = 1 << 4;
pub const GREEN: Style = 1 << 5;
pub const MAGENTA: Style = 1 << 6;
pub const CYAN: Style = 1 << 7;
/// The SGR parameter of each bit.
const CODES: [&str; 8] = ["1", "2", "3", "4", "31", "32", "35", "36"];

#[derive(Debug, Default, PartialEq)]
pub struct Text(Vec<(Style, String)>);

impl Text {
    pub fn add(&mut self, style: Style, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, run)) if *last == style => run.push_str(text),
            _ => self.0.push((style, text.into())),
        }
    }

    pub fn append(&mut self, other: &Self) {
        other.0.iter().for_each(|(style, run)| self.add(*style, run));
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(_, run)| run.width()).sum()
    }

    /// Each run resets its own style, so none is left on wherever the output stops.
    pub fn paint(&self, styled: bool) -> String {
        let mut out = String::new();
        for (style, run) in &self.0 {
            if styled && *style != PLAIN {
                let codes: Vec<_> =
                    (0..CODES.len()).filter(|bit| style >> bit & 1 == 1).map(|bit| CODES[bit]).collect();
                out += &format!("\x1b[{}m{run}\x1b[0m", codes.join(";"));
            } else {
                out += run;
            }
        }
        out
    }
}
