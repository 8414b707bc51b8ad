//! A file as the model reads it: some of its lines, or the image that it is.

use super::{FileError, Outcome, outcome::Page};
use crate::{
    config::Settings,
    domain::{Attachment, decode, marker::cut_input, size, unify_line_ends},
    exec::MARGIN,
    policy::Lines,
};

/// In base64 this is the 5 MB that Anthropic and Bedrock take.
const MAX_IMAGE_BYTES: usize = 3_750_000;

pub fn read(name: &str, bytes: &[u8], Lines { from, count }: Lines, settings: &Settings) -> Result<Outcome, FileError> {
    if let Some(media_type) = Attachment::media_type_of(bytes).filter(|kind| kind.starts_with("image/")) {
        return image(name, media_type, bytes, settings);
    }
    let (text, max) = (unify_line_ends(&decode(bytes).0), settings.tools.output_max);
    if text.contains('\0') {
        return Err(FileError::Binary);
    }
    let (lines, total) = (|| text.split_inclusive('\n'), text.lines().count());
    if from > total.max(1) {
        return Err(FileError::TooShort(total));
    }
    let start: usize = lines().take(from - 1).map(str::len).sum();
    let (mut end, mut shown) = (start, 0);
    for line in text[start..].split_inclusive('\n').take(count) {
        if shown > 0 && end + line.len() - start > max {
            break;
        }
        (end, shown) = (end + line.len(), shown + 1);
    }
    let (before, after) =
        (text.floor_char_boundary(start.saturating_sub(MARGIN)), text.ceil_char_boundary(end + MARGIN));
    let skipped = text[before..start].matches('\n').count();
    let page = Page { surrounded: text[before..after].into(), skipped, count: shown, max };
    let mut outcome =
        if text.is_empty() { Outcome::ok("[The file is empty]") } else { Outcome::new("ok", false).with_page(page) };
    if shown == total {
        return Ok(outcome);
    }
    let last = from + shown - 1;
    outcome.detail = format!("lines {from}-{last} of {total}");
    let next = if last < total { format!(". The next is from_line {}", last + 1) } else { String::new() };
    let remark = format!("; these were {}{next}", outcome.detail);
    Ok(outcome.with_note(cut_input(text.len() - (end - start), &remark)))
}

/// Whether the model may be shown an image that a tool has found.
pub(super) fn check_image(bytes: &[u8], settings: &Settings) -> Result<(), FileError> {
    let most = settings.attachment_max.min(MAX_IMAGE_BYTES);
    if settings.tools.strict {
        Err(FileError::UncheckedImage)
    } else if bytes.len() > most {
        Err(FileError::LargeImage(size(most as u64)))
    } else {
        Ok(())
    }
}

fn image(name: &str, media_type: &str, bytes: &[u8], settings: &Settings) -> Result<Outcome, FileError> {
    check_image(bytes, settings)?;
    let mut outcome = Outcome::ok(format!("[An image: {media_type}, {}]", size(bytes.len() as u64)));
    outcome.images.push(Attachment::new(name, media_type, bytes));
    Ok(outcome)
}
