//! One file of the reftable format, as git's `Documentation/technical/reftable.adoc` gives it.
//!
//! It is read from front to back, and written with one block of refs and one of logs. Neither needs an index.

use std::{
    collections::BTreeMap,
    io::{Read, Write},
};

use flate2::{Compression, bufread::ZlibDecoder, write::ZlibEncoder};

use crate::git::{
    bytes::{Reader, from_hex, push_number, push_string, push_variable_number},
    refs::log::LogEntry,
};

const MAGIC: &[u8] = b"REFT";
/// What the footer has beyond the header: five positions and a checksum.
const FOOTER_REST: usize = 44;
const MAX_BLOCK_BYTES: usize = 0xff_ffff;
const RESTART_INTERVAL: usize = 16;
/// A key may repeat a huge one for a few bytes, and a log block inflates a thousand times.
const MAX_KEY_BYTES: usize = 4096;
const MAX_LOG_BYTES: usize = 256 << 20;

/// A `None` deletes what an earlier table has.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Table {
    pub hash_bytes: usize,
    pub first_update: u64,
    pub last_update: u64,
    pub refs: BTreeMap<String, Option<String>>,
    /// By the ref and the number of the update.
    pub logs: BTreeMap<(String, u64), Option<LogEntry>>,
}

struct Record {
    key: Vec<u8>,
    kind: u64,
    value: Vec<u8>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

impl Table {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes.strip_prefix(MAGIC)?);
        let version = reader.number(1)?;
        let _block_size = reader.take(3)?;
        let mut table = Self { first_update: reader.number(8)?, last_update: reader.number(8)?, ..Self::default() };
        table.hash_bytes = match version {
            1 => 20,
            2 => [(b"sha1", 20), (b"s256", 32)].into_iter().find(|(id, _)| reader.0.starts_with(*id))?.1,
            _ => return None,
        };
        reader.take(if version == 2 { 4 } else { 0 })?;
        let header_bytes = bytes.len() - reader.0.len();
        let mut blocks = Reader(reader.take(reader.0.len().checked_sub(header_bytes + FOOTER_REST)?)?);
        let (footer, checksum) = reader.0.split_last_chunk()?;
        (crc32fast::hash(footer) == u32::from_be_bytes(*checksum)).then_some(())?;
        // The first block's length counts the header.
        let mut counted = header_bytes;
        let mut room_for_logs = MAX_LOG_BYTES;
        while let Some(kind) = blocks.number(1) {
            if kind == 0 {
                continue;
            }
            let length = blocks.size(3)?.checked_sub(std::mem::take(&mut counted) + 4)?;
            match kind as u8 {
                b'r' => table.read_records(blocks.take(length)?, Self::read_ref)?,
                b'g' => {
                    room_for_logs = room_for_logs.checked_sub(length)?;
                    let mut inflated = Vec::new();
                    ZlibDecoder::new(&mut blocks.0).take(length as u64 + 1).read_to_end(&mut inflated).ok()?;
                    table.read_records(Some(&inflated).filter(|it| it.len() == length)?, Self::read_log)?;
                }
                b'i' | b'o' => _ = blocks.take(length)?,
                _ => return None,
            }
        }
        Some(table)
    }

    fn read_records(&mut self, block: &[u8], read: fn(&mut Self, &[u8], u64, &mut Reader) -> Option<()>) -> Option<()> {
        let (rest, restarts) = block.split_last_chunk()?;
        let mut reader = Reader(&rest[..rest.len().checked_sub(3 * usize::from(u16::from_be_bytes(*restarts)))?]);
        let mut key = Vec::new();
        while !reader.0.is_empty() {
            let kept = reader.variable_size().filter(|&kept| kept <= key.len())?;
            let length_and_kind = reader.variable_size()?;
            key.truncate(kept);
            key.extend(reader.take(length_and_kind >> 3)?);
            read(self, Some(&key).filter(|key| key.len() <= MAX_KEY_BYTES)?, length_and_kind as u64 & 7, &mut reader)?;
        }
        Some(())
    }

    fn read_ref(&mut self, key: &[u8], kind: u64, reader: &mut Reader) -> Option<()> {
        let _update = reader.variable_number()?;
        let value = match kind {
            0 => None,
            // The second hash is what a tag leads to, which git can look up.
            1 | 2 => Some(ash_shared::hex(&reader.take(kind as usize * self.hash_bytes)?[..self.hash_bytes])),
            3 => Some(format!("ref: {}", text(reader.string()?))),
            _ => return None,
        };
        self.refs.insert(text(key), value);
        Some(())
    }

    fn read_log(&mut self, key: &[u8], kind: u64, reader: &mut Reader) -> Option<()> {
        let (name, update) = key.split_last_chunk()?;
        let entry = match kind {
            0 => None,
            1 => Some(LogEntry {
                old: ash_shared::hex(reader.take(self.hash_bytes)?),
                new: ash_shared::hex(reader.take(self.hash_bytes)?),
                name: text(reader.string()?),
                email: text(reader.string()?),
                time: reader.variable_number()?,
                zone: reader.number(2)? as i16,
                message: text(reader.string()?).trim_end_matches('\n').into(),
            }),
            _ => return None,
        };
        self.logs.insert((text(name.strip_suffix(b"\0")?), !u64::from_be_bytes(*update)), entry);
        Some(())
    }

    /// `None` if a value is broken, or if there are too many for one block.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let header = self.header();
        let mut bytes = header.clone();
        let refs = self.refs.iter().map(|(name, value)| self.ref_record(name, value.as_deref()));
        push_block(&mut bytes, b'r', header.len(), refs.collect::<Option<_>>()?)?;
        let is_first = self.refs.is_empty();
        let logs_at = if is_first || self.logs.is_empty() { 0 } else { bytes.len() };
        let logs = self.logs.iter().map(|((name, update), entry)| self.log_record(name, *update, entry.as_ref()));
        push_block(&mut bytes, b'g', if is_first { header.len() } else { 0 }, logs.collect::<Option<_>>()?)?;

        let mut footer = header;
        [0, 0, 0, logs_at as u64, 0].into_iter().for_each(|position| push_number(&mut footer, position, 8));
        footer.extend(crc32fast::hash(&footer).to_be_bytes());
        Some([bytes, footer].concat())
    }

    fn header(&self) -> Vec<u8> {
        let (version, hash_id): (u8, &[u8]) = if self.hash_bytes == 32 { (2, b"s256") } else { (1, b"") };
        // A block size of zero says that blocks are not padded.
        [MAGIC, &[version, 0, 0, 0], &self.first_update.to_be_bytes(), &self.last_update.to_be_bytes(), hash_id]
            .concat()
    }

    fn hash(&self, hash: &str) -> Option<Vec<u8>> {
        from_hex(hash).filter(|bytes| bytes.len() == self.hash_bytes)
    }

    fn ref_record(&self, name: &str, value: Option<&str>) -> Option<Record> {
        let mut record = Record { key: name.into(), kind: 0, value: Vec::new() };
        push_variable_number(&mut record.value, self.last_update.checked_sub(self.first_update)?);
        if let Some(target) = value.and_then(|value| value.strip_prefix("ref: ")) {
            record.kind = 3;
            push_string(&mut record.value, target.as_bytes());
        } else if let Some(hash) = value {
            record.kind = 1;
            record.value.extend(self.hash(hash)?);
        }
        Some(record)
    }

    fn log_record(&self, name: &str, update: u64, entry: Option<&LogEntry>) -> Option<Record> {
        // Inverted, so that the newest comes first.
        let key = [name.as_bytes(), b"\0", &(!update).to_be_bytes()].concat();
        let Some(entry) = entry else { return Some(Record { key, kind: 0, value: Vec::new() }) };
        let mut value = [self.hash(&entry.old)?, self.hash(&entry.new)?].concat();
        push_string(&mut value, entry.name.as_bytes());
        push_string(&mut value, entry.email.as_bytes());
        push_variable_number(&mut value, entry.time);
        value.extend(entry.zone.to_be_bytes());
        push_string(&mut value, format!("{}\n", entry.message).as_bytes());
        Some(Record { key, kind: 1, value })
    }
}

