//! Finds the filler of stand-ins in the files that a view has made. Such a file is not what it would have been.
//!
//! A stand-in holds no secret, so this guards against mistakes, and not against a model that hides its traces.

use std::{
    fs::Metadata,
    io::{BufReader, Read, Seek},
    path::{Path, PathBuf},
    time::SystemTime,
};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use crate::{
    domain::stored_path,
    exec::namespace::StandIn,
    files::{content, progress::Progress},
    git::logins::PLACEHOLDER,
    mask::{known::base64_within, stand_in::ANY_MARK},
};

/// Of one file. What lies beyond is not seen.
const MAX_BYTES: u64 = 1 << 30;
const LONG_TELLTALE: usize = 12;
const GZIP: &[u8] = b"\x1f\x8b";
const PACKED: &[&[u8]] = &[
    b"PK\x03\x04",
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
}

#[derive(Debug, PartialEq, Eq)]
pub enum Sight {
    Filler,
    None,
    /// It is packed or encrypted.
    Opaque,
}

pub struct Filler(Regex);

impl Filler {
    /// `read` are the stand-ins that were read. `None` if there is nothing to look for.
    pub fn of<'a>(read: impl Iterator<Item = &'a KnownStandIn>, has_hidden_logins: bool) -> Option<Self> {
        let mut patterns = Vec::new();
        for known in read {
            // A short one must be a whole word.
            let end = |text: &str| if text.len() < LONG_TELLTALE { r"\b" } else { "" };
            patterns
                .extend(known.telltales.iter().map(|text| format!(r"(?:^|\W){}{}", regex::escape(text), end(text))));
            // As in a list of checksums.
            let name = regex::escape(&known.real.file_name().unwrap_or_default().to_string_lossy());
            patterns.push(format!(r"(?m:^[0-9a-f]{{32,128}} [ *](?:.*/)?{name}$)|[(/]{name}\) ?= [0-9a-f]{{32}}"));
        }
        if !patterns.is_empty() {
            patterns.extend([ANY_MARK.into(), "h-[0-9]+qx".into()]);
            patterns.extend((0..3).map(|offset| regex::escape(&base64_within("-hidden-by", offset))));
        }
        if has_hidden_logins {
            patterns.push(format!("{PLACEHOLDER}-[0-9]"));
        }
        patterns.sort();
        patterns.dedup();
        let build = |pattern: &str| RegexBuilder::new(pattern).unicode(false).build().ok();
        // Too many may not compile.
        patterns.first().and_then(|_| build(&patterns.join("|")).or_else(|| build(ANY_MARK))).map(Self)
    }

    pub fn look_at(&self, file: &Path, progress: &Progress) -> Sight {
        let Ok(mut file) = content::open(file) else { return Sight::Opaque };
        let mut start = Vec::new();
        if (&file).take(256).read_to_end(&mut start).and_then(|_| file.rewind()).is_err() {
            return Sight::Opaque;
        }
        if start.starts_with(GZIP) {
            return self.search(MultiGzDecoder::new(BufReader::new(file)), progress);
        }
        match self.search(file, progress) {
            Sight::None if looks_packed(&start) => Sight::Opaque,
            sight => sight,
        }
    }

    pub fn is_in_loose_object(&self, file: &Path, progress: &Progress) -> bool {
        content::open(file)
            .is_ok_and(|file| self.search(ZlibDecoder::new(BufReader::new(file)), progress) == Sight::Filler)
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
                _ if self.0.is_match(&bytes) => return Sight::Filler,
                Ok(0) if source.limit() > 0 => return Sight::None,
                Ok(0) | Err(_) => return Sight::Opaque,
                Ok(_) => {}
            }
        }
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

/// When a file got its content. A tool such as `xz` gives its output an older time.
pub fn times_written(status: &Metadata, is_a_copy_of_a_real_one: bool) -> impl Iterator<Item = SystemTime> {
    status.modified().into_iter().chain(status.created().ok().filter(|_| !is_a_copy_of_a_real_one))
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
        let known = KnownStandIn { real: "/p/.env".into(), modified: SystemTime::UNIX_EPOCH, stand_in, telltales };
        let filler = Filler::of([&known].into_iter(), false).unwrap();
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
