//! Lists: aligned columns for people, an array for `--json`.

use ash_shared::terminal_text::reveal_line;
use serde::Serialize;
use tonic::{Response, Streaming};
use unicode_width::UnicodeWidthStr;

use crate::{error::Error, flags::Format, output};

/// How many rows a terminal gets of a long list, unless `--limit` says otherwise.
const SCREENFUL: u32 = 20;

/// Prints `rows` under `header`, or says `empty` on stderr if there are none.
pub fn print<T: Serialize, const N: usize>(
    rows: &[T],
    format: Format,
    empty: &str,
    header: [&str; N],
    cells: impl Fn(&T) -> [String; N],
) -> Result<(), Error> {
    print_with_notes(rows, format, empty, header, cells, |_| String::new())
}

/// A row's note takes a line of its own, beneath the second column.
pub fn print_with_notes<T: Serialize, const N: usize>(
    rows: &[T],
    format: Format,
    empty: &str,
    header: [&str; N],
    cells: impl Fn(&T) -> [String; N],
    note: impl Fn(&T) -> String,
) -> Result<(), Error> {
    if format.json {
        return output::json(&rows);
    }
    if rows.is_empty() {
        output::notice(empty);
        return Ok(());
    }
    let mut table = vec![header.map(String::from)];
    table.extend(rows.iter().map(|row| cells(row).map(|cell| reveal_line(&cell))));
    let widths: [usize; N] =
        std::array::from_fn(|column| table.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let mut text = String::new();
    let notes = [String::new()].into_iter().chain(rows.iter().map(note));
    for (row, note) in table.iter().zip(notes) {
        let padded = row.iter().zip(widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width() + 2));
        text += padded.collect::<String>().trim_end();
        text.push('\n');
        if !note.is_empty() {
            text += &format!("{}› {}\n", " ".repeat(widths[0] + 2), reveal_line(&note));
        }
    }
    output::write(&text)
}

pub async fn collect<T>(response: Response<Streaming<T>>) -> Result<Vec<T>, Error> {
    let (mut stream, mut rows) = (response.into_inner(), Vec::new());
    while let Some(row) = stream.message().await? {
        rows.push(row);
    }
    Ok(rows)
}

pub enum Order {
    NewestFirst,
    NewestLast,
}

/// Fetches the rows that `--limit` asks for. `fetch` takes zero to mean all.
pub async fn limited<T>(
    limit: Option<u32>,
    format: Format,
    order: Order,
    fetch: impl AsyncFnOnce(u32) -> Result<Response<Streaming<T>>, tonic::Status>,
) -> Result<Vec<T>, Error> {
    if limit.is_some() || format.json || !output::is_terminal() {
        return collect(fetch(limit.unwrap_or(0)).await?).await;
    }
    let mut rows = collect(fetch(SCREENFUL + 1).await?).await?;
    if rows.len() > SCREENFUL as usize {
        rows.remove(if matches!(order, Order::NewestFirst) { rows.len() - 1 } else { 0 });
        output::notice(&format!("showing the newest {SCREENFUL}; --limit 0 shows all"));
    }
    Ok(rows)
}

/// An RFC 3339 time, to the minute and in the user's zone.
pub fn local_time(rfc3339: &str) -> String {
    rfc3339.parse::<jiff::Timestamp>().map_or_else(
        |_| rfc3339.into(),
        |time| time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string(),
    )
}
