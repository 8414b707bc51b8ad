//! A stand-in while it is being written. It has no byte of the real file but line ends, and those that it is told to keep.

use std::{collections::BTreeSet, ops::Range};

/// A pattern for the mark with which all filler begins. It has the number of its stand-in.
pub const ANY_MARK: &str = "xq[0-9]{1,4}-h";
/// So many digits of filler are seldom there by chance.
const TELLING_DIGITS: usize = 5;
/// A loader that parses an address needs one. No secret lies in so few choices.
const SCHEMES: &[&str] = &[
    "http",
    "https",
    "postgres",
    "postgresql",
    "mysql",
    "mariadb",
    "mongodb",
    "redis",
    "rediss",
    "amqp",
    "amqps",
    "smtp",
];

pub struct Written {
    pub bytes: Vec<u8>,
    /// Texts by which its filler is known where that is too short to have the mark.
    pub telltales: Vec<String>,
    /// The filler of its shortest values.
    pub short_values: Vec<String>,
}

pub fn filler(number: u32) -> String {
    format!("xq{number}-hidden-by-ash-")
}

pub struct Canvas<'a> {
    pub real: &'a [u8],
    out: Vec<u8>,
    filler: Vec<u8>,
    /// For a number, which must stay one.
    digits: Vec<u8>,
    mark_bytes: usize,
    /// The values whose filler lacks the mark.
    unmarked: Vec<Range<usize>>,
}

impl<'a> Canvas<'a> {
    pub fn new(real: &'a [u8], number: u32) -> Self {
        let mut canvas = Self {
            real,
            out: vec![0; real.len()],
            filler: filler(number).into(),
            digits: format!("97{number}53").into(),
            mark_bytes: format!("xq{number}-h").len(),
            unmarked: Vec::new(),
        };
        if real.contains(&0) {
            canvas.out.iter_mut().zip(canvas.filler.iter().cycle()).for_each(|(byte, filler)| *byte = *filler);
        } else {
            canvas.fill(0..real.len());
        }
        canvas
    }

    pub fn keep(&mut self, place: Range<usize>) {
        self.out[place.clone()].copy_from_slice(&self.real[place]);
    }

    /// Each line begins anew.
    pub fn fill(&mut self, place: Range<usize>) {
        let mut filler = self.filler.iter().cycle();
        for at in place {
            let is_line_end = self.real[at] == b'\n' || self.real[at..].starts_with(b"\r\n");
            if is_line_end {
                filler = self.filler.iter().cycle();
            }
            self.out[at] = if is_line_end { self.real[at] } else { *filler.next().unwrap_or(&b'x') };
        }
    }

    /// For a line, or its end, that a loader must pass over.
    pub fn fill_as_comment(&mut self, place: Range<usize>) {
        if !place.is_empty() {
            self.out[place.start] = b'#';
            self.fill(place.start + 1..place.end);
        }
    }

    pub fn fill_value(&mut self, mut place: Range<usize>) {
        let value = &self.real[place.clone()];
        if value.iter().all(u8::is_ascii_digit) {
            return self.fill_number(place);
        }
        let scheme = SCHEMES.iter().map(|scheme| format!("{scheme}://")).find(|it| value.starts_with(it.as_bytes()));
        if let Some(scheme) = scheme {
            self.keep(place.start..place.start + scheme.len());
            place.start += scheme.len();
        }
        self.fill(place.clone());
        if place.len() < self.mark_bytes {
            self.unmarked.push(place);
        }
    }

    pub fn fill_number(&mut self, place: Range<usize>) {
        self.out[place.clone()].iter_mut().zip(self.digits.iter().cycle()).for_each(|(byte, digit)| *byte = *digit);
        self.unmarked.push(place);
    }

    /// For a bare value in JSON or TOML, whose integers have 64 bits.
    pub fn fill_bare(&mut self, place: Range<usize>) {
        const MAX_DIGITS: usize = 18;
        self.fill_number(place.clone());
        if place.len() > MAX_DIGITS {
            self.out[place.start + 1] = b'.';
        }
    }

    pub fn finish(self) -> Written {
        const MAX_TELLTALES: usize = 64;
        const CONTEXT: usize = 40;
        let mut telltales = Vec::new();
        for place in self.unmarked.iter().filter(|place| !place.is_empty()) {
            // A short one is known only after its name.
            let before = self.out[..place.start].iter().rev().take(CONTEXT).take_while(|byte| **byte != b'\n');
            let start = if place.len() < TELLING_DIGITS { place.start - before.count() } else { place.start };
            let text = String::from_utf8_lossy(&self.out[start..place.end]).trim_start_matches('\u{feff}').to_owned();
            if !telltales.contains(&text) && telltales.len() < MAX_TELLTALES {
                telltales.push(text);
            }
        }
        // One letter or two digits are everywhere.
        let is_short = |value: &&[u8]| matches!(value, [b'x', _, ..] | [_, _, _] | [_, _, _, _]);
        let short = self.unmarked.iter().map(|place| &self.out[place.clone()]).filter(is_short);
        let short_values = BTreeSet::from_iter(short.map(|value| String::from_utf8_lossy(value).into_owned()));
        Written { bytes: self.out, telltales, short_values: short_values.into_iter().collect() }
    }
}
