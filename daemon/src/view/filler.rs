//! Finds the filler of stand-ins in the files that a view has made. Such a file is not what it would have been.
//!
//! A stand-in holds no secret, so this guards against mistakes, and not against a model that hides its traces.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader, Cursor, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use zip::ZipArchive;

use crate::{
    domain::stored_path,
    exec::in_view::StandIn,
    files::{content, progress::Progress},
    git::logins::PLACEHOLDER,
    mask::{
        known::base64_within,
        stand_in::{self, ANY_MARK},
    },
};

/// Of one file. What lies beyond is not seen.
const MAX_BYTES: u64 = 1 << 30;
const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";
const PACKED: &[&[u8]] = &[
    ZIP,
    b"\xfd7zXZ",
    b"BZh",
    b"\x28\xb5\x2f\xfd",
    b"7z\xbc\xaf",
    b"\x04\x22\x4d\x18",
    b"Rar!",
    b"LZIP",
    b"\x1f\x9d",
    b"hsqs",
    b"# v2 git bundle",
    b"# v3 git bundle",
    b"Salted__",
    b"U2FsdGVkX1",
    b"age-encryption",
    b"-----BEGIN PGP MESSAGE",
    b"-----BEGIN AGE",
    // In base64: gzip, zip, xz, bzip2 and zstd.
    b"H4sI",
    b"UEsDB",
    b"/Td6WFo",
    b"QlpoO",
    b"KLUv/",
];
/// These look packed too, but nobody keeps a secret file in a picture or a font.
const MEDIA: &[&[u8]] =
    &[b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"wOF", b"OggS", b"ID3", b"fLaC", b"\x1a\x45\xdf\xa3"];

/// One version of one secret's stand-in.
#[derive(Clone, Serialize, Deserialize)]
pub struct KnownStandIn {
    #[serde(with = "stored_path")]
    pub real: PathBuf,
    pub modified: SystemTime,
    pub stand_in: StandIn,
    pub telltales: Vec<String>,
    pub short_values: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Sight {
    Filler,
    None,
    /// It is packed or encrypted.
    Opaque,
}

pub struct Filler {
    pattern: Regex,
    /// The same, without the filler that is so short that other text may have it by chance.
    only_sure: Option<Box<Self>>,
    /// Whether a stand-in was read that is mostly zeroes.
    has_zeroes: bool,
}

impl Filler {
    /// `read` are the stand-ins that were read. `None` if there is nothing to look for.
    pub fn of<'a>(
        read: impl Iterator<Item = &'a KnownStandIn>,
        has_earlier_filler: bool,
        has_hidden_logins: bool,
    ) -> Option<Self> {
        let (mut sure, mut short, mut has_zeroes) = (BTreeSet::new(), BTreeSet::new(), false);
        for known in read {
            sure.extend(known.telltales.iter().map(|text| as_a_word(text)));
            short.extend(known.short_values.iter().map(|text| as_a_value(text)));
            // As in a list of checksums.
            let name = regex::escape(&known.real.file_name().unwrap_or_default().to_string_lossy());
            sure.insert(format!(r"(?m:^[0-9a-f]{{32,128}} [ *](?:.*/)?{name}$)|[(/]{name}\) ?= [0-9a-f]{{32}}"));
            has_zeroes |= known.stand_in.content.metadata().is_ok_and(|status| status.len() > stand_in::MAX_BYTES);
        }
        if !sure.is_empty() || has_earlier_filler {
            sure.extend([format!("(?i:{ANY_MARK})"), "h-[0-9]+qx".into()]);
            sure.extend((0..3).map(|offset| regex::escape(&base64_within("-hidden-by", offset))));
        }
        if has_hidden_logins {
            sure.insert(format!("{PLACEHOLDER}-[0-9]"));
        }
        let build = |pattern: &str| RegexBuilder::new(pattern).unicode(false).build().ok();
        // Too many may not compile.
        let any = |patterns: Vec<&str>| build(&patterns.join("|")).or_else(|| build(ANY_MARK));
        sure.first()?;
        let only_sure = Self { pattern: any(sure.iter().map(String::as_str).collect())?, only_sure: None, has_zeroes };
        let pattern = any(sure.union(&short).map(String::as_str).collect())?;
        Some(Self { pattern, only_sure: Some(only_sure.into()), has_zeroes })
    }