/// `counted` is how much before the block counts toward its length and its offsets.
fn push_block(out: &mut Vec<u8>, kind: u8, counted: usize, mut records: Vec<Record>) -> Option<()> {
    if records.is_empty() {
        return Some(());
    }
    records.sort_by(|one, other| one.key.cmp(&other.key));
    let mut body = Vec::new();
    let mut restarts = Vec::new();
    for (at, Record { key, kind, value }) in records.iter().enumerate() {
        if at % RESTART_INTERVAL == 0 {
            push_number(&mut restarts, (counted + 4 + body.len()) as u64, 3);
        }
        // No key takes anything over from the one before.
        body.push(0);
        push_variable_number(&mut body, (key.len() as u64) << 3 | kind);
        body.extend(key.iter().chain(value));
    }
    body.extend(&restarts);
    body.extend(u16::try_from(restarts.len() / 3).ok()?.to_be_bytes());
    let length = Some(counted + 4 + body.len()).filter(|&length| length <= MAX_BLOCK_BYTES)?;
    out.push(kind);
    push_number(out, length as u64, 3);
    if kind == b'g' {
        let mut deflater = ZlibEncoder::new(out, Compression::default());
        return deflater.write_all(&body).and_then(|()| deflater.try_finish()).ok();
    }
    out.extend(body);
    Some(())
}