    pub fn only_sure(&self) -> &Self {
        self.only_sure.as_deref().unwrap_or(self)
    }

    pub fn is_in_name(&self, path: &Path) -> bool {
        path.iter().any(|name| self.pattern.is_match(name.as_bytes()))
    }

    pub fn look_at(&self, file: &Path, progress: &Progress) -> Sight {
        content::open(file).map_or(Sight::Opaque, |mut file| self.look_into(&mut file, false, progress))
    }

    /// Only a blob is looked into.
    pub fn look_at_loose_object(&self, file: &Path, progress: &Progress) -> Sight {
        let Ok(file) = content::open(file) else { return Sight::None };
        let mut object = BufReader::new(ZlibDecoder::new(BufReader::new(file)));
        let mut header = Vec::new();
        match (&mut object).take(32).read_until(0, &mut header) {
            Ok(_) if header.starts_with(b"blob ") => self.look_into(&mut object, false, progress),
            _ => Sight::None,
        }
    }

    fn look_into(&self, source: &mut dyn Read, is_nested: bool, progress: &Progress) -> Sight {
        let mut start = Vec::new();
        if (&mut *source).take(256).read_to_end(&mut start).is_err() {
            return Sight::Opaque;
        }
        let whole = start.as_slice().chain(source);
        if start.starts_with(GZIP) {
            return self.search(MultiGzDecoder::new(BufReader::new(whole)), progress);
        }
        if start.starts_with(ZIP) && !is_nested {
            return self.look_into_zip(whole, progress).unwrap_or(Sight::Opaque);
        }
        let is_blank = self.has_zeroes && !start.is_empty() && start.iter().all(|byte| *byte == 0);
        match self.search(whole, progress) {
            Sight::None if is_blank || looks_packed(&start) => Sight::Opaque,
            sight => sight,
        }
    }

    /// Documents and Java's archives are zips too. `None` if it is too large, or cannot be read.
    fn look_into_zip(&self, source: impl Read, progress: &Progress) -> Option<Sight> {
        const MAX_ZIP_BYTES: u64 = 64 << 20;
        let mut bytes = Vec::new();
        source.take(MAX_ZIP_BYTES).read_to_end(&mut bytes).ok()?;
        let mut archive = ZipArchive::new(Cursor::new(bytes)).ok()?;
        let (mut sight, mut room) = (Sight::None, MAX_BYTES);
        for at in 0..archive.len() {
            let mut entry = archive.by_index(at).ok()?.take(room);
            match self.look_into(&mut entry, true, progress) {
                Sight::Filler => return Some(Sight::Filler),
                Sight::Opaque => sight = Sight::Opaque,
                Sight::None => {}
            }
            room = Some(entry.limit()).filter(|room| *room > 0)?;
        }
        Some(sight)
    }

    fn search(&self, source: impl Read, progress: &Progress) -> Sight {
        const CHUNK: u64 = 1 << 20;
        const OVERLAP: usize = 1 << 10;
        let mut source = source.take(MAX_BYTES);
        let mut bytes = Vec::new();
        loop {
            bytes.drain(..bytes.len().saturating_sub(OVERLAP));
            let read = progress.go_on().and_then(|()| (&mut source).take(CHUNK).read_to_end(&mut bytes));
            match read {
                _ if self.pattern.is_match(&bytes) => return Sight::Filler,
                Ok(0) if source.limit() > 0 => return Sight::None,
                Ok(0) | Err(_) => return Sight::Opaque,
                Ok(_) => {}
            }
        }
    }
}

/// A long text may go on, as base64 does.
fn as_a_word(text: &str) -> String {
    const LONG: usize = 12;
    format!(r"(?:^|\W){}{}", regex::escape(text), if text.len() < LONG { r"\b" } else { "" })
}

/// A name in minified code, or a number in a table, does not stand alone like this.
fn as_a_value(text: &str) -> String {
    let value = regex::escape(text);
    let is_odd_word = text.len() > 2 && !text.starts_with(|c: char| c.is_ascii_digit());
    match is_odd_word {
        true => format!(r"(?i:\b{value}(?:\W|$))"),
        false => format!(r#"["'`>]{value}["'`<]|(?m:(?:^|[:=] ?){value}\r?$)"#),
    }
}

/// Packed bytes are nearly all different.
fn looks_packed(start: &[u8]) -> bool {
    const SHORTEST: usize = 16;
    let begins_with_any = |kinds: &[&[u8]]| kinds.iter().any(|kind| start.starts_with(kind));
    let mut values = start.to_vec();
    values.sort_unstable();
    values.dedup();
    let is_binary = str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
    begins_with_any(PACKED)
        || (is_binary && start.len() >= SHORTEST && values.len() * 2 > start.len() && !begins_with_any(MEDIA))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn filler_is_found_in_what_can_be_seen_into() {
        let stand_in = StandIn {
            content: PathBuf::new(),
            digest: String::new(),
            blobs: Vec::new(),
            is_exact: false,
            number: 1,
            as_of: SystemTime::UNIX_EPOCH,
        };
        let telltales = vec!["97531".into()];
        let (modified, short_values) = (SystemTime::UNIX_EPOCH, vec!["xq".into(), "xq1-".into()]);
        let known = KnownStandIn { real: "/p/.env".into(), modified, stand_in, telltales, short_values };
        let filler = Filler::of([&known].into_iter(), false, false).unwrap();
        let gzip = |text: &str| {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(text.as_bytes()).unwrap();
            encoder.finish().unwrap()
        };
        let random: Vec<_> = (0..200_u32).map(|at| (at * 151 + 140) as u8).collect();
        for (bytes, expected) in [
            (b"key: 'xq1-hid'".to_vec(), Sight::Filler),
            ([vec![b' '; (1 << 20) - 2], b"xq12-h".to_vec()].concat(), Sight::Filler),
            (b"pin 97531\n".to_vec(), Sight::Filler),
            (b"XQ1-HID".to_vec(), Sight::Filler),
            (b"<title>xq1-</title>".to_vec(), Sight::Filler),
            (b"log(`xq`)".to_vec(), Sight::Filler),
            (b"env: xq\n".to_vec(), Sight::Filler),
            (b"var xq=1,a=xq;return xq,b".to_vec(), Sight::None),
            (b"/Td6WFoAAATm".to_vec(), Sight::Opaque),
            (b"1975312".to_vec(), Sight::None),
            (b"QT14cTEtaGlkZGVuLWJ5LWFzaAo=".to_vec(), Sight::Filler),
            (format!("{}  ./.env\n", "0a".repeat(16)).into(), Sight::Filler),
            (format!("{}  process.env\n", "0a".repeat(16)).into(), Sight::None),
            (gzip("A=xq1-hidden"), Sight::Filler),
            (gzip("A=1"), Sight::None),
            (b"PK\x03\x04".to_vec(), Sight::Opaque),
            (random.clone(), Sight::Opaque),
            ([b"\x89PNG", &random[..]].concat(), Sight::None),
            ([b"\x7fELF\xff", &[0; 200][..]].concat(), Sight::None),
        ] {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, &bytes).unwrap();
            let start = String::from_utf8_lossy(&bytes[..bytes.len().min(40)]);
            assert_eq!(filler.look_at(file.path(), &Progress::default()), expected, "{start}");
        }
    }
}
